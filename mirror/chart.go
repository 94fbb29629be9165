package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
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
	// Reached means that its upstream has answered in this session, so the network is up.
	Reached bool
	// Notices are what this pass found amiss at its upstream.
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

func (s *Session) newChart(ref ChartRef) *Chart {
	return &Chart{Ref: ref, spool: &s.spool, stored: graph.StoredRepository{Store: s.store, Name: ref.Stored()}}
}

// Chart returns a chart from the store, or else from its upstream.
func (s *Session) Chart(ctx context.Context, ref ChartRef) (*Chart, error) {
	if ref.Derived != Spelled {
		exact, _ := config.ParseVersions(ref.Version) // with none, it takes any
		ref.ChartName = s.located(ctx, ref.ChartName, exact)
	}
	key := ref
	key.NamedBy = ""
	key.Derived = Spelled
	return s.charts.Do(key, func() (*Chart, error) {
		c, err := s.findChart(ctx, ref)
		if err != nil {
			return nil, err
		}
		return s.signedChart(ctx, c)
	})
}

func (s *Session) findChart(ctx context.Context, ref ChartRef) (*Chart, error) {
	stored, err := s.StoredChart(ctx, ref)
	switch {
	case !ref.HasUpstream():
		return stored, err
	case store.Lost(err), err == nil && stored.record.VendoredIn != "":
		return s.fetchChart(ctx, ref)
	case err != nil:
		return nil, err
	}
	if ref.Digest != "" && ref.Digest != stored.pinned() {
		return s.repinned(ctx, stored)
	}
	if err := CheckPin(stored.Archive(), ref.Pin); err != nil {
		return nil, err
	}
	s.compareWithUpstream(ctx, stored)
	if stored.record.AwaitsProvenance && s.mode == Fetch {
		return s.withProvenance(ctx, stored), ctx.Err()
	}
	return stored, nil
}

// OwnChart returns a chart that is in no repository, and that the host namedBy has written.
func (s *Session) OwnChart(ctx context.Context, archive []byte, namedBy string) (*Chart, error) {
	artifact, err := s.ownCharts.Do(digest.FromBytes(archive), func() (*Artifact, error) { return s.Wrap(archive, nil) })
	if err != nil {
		return nil, err
	}
	name := ChartName{Chart: naming.Chart{Name: artifact.Metadata.Name}}
	c := s.newChart(ChartRef{ChartName: name, Version: artifact.Metadata.Version})
	if err := c.take(artifact); err != nil {
		return nil, err
	}
	err = s.findNeeds(ctx, c)
	for i := range c.Needs {
		if namedBy == "" {
			s.ListHost(c.Needs[i].Repo.Host())
		}
		c.Needs[i].NamedBy = namedBy
		c.Needs[i].Optional = false // as for helm dependency build
	}
	return c, err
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

// CheckPin returns an error if a lock pins another archive than the one that is stored.
func CheckPin(stored, pin digest.Digest) error {
	if pin == "" || pin == stored {
		return nil
	}
	return problem.New("", "the store has it with the digest %s, but the lock pins %s", stored, pin).
		Fix("a served chart never changes, so run atoll lock again")
}

// StoredChart returns a chart whose parts are all in the store.
func (s *Session) StoredChart(ctx context.Context, ref ChartRef) (*Chart, error) {
	c := s.newChart(ref)
	contents, err := s.store.ContentsAt(ctx, c.stored.Name, ref.Version)
	if err != nil {
		return nil, err
	}
	d := contents.Tags[naming.Tag(ref.Version)]
	if same := contents.Chart(ref.Version); d == "" && same != nil {
		d = same.Manifest
	}
	if d == "" {
		return nil, store.ErrNotFound
	}
	s.held.Hold(d)
	c.manifest, err = c.stored.Manifest(ctx, d)
	if err != nil {
		return nil, err
	}
	if !c.manifest.IsChart() {
		return nil, fmt.Errorf("%s:%s is stored, and is %w", c.stored.Name, naming.Tag(ref.Version), store.ErrNotChart)
	}
	for _, blob := range c.manifest.Blobs() {
		if _, err := s.store.Blobs.Check(ctx, c.stored.Name, blob); err != nil {
			return nil, fmt.Errorf("blob %s: %w", blob.Digest, err)
		}
	}
	record, err := c.stored.Record(ctx, d)
	if err != nil {
		return nil, err
	}
	c.findings = record.Findings
	if r := record.Chart; r != nil {
		c.record = store.ChartRecord{
			Created:          r.Created,
			URL:              r.URL,
			Query:            r.Query,
			VendoredIn:       r.VendoredIn,
			AwaitsProvenance: r.AwaitsProvenance,
			Aliases:          r.Aliases,
			Rewrite:          r.Rewrite,
		}
	}
	return c, s.findNeeds(ctx, c)
}

// findNeeds works out where the chart's dependencies are.
func (s *Session) findNeeds(ctx context.Context, c *Chart) error {
	f, err := s.factsOf(ctx, c, c.manifest.ChartArchive())
	if err != nil {
		return err
	}
	resolver := needResolver{cfg: s.cfg, askHelm: s.access == upstream.WithLogins, aliases: c.record.Aliases}
	c.Needs, err = resolver.resolve(f.Needs, c.Ref.Repo.Host())
	c.record.Aliases = resolver.aliases
	return err
}

// compareWithUpstream notes if the upstream now has other bytes under a stored version.
func (s *Session) compareWithUpstream(ctx context.Context, c *Chart) {
	var offered digest.Digest
	if c.Ref.Repo.OCI() {
		registry := s.registry(c.Ref.Image(), c.Ref.NamedBy)
		m, err := registry.headed(ctx, naming.Tag(c.Ref.Version))
		if err == nil {
			m, err = registry.chartIn(ctx, m)
		}
		if err == nil {
			offered = m.ChartArchive().Digest
			c.registry = registry
		}
		if err == nil && m.Digest == c.manifest.Digest {
			registry.noteUnchanged(ctx, m.Digest)
		}
		c.Reached = !Temporary(err)
	} else {
		entry, err := s.entry(ctx, c.Ref)
		if err == nil && entry.Digest != "" && !pointsAtRegistry(entry) {
			offered = digest.NewDigestFromEncoded(digest.SHA256, entry.Digest)
		}
		c.Reached = !Temporary(err)
	}
	if offered != "" && offered != c.Archive() {
		c.Notices = append(c.Notices, problem.New("", "the upstream has republished this version as %s", offered).
			Fix("Atoll keeps the first, %s, since clients cache by version", c.Archive()))
	}
}
