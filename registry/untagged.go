package registry

import (
	"net/http"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/store"
)

// Helm pushes a manifest by its digest, and then reads it back to push it under its tag. Until
// then, that client may have those bytes, which are its own, though they have no signature yet.

const taggingTime = time.Minute

// untaggedPush is a manifest that a client has pushed by its digest alone.
type untaggedPush struct {
	manifest           store.Ref
	address, userAgent string
}

func pushOf(r *http.Request, repo string, d digest.Digest) untaggedPush {
	return untaggedPush{store.Ref{Repo: repo, Digest: d}, audit.CauseOf(r.Context()).Actor.Address, digest.FromString(r.UserAgent()).Encoded()}
}

func (h *ociAPI) notePush(r *http.Request, repo string, d digest.Digest, tags []string) {
	switch {
	case !h.Signatures.Applies(repo):
	case len(tags) > 0:
		h.untagged.Forget(pushOf(r, repo, d))
	default:
		h.untagged.Put(pushOf(r, strings.Clone(repo), d), time.Now())
	}
}

func (h *ociAPI) awaitsTag(r *http.Request, repo string, d digest.Digest) bool {
	pushed, ok := h.untagged.Peek(pushOf(r, repo, d))
	return ok && time.Since(pushed) < taggingTime
}
