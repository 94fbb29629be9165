package mirror

import (
	"context"
	"fmt"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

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
		m, err := registry.manifestByHead(ctx, naming.Tag(c.Ref.Version))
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
