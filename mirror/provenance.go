package mirror

import (
	"bytes"
	"context"
	"fmt"
	"net/url"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/mirror/internal/imagetree"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

const maxProvenanceSize = 1 << 20

// provenanceBeside returns the .prov file of the archive that request asks for, or nil. Most
// charts have none, and servers have many ways to say so, so no failure keeps the chart back.
func (s *Session) provenanceBeside(ctx context.Context, c *Chart, request upstream.Request) []byte {
	request.URL = withSuffix(*request.URL, ".prov")
	provenance, err := s.get(ctx, request, maxProvenanceSize)
	if c.awaitsProvenance = upstream.Temporary(err); c.awaitsProvenance {
		c.Warnings = append(c.Warnings, fmt.Sprintf("it is stored without a provenance file for now: %v", err))
	}
	if !bytes.HasPrefix(provenance, []byte("-----BEGIN PGP SIGNED MESSAGE-----")) {
		return nil
	}
	return provenance
}

func withSuffix(u url.URL, suffix string) *url.URL {
	if u.Path += suffix; u.RawPath != "" {
		u.RawPath += suffix
	}
	return &u
}

// addProvenance asks again for the provenance that a stored chart awaits. The archive comes
// too, since a signature of other bytes is of no use.
func (s *Session) addProvenance(ctx context.Context, c *Chart) error {
	again, err := s.fetchChart(ctx, c.Ref)
	if err != nil || again.Digest != c.Digest {
		return ctx.Err() // the chart is served as it is
	}
	if again.awaitsProvenance {
		c.Warnings = again.Warnings
		return nil
	}
	if err := s.succeed(ctx, c, again.manifest); err != nil {
		return fmt.Errorf("adding its provenance file: %w", err)
	}
	c.manifest, c.awaitsProvenance = again.manifest, false
	return nil
}

// succeed serves c by another manifest of the same archive, with the same record and copies.
func (s *Session) succeed(ctx context.Context, c *Chart, next *store.Manifest) error {
	src := source{core: s.core, repo: c.Ref.Stored()}
	defer s.store.Hold(next.Digests()...)()
	old, err := s.store.Chart(ctx, src.repo, c.manifest.Digest)
	if err != nil || old.Record.Chart == nil {
		return err
	}
	tree := &imagetree.Node{Descriptor: next.Descriptor(), Manifest: next}
	if err := src.copy(ctx, tree, old.Record.Origin, func(blob ocispec.Descriptor) error { return s.unspool(ctx, src, blob) }); err != nil {
		return err
	}
	err = s.store.UpdateChartRecord(ctx, src.repo, next.Digest, func(r *store.ChartRecord) {
		*r = *old.Record.Chart
		r.AwaitsProvenance = false
	})
	if err != nil {
		return err
	}
	contents, err := s.store.Contents(ctx, src.repo)
	if err != nil {
		return err
	}
	for _, tag := range contents.TagsOf(old.Manifest) {
		if err := s.store.Tag(ctx, src.repo, tag, next.Digest); err != nil {
			return err
		}
	}
	return nil
}
