package repoindex

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v3/pkg/chart"
)

// Entry is one version of a chart.
type Entry struct {
	Version string    // as the index spells it
	URLs    []string  // at least one; see [ResolveURL]
	Digest  string    // the archive's SHA-256 in lower-case hex, or "" if the index gives none
	Created time.Time // zero if absent or unreadable
}

// Index is a parsed index.yaml. It is safe for concurrent use.
type Index struct {
	charts   map[string]*listing
	texts    textStore
	parts    int // counts towards maxParts
	expanded int // what YAML aliases have added, which counts towards maxSize
}

// Names returns the names of the listed charts, sorted.
func (x *Index) Names() []string { return slices.Sorted(maps.Keys(x.charts)) }

// Versions returns a chart's entries, newest first, and a warning for each that
// was skipped. It returns none if the chart is not listed.
func (x *Index) Versions(name string) (entries []Entry, warnings []string) {
	l := x.decoded(name)
	entries = slices.Grow(entries, len(l.rows))
	for _, row := range l.rows {
		entry := row.Entry
		entry.URLs = slices.Clone(entry.URLs)
		entries = append(entries, entry)
	}
	return entries, slices.Clone(l.warnings)
}

// Version returns one of the entries that [Index.Versions] lists.
func (x *Index) Version(name, version string) (Entry, bool) {
	row, ok := x.decoded(name).find(version)
	row.URLs = slices.Clone(row.URLs)
	return row.Entry, ok
}

// Metadata returns what the index says about a version that [Index.Versions]
// lists, less any part that [chart.Metadata.Validate] would refuse.
func (x *Index) Metadata(name, version string) (*chart.Metadata, error) {
	l := x.decoded(name)
	at, ok := l.find(version)
	if !ok {
		return nil, fmt.Errorf("chart %s %s is not in the repository's index", name, version)
	}
	entry, err := x.texts.reader().record(l.pieces[at.piece])
	if err != nil {
		return nil, fmt.Errorf("chart %s %s: %w", name, version, err)
	}
	metadata := entry.metadata(name, version)
	if err := metadata.Validate(); err != nil {
		return nil, fmt.Errorf("chart %s %s: %w", name, version, err)
	}
	return metadata, nil
}

func (x *Index) decoded(name string) *listing {
	l, ok := x.charts[name]
	if !ok {
		return &listing{}
	}
	l.once.Do(func() { l.decode(x.texts.reader()) })
	return l
}

// Fingerprint is the same for two indexes only if they list the same.
func (x *Index) Fingerprint() digest.Digest {
	digester := digest.Canonical.Digester()
	hash := digester.Hash()
	for _, name := range x.Names() {
		fmt.Fprintf(hash, "%q", name)
		for _, p := range x.charts[name].pieces {
			fmt.Fprint(hash, p.text, p.problem)
		}
	}
	for _, block := range x.texts.blocks {
		hash.Write(block)
	}
	hash.Write(x.texts.tail)
	return digester.Digest()
}
