package mirror

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/upstream"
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
}

// Chart is a chart that a session has checked. It is served once it is published.
type Chart struct {
	Ref    ChartRef
	Digest digest.Digest // of the archive
	Size   int64

	// Needs are its remote dependencies, and those of the subcharts in it.
	Needs []Need

	// New means that the store does not serve it yet.
	New bool

	// StandInFrom names the parent whose vendored copy this is, if the upstream has none.
	StandInFrom string

	Warnings []string

	manifest *store.Manifest
	tag      string
	created  time.Time
	aliases  map[string]string
	remote   *upstream.Repository // set if the manifest is an OCI upstream's

	awaitsProvenance bool
}

// Chart returns a chart from the store, or else from its upstream.
func (s *Session) Chart(ctx context.Context, ref ChartRef) (*Chart, error) {
	key := ref
	key.NamedBy = ""
	return s.charts.do(key, func() (*Chart, error) {
		local := s.mode == Local || ref.storedAs != ""
		stored, err := s.storedChart(ctx, ref)
		switch {
		case errors.Is(err, store.ErrNotFound) && local:
			return nil, ErrMissing
		case errors.Is(err, store.ErrNotFound):
			return s.fetchChart(ctx, ref)
		case err != nil:
			return nil, err
		case stored.StandInFrom != "" && !local:
			return s.fetchChart(ctx, ref)
		case ref.Pin != "" && stored.Digest != ref.Pin:
			return nil, fmt.Errorf("the store has it with the digest %s, but the lock pins %s; a served chart never changes, so run atoll lock again",
				stored.Digest, ref.Pin)
		case !local:
			s.compareWithUpstream(ctx, stored)
		}
		if stored.awaitsProvenance && !local && s.mode == Fetch {
			return stored, s.addProvenance(ctx, stored)
		}
		return stored, nil
	})
}

func (s *Session) storedChart(ctx context.Context, ref ChartRef) (*Chart, error) {
	repo, tag := ref.Stored(), naming.Tag(ref.Version)
	d, err := s.store.Resolve(ctx, repo, tag)
	if errors.Is(err, store.ErrNotFound) {
		contents, contentsErr := s.store.Contents(ctx, repo)
		if contentsErr != nil {
			return nil, contentsErr
		}
		if same := contents.Chart(ref.Version); same != nil {
			d, tag, err = same.Manifest, "", nil
		}
	}
	if err != nil {
		return nil, err
	}
	c := &Chart{Ref: ref, tag: tag}
	if c.manifest, err = s.store.Manifest(ctx, repo, d); err != nil {
		return nil, err
	}
	record, err := s.store.Record(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	if record.Chart != nil {
		c.StandInFrom, c.created, c.aliases = record.Chart.StandInFrom, record.Chart.Created, record.Chart.Aliases
		c.awaitsProvenance = record.Chart.AwaitsProvenance
	}
	if !c.manifest.IsChart() {
		return nil, fmt.Errorf("%s:%s is stored, and is %w", repo, tag, store.ErrNotChart)
	}
	return c, s.inspectStored(ctx, c)
}

// withArchive calls use with the chart's archive, of which only a few are in memory at once.
func (s *Session) withArchive(ctx context.Context, c *Chart, use func([]byte) error) error {
	if err := s.archives.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.archives.Release(1)
	archive, err := s.archive(ctx, c)
	if err != nil {
		return err
	}
	return use(archive)
}

func (s *Session) archive(ctx context.Context, c *Chart) ([]byte, error) {
	d := c.manifest.ChartArchive().Digest
	if c.New {
		return s.spooled(d)
	}
	return s.store.ReadBlob(ctx, c.Ref.Stored(), d, chartfile.MaxSize)
}

// compareWithUpstream warns if the upstream now has other bytes under a stored version.
func (s *Session) compareWithUpstream(ctx context.Context, c *Chart) {
	var offered digest.Digest
	if c.Ref.Repo.OCI() {
		src := s.source(c.Ref.image(), c.Ref.NamedBy)
		if top, err := src.headed(ctx, naming.Tag(c.Ref.Version)); err == nil {
			if m, err := src.chartIn(ctx, top); err == nil {
				offered, c.remote = m.ChartArchive().Digest, src.remote
			}
		}
	} else if entry, err := s.entry(ctx, c.Ref); err == nil && entry.Digest != "" && !pointsAtRegistry(entry) {
		offered = digest.NewDigestFromEncoded(digest.SHA256, entry.Digest)
	}
	if offered != "" && offered != c.Digest {
		c.Warnings = append(c.Warnings, fmt.Sprintf(
			"the upstream has republished this version as %s; Atoll keeps the first, %s, since clients cache by version", offered, c.Digest))
	}
}

// StandIn returns parent's vendored copy of a dependency, after the upstream failed with
// cause. It returns cause again unless the upstream has dropped the dependency, or is
// down while a stand-in is stored.
func (s *Session) StandIn(ctx context.Context, parent *Chart, need Need, cause error) (*Chart, error) {
	dropped := upstream.Gone(cause) || errors.Is(cause, ErrMissing)
	if need.Version == "" || !dropped && !upstream.Temporary(cause) {
		return nil, cause
	}
	ref := ChartRef{ChartName: need.ChartName, Version: need.Version}
	c, err := s.standIns.do(ref.Stored()+":"+ref.Version, func() (*Chart, error) { return s.storedChart(ctx, ref) })
	if !errors.Is(err, store.ErrNotFound) {
		return c, err
	}
	if !dropped || !need.Vendored || s.mode == Local || need.storedAs != "" {
		return nil, cause
	}
	return s.standIns.do(ref.Stored()+"@"+ref.Version, func() (*Chart, error) {
		c := &Chart{Ref: ref, New: true, StandInFrom: parent.Ref.Stored() + ":" + parent.Ref.Version}
		return c, s.withArchive(ctx, parent, func(outer []byte) error {
			archive, err := chartfile.Vendored(outer, need.Name, need.Version)
			if err != nil {
				return err
			}
			return s.adopt(c, archive, nil)
		})
	})
}

// LocalChart reads the user's own chart, from [ReadChart]. It cannot be published.
func (s *Session) LocalChart(archive []byte) (*Chart, error) {
	file, err := chartfile.Read(archive)
	if err != nil {
		return nil, err
	}
	c := &Chart{New: true, Ref: ChartRef{ChartName: ChartName{Name: file.Metadata.Name}, Version: file.Metadata.Version}}
	return c, s.adopt(c, archive, nil)
}
