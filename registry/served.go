package registry

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/store"
)

// resolve returns the stored manifest that a valid reference stands for, before any rewriting.
func (s *server) resolve(ctx context.Context, at location, reference string) (digest.Digest, error) {
	if !at.mirrored || naming.FileTag(reference) { // no registry has a say in what a file holds
		return s.resolveStored(ctx, at, reference)
	}
	d, upstreamErr := s.Upstream.Manifest(ctx, at.repo, reference)
	if !errors.Is(upstreamErr, store.ErrNotFound) {
		return d, upstreamErr
	}
	d, err := s.resolveStored(ctx, at, reference)
	if errors.Is(err, store.ErrNotFound) {
		return "", upstreamErr // which says whether it may exist
	}
	return d, err
}

func (s *server) resolveStored(ctx context.Context, at location, reference string) (digest.Digest, error) {
	if naming.IsDigest(reference) {
		_, err := s.store.ServedManifest(ctx, at.repo, digest.Digest(reference))
		return digest.Digest(reference), err
	}
	return s.store.Catalog.Resolve(ctx, at.repo, reference)
}

// served returns the manifest that stands for the chart v at this location.
func (s *server) served(ctx context.Context, at location, v config.ChartVersion) (digest.Digest, error) {
	d := v.Manifest
	if at.address == (config.Address{}) {
		return d, nil
	}
	record, err := s.store.Manifests.Record(ctx, at.repo, d)
	if err != nil {
		return d, err
	}
	target := record.Style(s.cfg, at.repo, v).Target(at.address)
	if target == "" {
		return d, nil
	}
	if !record.Rewritten() {
		variant, _ := s.store.Unstored.Variant(store.Ref{Repo: at.repo, Digest: d}, target)
		return cmp.Or(variant, d), nil
	}
	if rewritten, ok := record.Chart.Variants[target]; ok {
		return rewritten, nil
	}
	// The original would be cached by name and version, and never fetched again.
	if s.Archives == nil {
		return "", store.ErrNotFound
	}
	chart, err := s.store.Manifests.Chart(ctx, at.repo, d)
	if err != nil {
		return "", err
	}
	return s.Archives.Variant(ctx, chart, target)
}

// servedManifest returns what stands for the chart m at this location. A client has asked for it as version.
func (s *server) servedManifest(ctx context.Context, at location, m *store.Manifest, version string) (*store.Manifest, error) {
	d, err := s.served(ctx, at, config.ChartVersion{Version: version, Manifest: m.Digest, Archive: m.ChartArchive().Digest})
	if err != nil {
		return nil, err
	}
	if d == m.Digest {
		return m, nil
	}
	return s.store.ServedManifest(ctx, at.repo, d)
}

// servedChart returns the copy of c that clients at this location get, or nil if it has none.
func (s *server) servedChart(ctx context.Context, at location, c *store.Chart) (*store.Chart, error) {
	at.repo = c.Repo
	d, err := s.served(ctx, at, c.Identity())
	if err == nil && d != c.Manifest {
		c, err = s.store.Manifests.Chart(ctx, c.Repo, d)
	}
	if store.Lost(err) || errors.Is(err, store.ErrNotChart) {
		s.Log.Warn("a chart is left out of its index", "repository", at.repo, "error", err)
		return nil, nil
	}
	return c, err
}

// listedCharts returns the stored charts that an index lists of repos, each one's newest first.
func (s *server) listedCharts(ctx context.Context, repos ...string) (charts []*store.Chart, err error) {
	for _, repo := range repos {
		contents, err := s.store.Contents(ctx, repo)
		if err != nil {
			return nil, err
		}
		charts = append(charts, contents.Without(s.unlisted).Charts...)
	}
	return s.verifiedCharts(ctx, charts), nil
}

// unlisted reports whether a client fetched c before the config took charge of its chart.
// Its images may be missing, so no range must lead to it.
func (s *server) unlisted(c *store.Chart) bool {
	return c.Record.Origin == store.PulledThrough && s.cfg.ConfiguresChart(c.Repo)
}

// configuresFolder reports whether the config has a chart in folder that the caller may pull.
func (s *server) configuresFolder(ctx context.Context, folder string) bool {
	return slices.ContainsFunc(s.cfg.RepoCharts(), func(c config.Chart) bool {
		return c.Repo.Name() == folder && auth.RightsOf(ctx).MayPull(c.Repo.ChartName(c.Name))
	})
}
