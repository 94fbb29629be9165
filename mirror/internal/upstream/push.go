package upstream

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

// ErrRejected is a registry's objection to a manifest as such, and not to who pushes it or where.
var ErrRejected = errors.New("manifest rejected")

// pushScope is what a token must allow beside pulls. The names are those that the registry knows.
type pushScope struct{ repository, mountFrom string }

// scopes puts the push first, since a challenge to a read names only a pull, and some services read only one scope.
func (s pushScope) scopes(challenged []string) []string {
	all := []string{"repository:" + s.repository + ":pull,push"}
	if s.mountFrom != "" {
		all = append(all, "repository:"+s.mountFrom+":pull")
	}
	for _, scope := range challenged {
		if !slices.Contains(all, scope) && !strings.HasPrefix(scope, "repository:"+s.repository+":") {
			all = append(all, scope)
		}
	}
	return all
}

// Pushing returns r for a caller that also writes to it. One token then serves its reads and its writes.
func (r *Repository) Pushing() *Repository {
	pushing := *r
	pushing.pushes = true
	return &pushing
}

// Ping returns why the registry cannot be used at all, if that is so. It sends no login.
func (r *Repository) Ping(ctx context.Context) error {
	t, err := r.target(ctx, "tags/list")
	if err != nil {
		return err
	}
	err = r.pool.retrier().do(ctx, func() error { return r.pool.askRoot(ctx, t, grant{}) })
	// A proxy in front may pass on only the repositories' paths.
	if failureOf(err).refused() || errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// HasBlob reports whether the repository serves a blob. A refusal counts as no, since the
// answer to a HEAD gives no reason, and that to the upload does.
func (r *Repository) HasBlob(ctx context.Context, d digest.Digest) (bool, error) {
	t, err := r.byDigest(ctx, "blobs", d)
	if err != nil {
		return false, err
	}
	_, _, err = r.lookUp(ctx, t, apiRequest(http.MethodHead, "*/*"), 0)
	if failureOf(err).permanent() {
		return false, nil
	}
	return err == nil, err
}

// Upload is a manifest on its way to a registry.
type Upload struct {
	MediaType string
	Content   []byte
	// Reference is a tag, or the manifest's digest. Moves means that the tag points elsewhere now.
	Reference string
	Moves     bool
}

// PutManifest stores a manifest, whose blobs and children should be there.
func (r *Repository) PutManifest(ctx context.Context, m Upload) error {
	if !isDigest(m.Reference) && !naming.ValidTag(m.Reference) {
		return failf("neither a tag nor a digest")
	}
	t, err := r.target(ctx, "manifests/"+m.Reference)
	if err != nil {
		return err
	}
	req := apiRequest(http.MethodPut, "*/*")
	req.header.Set("Content-Type", m.MediaType)
	req.body = string(m.Content)
	req.writes = true
	_, _, err = r.lookUp(ctx, t, req, maxErrorBody)
	return r.explainManifest(err, m)
}
