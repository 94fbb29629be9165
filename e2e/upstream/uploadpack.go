package upstream

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/revlist"
)

// This is the server's side of https://git-scm.com/docs/gitprotocol-pack, for a client that has
// nothing yet. go-git's own server sends no shallow history.

const (
	refsPath       = "/info/refs"
	uploadPackPath = "/git-upload-pack"

	deltaWindow = 10
)

func isGitPath(path string) bool {
	return strings.HasSuffix(path, refsPath) || strings.HasSuffix(path, uploadPackPath)
}

// gitAt returns the repository at a path, or nil. The caller holds the lock.
func (s *Server) gitAt(path string) *GitRepository {
	return s.git[strings.TrimSuffix(strings.TrimPrefix(path, "/"), ".git")]
}

func (s *Server) lookUpGit(path string) http.Handler {
	base, listing := strings.CutSuffix(strings.TrimSuffix(path, uploadPackPath), refsPath)
	g := s.gitAt(base)
	if g == nil {
		return http.NotFoundHandler()
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if listing {
			refs := g.advertise([]byte("# service=git-upload-pack"), pktline.Flush)
			response(http.StatusOK, refs, "Content-Type: application/x-git-upload-pack-advertisement").ServeHTTP(w, r)
			return
		}
		response(http.StatusOK, g.uploadPack(r.Body), "Content-Type: application/x-git-upload-pack-result").ServeHTTP(w, r)
	})
}

func (g *GitRepository) advertise(prefix ...[]byte) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	list := packp.NewAdvRefs()
	list.Prefix = prefix
	for _, offered := range []capability.Capability{capability.Shallow, capability.OFSDelta, capability.Sideband64k} {
		check(list.Capabilities.Add(offered))
	}
	if g.byHash {
		check(list.Capabilities.Add(capability.AllowReachableSHA1InWant))
	}
	for name, hash := range g.refs {
		list.References[name.String()] = hash
		if commit, annotated := g.peeled[hash]; annotated {
			list.Peeled[name.String()] = commit
		}
	}
	main := plumbing.NewBranchReferenceName(defaultBranch)
	if head, ok := g.refs[main]; ok {
		list.Head = &head
		check(list.AddReference(plumbing.NewSymbolicReference(plumbing.HEAD, main)))
	}
	var out strings.Builder
	check(list.Encode(&out))
	return out.String()
}

// uploadPack returns the answer to a request.
func (g *GitRepository) uploadPack(in io.Reader) string {
	request := packp.NewUploadRequest()
	if err := request.Decode(in); err != nil {
		return errorLine(err.Error())
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, want := range request.Wants {
		if !g.offers(want) {
			return errorLine("upload-pack: not our ref " + want.String())
		}
	}
	depth, _ := request.Depth.(packp.DepthCommits)
	objects, shallow := g.history(request.Wants, int(depth))
	var out bytes.Buffer
	if depth > 0 {
		check((&packp.ShallowUpdate{Shallows: shallow}).Encode(&out))
	}
	if !saysDone(in) {
		return out.String() // over HTTP, Git asks for the shallow commits first
	}
	check(pktline.NewEncoder(&out).EncodeString("NAK\n"))
	if !request.Capabilities.Supports(capability.Sideband64k) {
		must(packfile.NewEncoder(&out, g.objects, false).Encode(objects, deltaWindow))
		return out.String()
	}
	var pack bytes.Buffer
	must(packfile.NewEncoder(&pack, g.objects, false).Encode(objects, deltaWindow))
	for chunk := range slices.Chunk(pack.Bytes(), sideband.MaxPackedSize) {
		must(sideband.NewMuxer(sideband.Sideband64k, &out).Write(chunk))
	}
	check(pktline.NewEncoder(&out).Flush())
	return out.String()
}

func saysDone(in io.Reader) bool {
	for lines := pktline.NewScanner(in); lines.Scan(); {
		if string(lines.Bytes()) == "done\n" {
			return true
		}
	}
	return false
}

func errorLine(text string) string {
	var out strings.Builder
	check(pktline.NewEncoder(&out).EncodeString("ERR " + text))
	return out.String()
}

func (g *GitRepository) offers(want plumbing.Hash) bool {
	return g.byHash && g.files[want] != nil || slices.Contains(slices.Collect(maps.Values(g.refs)), want)
}

// history returns the objects of the last depth commits of each want, or with 0 of all, and the
// commits whose parents it leaves out.
func (g *GitRepository) history(wants []plumbing.Hash, depth int) (objects, shallow []plumbing.Hash) {
	sent := map[plumbing.Hash]bool{}
	var trees, last []plumbing.Hash
	for _, want := range wants {
		sent[want] = true
		commit := must(object.GetCommit(g.objects, cmp.Or(g.peeled[want], want)))
		for n := 1; ; n++ {
			sent[commit.Hash] = true
			trees = append(trees, commit.TreeHash)
			if commit.NumParents() == 0 {
				break
			}
			if n == depth {
				last = append(last, commit.Hash)
				break
			}
			commit = must(commit.Parent(0))
		}
	}
	return slices.AppendSeq(must(revlist.Objects(g.objects, trees, nil)), maps.Keys(sent)), last
}
