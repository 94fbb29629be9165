package mirror

import (
	"cmp"
	"context"
	"fmt"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// fetchChart downloads and checks a chart, and keeps it in the [Session]'s spool.
func (s *Session) fetchChart(ctx context.Context, ref ChartRef) (*Chart, error) {
	// It holds one of its repository's turns, even if the archive is on another host.
	end, err := s.Calls.Begin(ref.Repo.Host())
	if err != nil {
		return nil, err
	}
	defer end()
	c := s.newChart(ref)
	fetch := s.fetchListed
	if ref.Repo.OCI() {
		fetch = s.fetchTagged
	}
	if err := fetch(ctx, c); err != nil {
		return nil, err
	}
	if ref.Digest != "" && c.pinned() != ref.Digest {
		return nil, problem.New("", "the upstream's archive has the digest %s, but the config pins %s", c.pinned(), ref.Digest).
			Fix("if the change is expected, correct the entry's digest")
	}
	if ref.Pin != "" && c.Archive() != ref.Pin {
		return nil, problem.New("", "the upstream's archive has the digest %s, but the lock pins %s", c.Archive(), ref.Pin).
			Fix("if the change is expected, run atoll lock again")
	}
	return c, nil
}

// fetchTagged takes a chart from a registry, and keeps its manifest as it is.
func (s *Session) fetchTagged(ctx context.Context, c *Chart) (err error) {
	c.registry = s.registry(c.Ref.Image(), c.Ref.NamedBy)
	c.tag = naming.Tag(c.Ref.Version)
	if c.Ref.Digest != "" {
		c.manifest, err = c.registry.pinnedManifest(ctx, c.Ref.Digest)
	} else {
		c.manifest, err = c.registry.chartManifest(ctx, cmp.Or(c.Ref.Manifest.String(), c.tag))
	}
	if err != nil {
		return err
	}
	if err := s.spoolFromRegistry(ctx, c); err != nil {
		return err
	}
	if _, err := s.Validate(ctx, c, c.manifest); err != nil {
		return err
	}
	c.New = true
	return s.findNeeds(ctx, c)
}

// spoolFromRegistry downloads the blobs that Helm reads. A dependency that lacks one must
// fail here, where its parent can still fall back.
func (s *Session) spoolFromRegistry(ctx context.Context, c *Chart) error {
	release, err := s.downloads.take(ctx, c.Ref.Repo.Host())
	if err != nil {
		return err
	}
	defer release()
	blobs := []ocispec.Descriptor{c.manifest.ChartArchive(), c.manifest.ChartConfig()}
	if provenance := c.manifest.ChartProvenance(); provenance.Digest != "" {
		blobs = append(blobs, provenance)
	}
	for _, blob := range blobs {
		content, err := graph.ReadBlob(ctx, c.registry, blob, chartfile.MaxSize)
		if err != nil {
			return fmt.Errorf("its archive: %w", err)
		}
		if err := s.spool.put(blob.Digest, content); err != nil {
			return err
		}
	}
	return c.checkBlobs(ctx)
}

// checkBlobs opens each blob that is to be copied, also those that Helm does not read.
func (c *Chart) checkBlobs(ctx context.Context) error {
	for _, blob := range c.manifest.Blobs() {
		if Inlined(blob) || store.Foreign(blob) {
			continue
		}
		content, _, err := c.Blob(ctx, blob)
		if err == nil {
			err = content.Close()
		}
		if err != nil {
			return fmt.Errorf("blob %s: %w", blob.Digest, err)
		}
	}
	return nil
}

func (r *Registry) chartManifest(ctx context.Context, reference string) (*store.Manifest, error) {
	top, err := r.Fetch(ctx, reference)
	if err != nil {
		return nil, err
	}
	return r.chartIn(ctx, top)
}

// chartIn returns top, or the chart in it if it is an index: some projects publish their
// chart and their images under one tag.
func (r *Registry) chartIn(ctx context.Context, top *store.Manifest) (*store.Manifest, error) {
	root := &graph.Root{Found: &graph.Found{Repository: r, Digest: top.Digest}}
	if _, err := graph.Walk(ctx, nil, []*graph.Root{root}, graph.Only(graph.Child)); err != nil {
		return nil, err
	}
	for _, part := range root.To.Parts() {
		if part.Archive != nil {
			return r.Manifest(ctx, part.Digest)
		}
	}
	if err := root.To.Fault(); Temporary(err) {
		return nil, err
	}
	return nil, problem.New("", "it is %w", store.ErrNotChart).Fix("list an image or another artifact under images")
}
