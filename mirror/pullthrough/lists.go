package pullthrough

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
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
func (p *Cache) registryTags(ctx context.Context, g grant) ([]string, error) {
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
func (p *Cache) holdsCharts(ctx context.Context, g grant, tag string) (bool, error) {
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
func (p *Cache) forgetOffers(g grant) {
	p.tagLists.Forget(g.repo)
	if g.classic != nil {
		p.indexes.Forget(*g.classic)
	}
}

// Referrers stores the manifests that refer to subject.
func (p *Cache) Referrers(ctx context.Context, repo string, subject digest.Digest) error {
	g, err := p.permitByPattern(repo)
	if err != nil {
		return err
	}
	key := part{repo, subject}
	stored := p.hasManifest(ctx, repo, subject)
	copied, _, _ := p.referrers.Peek(key)
	if slices.ContainsFunc(copied, func(referrer digest.Digest) bool { return !p.hasManifest(ctx, repo, referrer) }) {
		p.referrers.Forget(key)
	}
	_, err = p.referrers.Get(ctx, key, timeoutFor(stored), func(ctx context.Context) ([]digest.Digest, error) {
		return p.copyReferrers(ctx, g, subject)
	})
	if stored && err != nil {
		return store.ErrNotFound // the stored image's referrers are the answer
	}
	return forClient(err)
}

// copyReferrers returns those that it serves, and the first failure.
func (p *Cache) copyReferrers(ctx context.Context, g grant, subject digest.Digest) (copied []digest.Digest, err error) {
	listed, err := p.registry(g).Listed(ctx, subject)
	var unstored []ocispec.Descriptor
	for _, found := range listed {
		failure := p.copy(ctx, g.repo, found, graph.Child)
		if errors.Is(failure, store.ErrReserve) {
			var more []ocispec.Descriptor
			more, failure = p.serveUnstoredReferrer(ctx, g, found)
			unstored = append(unstored, more...)
		}
		if failure == nil {
			copied = append(copied, found.Digest)
		}
		err = cmp.Or(err, failure)
	}
	p.store.Unstored.PutReferrers(store.Ref{Repo: g.repo, Digest: subject}, unstored)
	return copied, err
}
