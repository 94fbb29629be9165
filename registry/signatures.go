package registry

import (
	"context"
	"errors"
	"net/http"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

const parallelVerdicts = 16

// A signature is pushed after what it signs. So where clients may push, what lacks one is described
// to a HEAD by its digest, which cosign and Docker need, and is otherwise not found: on a 403 they give up.

func (h *handler) takesPushes(at location) bool {
	return !at.fallback && h.checkWrite(at.repo, at.repo) == nil
}

// verifiedManifest returns what the signatures rules let a client have of m.
func (h *handler) verifiedManifest(r *http.Request, at location, reference string, m *store.Manifest) (*store.Manifest, error) {
	served, err := h.Signatures.Served(r.Context(), at.repo, reference, m)
	if !errors.Is(err, graph.ErrUnverified) || !h.takesPushes(at) {
		return served, err
	}
	switch {
	case !naming.IsDigest(reference):
	case r.Method == http.MethodHead, h.awaitsTag(r, at.repo, m.Digest):
		return m, nil
	case h.Leader != nil: // only that knows who has just pushed it
		return nil, ErrAskLeader
	}
	return nil, refuse(http.StatusNotFound, codeManifestUnknown, "%s is withheld: %v", at.repo, err)
}

// verifiedChart returns the stored chart d, if the signatures rules let a client have it.
func (h *handler) verifiedChart(ctx context.Context, repo string, d digest.Digest) (*store.Manifest, error) {
	m, err := h.store.ServedManifest(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	if !m.IsChart() && h.Signatures.Applies(repo) {
		return nil, store.ErrNotFound
	}
	_, err = h.Signatures.Check(ctx, repo, m)
	return m, err
}

// checkBlob is verifiedManifest for a blob, which goes by the manifests that hold it.
func (h *handler) checkBlob(r *http.Request, at location, d digest.Digest) error {
	if !h.Signatures.Applies(at.repo) || r.Method == http.MethodHead && h.takesPushes(at) {
		return nil
	}
	return h.Signatures.CheckBlob(r.Context(), at.repo, d)
}

// verifiedCharts returns those of charts that an index may list.
func (h *handler) verifiedCharts(ctx context.Context, charts []*store.Chart) []*store.Chart {
	if len(h.cfg.Signatures) == 0 {
		return charts
	}
	return without(charts, func(c *store.Chart) bool { return h.withheldChart(ctx, c) })
}

// without judges the items side by side, since the first verdict on each takes several reads.
func without[T any](items []T, withheld func(T) bool) (rest []T) {
	for i, leave := range parallel.Map(parallelVerdicts, items, withheld) {
		if !leave {
			rest = append(rest, items[i])
		}
	}
	return rest
}

// withheldChart reports whether c fails a signatures rule. One that cannot be checked now is
// listed, so that its download fails, and no range falls back to an older version.
func (h *handler) withheldChart(ctx context.Context, c *store.Chart) bool {
	return h.Signatures.Withholds(ctx, c.Repo, c.Manifest)
}

// withheldTag is withheldChart for a stored tag.
func (h *handler) withheldTag(ctx context.Context, repo, tag string) bool {
	d, err := h.store.Catalog.Resolve(ctx, repo, tag)
	if err != nil {
		return false
	}
	m, err := h.store.Manifests.Get(ctx, repo, d)
	if err == nil {
		_, err = h.Signatures.Served(ctx, repo, tag, m)
	}
	return errors.Is(err, graph.ErrUnverified)
}

// checkFile refuses a plain file under a signatures rule. Its path may be a chart's too, which only a 404 lets through.
func (h *handler) checkFile(name naming.File, content digest.Digest) error {
	if err := h.Signatures.CheckFile(name, content); err != nil {
		return refuse(http.StatusNotFound, codeNameUnknown, "%v", err)
	}
	return nil
}
