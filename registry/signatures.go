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

// verifiedManifest returns what the signatures rules let a client have of m.
//
// A signature is pushed after what it signs. So where clients may push, what lacks one is described
// to a HEAD by its digest, which cosign and Docker need, and is otherwise not found: on a 403 they give up.
func (h *ociAPI) verifiedManifest(r *http.Request, at location, reference string, m *store.Manifest) (*store.Manifest, error) {
	served, err := h.Signatures.Served(r.Context(), at.repo, reference, m)
	if !errors.Is(err, graph.ErrUnverified) || !h.locator.takesPushes(at) {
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
func (s *server) verifiedChart(ctx context.Context, repo string, d digest.Digest) (*store.Manifest, error) {
	m, err := s.store.ServedManifest(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	if !m.IsChart() && s.Signatures.Applies(repo) {
		return nil, store.ErrNotFound
	}
	_, err = s.Signatures.Check(ctx, repo, m)
	return m, err
}

// checkBlob is verifiedManifest for a blob, which goes by the manifests that hold it.
func (h *ociAPI) checkBlob(r *http.Request, at location, d digest.Digest) error {
	if !h.Signatures.Applies(at.repo) || r.Method == http.MethodHead && h.locator.takesPushes(at) {
		return nil
	}
	return h.Signatures.CheckBlob(r.Context(), at.repo, d)
}

// verifiedCharts returns those of charts that an index may list.
func (s *server) verifiedCharts(ctx context.Context, charts []*store.Chart) []*store.Chart {
	if len(s.cfg.Signatures) == 0 {
		return charts
	}
	return without(charts, func(c *store.Chart) bool { return s.withheldChart(ctx, c) })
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
func (s *server) withheldChart(ctx context.Context, c *store.Chart) bool {
	return s.Signatures.Withholds(ctx, c.Repo, c.Manifest)
}

// withheldTag is withheldChart for a stored tag.
func (s *server) withheldTag(ctx context.Context, repo, tag string) bool {
	d, err := s.store.Catalog.Resolve(ctx, repo, tag)
	if err != nil {
		return false
	}
	m, err := s.store.Manifests.Get(ctx, repo, d)
	if err == nil {
		_, err = s.Signatures.Served(ctx, repo, tag, m)
	}
	return errors.Is(err, graph.ErrUnverified)
}

// checkFile refuses a plain file under a signatures rule. Its path may be a chart's too, which only a 404 lets through.
func (h *fileAPI) checkFile(name naming.File, content digest.Digest) error {
	if err := h.Signatures.CheckFile(name, content); err != nil {
		return refuse(http.StatusNotFound, codeNameUnknown, "%v", err)
	}
	return nil
}
