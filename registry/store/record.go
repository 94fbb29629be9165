package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
)

// Origin says how a manifest came into a repository.
type Origin string

// The origins, weakest first. Content that arrives in two ways keeps the stronger.
const (
	// Demanded content was fetched for a client, and may still lack parts.
	Demanded Origin = "demanded"
	Synced   Origin = "synced"
	// Imported content came from a file, and has no upstream to be had from again.
	Imported Origin = "imported"
	Pushed   Origin = "pushed"
)

func (o Origin) strength() int { return slices.Index([]Origin{Demanded, Synced, Imported, Pushed}, o) }

// Mirrored reports whether the content can be fetched again from its upstream.
func (o Origin) Mirrored() bool { return o == Demanded || o == Synced }

// Record is what Atoll knows of a manifest beyond its bytes. A manifest with no stored
// record, such as one that the stock registry took, counts as pushed. Records are
// shared between readers, so replace their maps and slices instead of changing them.
type Record struct {
	Origin Origin    `json:"origin"`
	Stored time.Time `json:"stored,omitzero"`

	// Partial means that the manifest was stored without some of its layers or children,
	// as under a platform filter, so their absence is no damage.
	Partial bool `json:"partial,omitempty"`

	// Chart is set for a chart from an upstream.
	Chart *ChartRecord `json:"chart,omitempty"`
}

// ChartRecord says where a mirrored chart came from and what it needs.
type ChartRecord struct {
	Repository string    `json:"repository"`
	Created    time.Time `json:"created,omitzero"`

	// StandInFrom names the parent whose vendored copy this is, if the upstream had none.
	StandInFrom string `json:"standInFrom,omitempty"`

	// AwaitsProvenance means that the upstream failed when it was asked for the .prov file.
	AwaitsProvenance bool `json:"awaitsProvenance,omitempty"`

	// Dependencies are the remote ones, at every depth of the archive.
	Dependencies []Dependency  `json:"dependencies,omitempty"`
	Images       []NeededImage `json:"images,omitempty"`

	// Aliases holds the URL that each "@name" or "alias:name" stood for.
	Aliases map[string]string `json:"aliases,omitempty"`

	// Copies holds the manifest that is served for each rewrite target.
	Copies map[string]digest.Digest `json:"copies,omitempty"`
}

// Dependency is a chart that another one needs.
type Dependency struct {
	Repository string `json:"repository"`
	Name       string `json:"name"`
	Version    string `json:"version"` // a range, if the chart was stored without it
	Stored     string `json:"stored"`  // its repository at Atoll
}

// NeededImage is an image that was stored for a chart.
type NeededImage struct {
	Image  string        `json:"image"`
	Kind   string        `json:"kind"`
	From   string        `json:"from"`
	Digest digest.Digest `json:"digest"`
}

// StandIn reports whether the manifest is only a parent's word for a chart.
func (r Record) StandIn() bool { return r.Chart != nil && r.Chart.StandInFrom != "" }

// Provisional reports whether the upstream may yet give a better manifest for the chart's
// version: its own for a stand-in, or one with the provenance that it awaits.
func (r Record) Provisional() bool { return r.StandIn() || r.Chart != nil && r.Chart.AwaitsProvenance }

func (r Record) copies() []digest.Digest {
	if r.Chart == nil {
		return nil
	}
	return slices.Collect(maps.Values(r.Chart.Copies))
}

// Record returns the record of a manifest in repo.
func (s *Store) Record(ctx context.Context, repo string, d digest.Digest) (Record, error) {
	return s.records.Get(digestKey{repo, d}, func() (Record, error) { return s.readRecord(ctx, repo, d) })
}

func (s *Store) readRecord(ctx context.Context, repo string, d digest.Digest) (Record, error) {
	record := Record{Origin: Pushed}
	if d.Validate() != nil {
		return record, ErrNotFound
	}
	err := s.readJSON(ctx, recordPath(repo, d), &record)
	if errors.Is(err, ErrDamaged) {
		err = fmt.Errorf("%w; run atoll check --repair", err)
	}
	return record, ignoreNotFound(err)
}

// UpdateChartRecord changes the chart record of a manifest that repo serves. Updates
// of one record take turns, and one that changes nothing writes nothing.
func (s *Store) UpdateChartRecord(ctx context.Context, repo string, d digest.Digest, update func(*ChartRecord)) error {
	defer s.editing.lock(digestKey{repo, d})()
	if err := s.statRevision(ctx, repo, d); err != nil {
		return err
	}
	record, err := s.Record(ctx, repo, d)
	if err != nil {
		return err
	}
	var chart ChartRecord
	if record.Chart != nil {
		chart = *record.Chart
	}
	if update(&chart); reflect.DeepEqual(&chart, record.Chart) {
		return nil
	}
	record.Chart = &chart
	defer s.catalog.manifestChanged(repo, d)
	return s.writeRecord(ctx, repo, d, record)
}

// arrive records how m arrived, and reports whether that is news. known says whether
// repo already served it.
func (s *Store) arrive(ctx context.Context, repo string, m *Manifest, arrival Record, known bool) (changed bool, err error) {
	record, err := s.Record(ctx, repo, m.Digest)
	if !known && errors.Is(err, ErrDamaged) {
		record = Record{} // it is left over from a crash, and will be replaced
	} else if err != nil {
		return false, err
	}
	next := record
	if known {
		// With no record, only the mirror can say that parts were left out on purpose.
		next.Partial = arrival.Partial && (record.Partial || record == Record{Origin: Pushed} && arrival.Origin.Mirrored())
		if arrival.Origin.strength() > record.Origin.strength() {
			next.Origin = arrival.Origin
		}
	} else if next = arrival; next.Origin.Mirrored() || next.Partial || m.IsChart() {
		next.Stored = time.Now().UTC()
	}
	if next == record { // also where no record says as much
		return !known, nil
	}
	return true, s.writeRecord(ctx, repo, m.Digest, next)
}

func (s *Store) writeRecord(ctx context.Context, repo string, d digest.Digest, record Record) error {
	defer s.records.Forget(digestKey{repo, d})
	return s.writeJSON(ctx, recordPath(repo, d), record)
}
