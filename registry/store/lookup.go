package store

import (
	"context"
	"errors"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
)

// Has reports whether repo is in the catalog.
func (c *Catalog) Has(ctx context.Context, repo string) (bool, error) {
	cached, err := c.cacheOf(ctx, repo)
	return cached != nil, err
}

func (c *Catalog) contents(ctx context.Context, repo string) (*Contents, error) {
	return orEmpty(askTags(ctx, c, repo, (*tagView).allContents))
}

func (c *Catalog) contentsAt(ctx context.Context, repo, version string) (*Contents, error) {
	return orEmpty(askTags(ctx, c, repo, func(v *tagView) *Contents { return v.table.contentsAt(version) }))
}

// orEmpty gives an unknown repository contents with nothing in them.
func orEmpty(contents *Contents, err error) (*Contents, error) {
	if contents == nil {
		return &Contents{}, err
	}
	return contents, nil
}

// Tag is [Tags.Resolve] for a walk, which may come to more tags than that can cache. It reads none that the catalog has.
func (c *Catalog) Tag(ctx context.Context, repo, tag string) (digest.Digest, error) {
	if cached, _ := c.find(repo); cached != nil && cached.tags.wasRead() {
		d, _ := askTags(ctx, c, repo, func(v *tagView) digest.Digest { return v.table.tags[tag] })
		if d != "" {
			return d, nil
		}
	}
	return c.tags.Resolve(ctx, repo, tag) // which says why there is none
}

func (c *Catalog) tagsOf(ctx context.Context, ref Ref) ([]string, error) {
	return askTags(ctx, c, ref.Repo, func(v *tagView) []string { return v.table.tagsOf(ref.Digest) })
}

// Referrers returns the manifests in repo whose subject is d, sorted by digest.
func (c *Catalog) Referrers(ctx context.Context, repo string, d digest.Digest) ([]ocispec.Descriptor, error) {
	cached, err := c.cacheOf(ctx, repo)
	if cached == nil {
		return nil, err
	}
	return cached.referrers.of(ctx, c.manifests, repo, d)
}

// Resolve returns the manifest that repo serves for a digest or a tag. A tag that is not
// stored may stand for a chart's version, as [Contents.Match] reads it.
func (c *Catalog) Resolve(ctx context.Context, repo, reference string) (digest.Digest, error) {
	if naming.IsDigest(reference) {
		_, err := c.manifests.Get(ctx, repo, digest.Digest(reference))
		return digest.Digest(reference), err
	}
	d, err := c.tags.Resolve(ctx, repo, reference)
	if !errors.Is(err, ErrNotFound) {
		return d, err
	}
	contents, err := c.contents(ctx, repo)
	if err != nil {
		return "", err
	}
	if chart := contents.Match(naming.Version(reference)); chart != nil {
		return chart.Manifest, nil
	}
	return "", ErrNotFound
}
