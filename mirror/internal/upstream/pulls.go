package upstream

import (
	"context"
	"net/http"

	"github.com/opencontainers/go-digest"
)

// limitsAt returns those that the repository's pulls count against.
func (r *Repository) limitsAt(t target) *limits {
	loggedIn := r.pool.loggedIn.At(accessKey{t.identity(), t.access}).Load()
	return r.pool.limitsOf(account{t.identity(), loggedIn})
}

// learnLimits is limitsAt after a HEAD of a manifest, if the registry has not answered for any yet.
func (r *Repository) learnLimits(ctx context.Context, manifest target) *limits {
	if !r.limitsAt(manifest).quota.known() {
		_, _, _ = r.lookUp(ctx, manifest, apiRequest(http.MethodHead, acceptManifests), 0) // a pull meets any fault again
	}
	return r.limitsAt(manifest)
}

// Quota says whether the registry has reported one, and whether it has had the chance to.
func (r *Repository) Quota(ctx context.Context) (reported, known bool) {
	t, err := r.target(ctx, "manifests/latest")
	if err != nil {
		return false, false
	}
	q := r.limitsAt(t).quota
	_, reported = q.current()
	return reported, q.known()
}

// Scarce reports whether the pull of a manifest would be counted or held back.
func (r *Repository) Scarce(ctx context.Context, manifest digest.Digest) bool {
	t, err := r.byDigest(ctx, "manifests", manifest)
	if err != nil {
		return false
	}
	l := r.learnLimits(ctx, t)
	_, counted := l.quota.current()
	return counted || l.pulls.active() || l.others.active()
}

// Prefetching returns the repository for manifests that nobody asked for. A pull fails with [ErrLimited]
// unless more than half of the quota is left.
func (r *Repository) Prefetching() *Repository {
	prefetching := *r
	prefetching.prefetch = true
	return &prefetching
}
