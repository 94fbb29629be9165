package gitrepo

import (
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/atoll/atoll/mirror/internal/upstream"
)

// notOurRef is how Git's server says that it lacks what is wanted. The protocol has no codes.
const notOurRef = "not our ref"

// request asks for depth commits of each want. It offers nothing that is here, so the pack stands
// alone, and there is nothing to negotiate: https://git-scm.com/docs/gitprotocol-pack.
func request(list *packp.AdvRefs, wants []plumbing.Hash, depth int) *packp.UploadPackRequest {
	req := packp.NewUploadPackRequest()
	req.Wants = wants
	// Azure DevOps refuses a client that lacks multi_ack.
	for _, c := range []capability.Capability{capability.MultiACKDetailed, capability.Sideband64k, capability.OFSDelta, capability.Shallow} {
		if list.Capabilities.Supports(c) {
			_ = req.Capabilities.Set(c) // fails only for one that takes a value
		}
	}
	if list.Capabilities.Supports(capability.Shallow) {
		req.Depth = packp.DepthCommits(depth)
	}
	return req
}

// download writes the pack that answers req.
func download(conn *upstream.GitConn, req *packp.UploadPackRequest, to io.Writer) (size int64, err error) {
	var text strings.Builder
	if err := errors.Join(req.UploadRequest.Encode(&text), pktline.NewEncoder(&text).EncodeString("done\n")); err != nil {
		return 0, err
	}
	if err := conn.Ask(text.String()); err != nil {
		return 0, err
	}
	in := &io.LimitedReader{R: conn, N: maxPack}
	response := packp.NewUploadPackResponse(req)
	err = response.Decode(io.NopCloser(in))
	if err == nil {
		size, err = io.Copy(to, packIn(response, req))
	}
	_, ofDisk := errors.AsType[*fs.PathError](err)
	switch {
	case in.N == 0:
		return 0, errPackTooLarge
	case err != nil && strings.Contains(err.Error(), notOurRef):
		return 0, errNoCommit
	case err != nil && !ofDisk:
		return 0, conn.Explain(err)
	}
	return size, err
}

func packIn(response io.Reader, req *packp.UploadPackRequest) io.Reader {
	if req.Capabilities.Supports(capability.Sideband64k) {
		return sideband.NewDemuxer(sideband.Sideband64k, response)
	}
	return response
}
