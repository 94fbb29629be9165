package mirror

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// ChartRef is one version of a chart.
type ChartRef struct {
	ChartName
	Version string
	// Pin is the digest that the archive must have, if any.
	Pin digest.Digest
	// Manifest, if set, is what a registry is asked for in place of the version's tag.
	Manifest digest.Digest
	// Digest is what an entry of the config pins it to, if any.
	Digest digest.Digest
}

// Chart is a chart that a session has checked. It is a repository of the graph, and is served
// once that is copied.
type Chart struct {
	Ref ChartRef
	// Needs are its remote dependencies, and those of the subcharts in it.
	Needs []Need
	// New means that the store does not serve it yet.
	New bool
	// Reached means that its upstream has answered the [Session] that made it, so the network is up.
	Reached bool
	// Notices are what that [Session] found amiss at its upstream.
	Notices []error

	manifest *store.Manifest
	tag      string // "" if it has its tags
	record   store.ChartRecord
	findings store.Findings

	// Its bytes are in the first of these that has them. registry is nil unless that was asked.
	spool    *spool
	stored   graph.StoredRepository
	registry *Registry
}

// Archive returns the digest of the chart's archive.
func (c *Chart) Archive() digest.Digest { return c.manifest.ChartArchive().Digest }

// Found returns the chart as the answer of a source.
func (c *Chart) Found() graph.Found {
	found := graph.Found{Repository: c, Digest: c.manifest.Digest, Version: c.Ref.Version}
	if c.tag != "" {
		found.Tags = []store.Tag{{Name: c.tag}}
	}
	return found
}

// Need returns the need that an edge from the chart stands for. Where the chart and a subchart
// both declare it, it is optional only if it is so for both.
func (c *Chart) Need(e *graph.Edge) (found Need) {
	for _, need := range c.Needs {
		if need.Declared() == *e.Dependency && (found.Name == "" || !need.Optional) {
			found = need
		}
	}
	return found
}

// Manifest returns the chart's, or that of one of its signatures.
func (c *Chart) Manifest(ctx context.Context, d digest.Digest) (*store.Manifest, error) {
	if d == c.manifest.Digest {
		return c.manifest, nil
	}
	return c.registry.Manifest(ctx, d)
}

// Record returns what is to be recorded of the chart, with its dependencies as it declares them.
func (c *Chart) Record(_ context.Context, d digest.Digest) (store.Record, error) {
	if d != c.manifest.Digest {
		return store.Record{}, nil
	}
	record := store.Record{Chart: new(c.record)}
	if c.Ref.HasUpstream() {
		record.Chart.Repository = c.Ref.Repo.String()
	}
	if c.Ref.Repo.OCI() && c.Ref.HasUpstream() && !naming.FullVersion(c.Ref.Version) {
		record.Chart.VersionTags = []string{naming.Tag(c.Ref.Version)}
	}
	for _, need := range c.Needs {
		if !slices.Contains(record.Chart.Dependencies, need.Declared()) {
			record.Chart.Dependencies = append(record.Chart.Dependencies, need.Declared())
		}
	}
	if c.registry == nil {
		record.Findings = c.findings // nothing will be learnt of its signatures
	}
	return record, nil
}

// Blob opens a blob of the chart or of one of its signatures.
func (c *Chart) Blob(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, int64, error) {
	content, err := c.spool.open(blob.Digest)
	switch {
	case !errors.Is(err, store.ErrNotFound):
		return content, -1, err
	case c.registry != nil:
		return c.registry.Blob(ctx, blob)
	default:
		return c.stored.Blob(ctx, blob)
	}
}

// Referrers returns the signatures of a chart from a registry.
func (c *Chart) Referrers(ctx context.Context, subject digest.Digest) ([]graph.Found, error) {
	if c.registry == nil {
		return nil, nil
	}
	return c.registry.Referrers(ctx, subject)
}

// take gives the chart the content of an artifact.
func (c *Chart) take(artifact *Artifact) error {
	c.manifest = artifact.manifest
	for d, content := range artifact.blobs {
		if err := c.spool.put(d, content); err != nil {
			return err
		}
	}
	return nil
}
