package mirror

import (
	"cmp"
	"context"
	"errors"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/mirror/internal/imagetree"
	"github.com/atoll/atoll/registry/store"
)

// Publication is what was stored for a chart.
type Publication struct {
	Dependencies []store.Dependency
	Images       []store.NeededImage
}

// Publish stores a chart with its rewritten copies, and only then lets it be seen. The
// caller has stored what it needs first. It does nothing unless the session fetches.
func (s *Session) Publish(ctx context.Context, c *Chart, needs Publication) (warnings []string, err error) {
	if s.mode != Fetch || c.Ref.storedAs != "" {
		return nil, nil
	}
	return s.published.do(c, func() ([]string, error) {
		defer s.store.Hold(c.manifest.Digests()...)()
		src := source{core: s.core, repo: c.Ref.Stored(), remote: c.remote}
		tree := &imagetree.Node{Descriptor: c.manifest.Descriptor(), Manifest: c.manifest}
		err := src.copy(ctx, tree, s.origin, func(blob ocispec.Descriptor) error { return s.unspool(ctx, src, blob) })
		if err != nil {
			return nil, err
		}
		if err := s.record(ctx, c, needs); err != nil {
			return nil, err
		}
		var warnings []string
		if c.remote != nil && s.origin == store.Synced {
			warnings = src.copyReferrers(ctx, tree, s.origin)
		}
		return warnings, s.reveal(ctx, c)
	})
}

// unspool stores one of a chart's blobs, from the spool or else from its registry.
func (s *Session) unspool(ctx context.Context, src source, blob ocispec.Descriptor) error {
	if err := s.archives.Acquire(ctx, 1); err != nil {
		return err
	}
	content, err := s.spooled(blob.Digest)
	if err == nil {
		err = s.putBytes(ctx, blob.Digest, content)
	}
	s.archives.Release(1)
	if errors.Is(err, store.ErrNotFound) && src.remote != nil {
		return src.download(ctx, blob, nil)
	}
	return err
}

// record notes where a stored chart came from and what it needs, and makes its copies.
func (s *Session) record(ctx context.Context, c *Chart, needs Publication) error {
	repo := c.Ref.Stored()
	stored, err := s.store.Chart(ctx, repo, c.manifest.Digest)
	if err != nil {
		return err
	}
	// A push notes its time, so a chart with none may be a mirrored one that has lost its record.
	if r := stored.Record; !r.Origin.Mirrored() && r.Chart == nil && !r.Stored.IsZero() {
		return nil // clients know it byte for byte
	}
	err = s.store.UpdateChartRecord(ctx, repo, stored.Manifest, func(r *store.ChartRecord) {
		r.Repository, r.Created, r.StandInFrom = c.Ref.Repo.String(), c.created, c.StandInFrom
		r.Dependencies, r.Aliases, r.AwaitsProvenance = needs.Dependencies, c.aliases, c.awaitsProvenance
		if needs.Images != nil { // a chart that is now only a dependency still needs what it did
			r.Images = needs.Images
		}
	})
	if err != nil {
		return err
	}
	return s.copyForAll(ctx, stored)
}

// reveal tags a chart, in place of any stand-in for it.
func (s *Session) reveal(ctx context.Context, c *Chart) error {
	if !c.New {
		return nil
	}
	repo := c.Ref.Stored()
	before, err := s.store.Contents(ctx, repo)
	if err != nil {
		return err
	}
	old := before.Chart(c.Ref.Version)
	if old != nil && !old.Record.StandIn() && old.Manifest != c.manifest.Digest {
		return nil // a client's request fetched other bytes meanwhile, and the first stay
	}
	if err := s.store.Tag(ctx, repo, c.tag, c.manifest.Digest); err != nil || old == nil || old.Manifest == c.manifest.Digest {
		return err
	}
	for _, tag := range before.TagsOf(old.Manifest) {
		if tag != c.tag {
			err = cmp.Or(err, s.store.Untag(ctx, repo, tag))
		}
	}
	return err
}
