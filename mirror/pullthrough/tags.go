package pullthrough

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

// Tags returns the tags that the upstream has for repo.
func (p *Cache) Tags(ctx context.Context, repo string) ([]string, error) {
	g, err := p.permit(ctx, repo)
	if err != nil {
		return nil, err
	}
	stored, err := p.store.Catalog.Has(ctx, repo)
	if err != nil {
		return nil, err
	}
	tags, err := p.tagLists.Get(ctx, repo, timeoutFor(stored), func(ctx context.Context) ([]string, error) {
		return fromEither(ctx, p, g, func() ([]string, error) { return p.registryTags(ctx, g) }, versionTags)
	})
	return tags, forClient(err)
}

// registryTags adds 1.2.3 for each v1.2.3 if the tags are a chart's, since Helm's ranges see no others.
func (p *Cache) registryTags(ctx context.Context, g permission) ([]string, error) {
	tags, err := g.remote.Tags(ctx)
	listed := slices.Sorted(slices.Values(tags))
	var strict []string
	for _, tag := range tags {
		bare, prefixed := strings.CutPrefix(tag, "v")
		if _, twin := slices.BinarySearch(listed, bare); prefixed && !twin && naming.StrictVersion(bare) {
			strict = append(strict, bare)
		}
	}
	if len(strict) == 0 {
		return tags, err
	}
	charts, err := p.holdsCharts(ctx, g, "v"+strict[len(strict)-1])
	// With no pull left, Helm could not have the chart anyway.
	if upstream.Temporary(err) && !errors.Is(err, upstream.ErrLimited) {
		return nil, err
	}
	if charts {
		tags = append(tags, strict...)
	}
	return tags, nil
}

// holdsCharts reports whether a repository is a chart's, to judge by one tag. Flux and Renovate
// list tags all day, so that costs at most one pull.
func (p *Cache) holdsCharts(ctx context.Context, g permission, tag string) (bool, error) {
	if charts, known := p.chartRepos.Get(g.repo); known {
		return charts, nil
	}
	desc, err := g.remote.Resolve(ctx, tag)
	if err != nil {
		return false, err
	}
	charts := false
	if desc.MediaType == ocispec.MediaTypeImageManifest {
		m, err := p.registry(g).Manifest(ctx, desc.Digest)
		if err != nil {
			return false, err
		}
		charts = m.IsChart()
	}
	p.chartRepos.Add(g.repo, charts)
	return charts, nil
}

// versionTags returns a classic chart's versions as tags, each also in its strict form.
func versionTags(c offeredChart) (tags []string, err error) {
	entries, _ := c.index.Versions(c.Name)
	for _, entry := range entries {
		if version, err := semver.NewVersion(entry.Version); err == nil {
			tags = append(tags, naming.Tag(entry.Version), naming.Tag(version.String()))
		}
	}
	return tags, nil
}

// forgetOffers is for when what the upstream listed cannot be had. Clients are then to
// choose among what is stored.
func (p *Cache) forgetOffers(g permission) {
	p.tagLists.Forget(g.repo)
	if g.classic != nil {
		p.indexes.Forget(*g.classic)
	}
}
