package repoindex

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/Masterminds/semver/v3"

	"github.com/atoll/atoll/config"
)

// maxWarnings bounds the warnings that are spelled out for one chart.
const maxWarnings = 100

// listing is what the index holds under one chart's name.
type listing struct {
	pieces []piece

	once     sync.Once // fills the fields below
	rows     []row     // newest first
	warnings []string
	skipped  int
}

// row is a usable entry, and where to find the rest of its fields.
type row struct {
	Entry
	piece int // its place in the listing
}

func (l *listing) decode(texts *textReader) {
	l.rows = make([]row, 0, len(l.pieces))
	for i, p := range l.pieces {
		written, err := texts.record(p)
		if err != nil {
			l.skip(i, err)
			continue
		}
		entry := written.entry()
		if err := entry.check(); err != nil {
			l.skip(i, err)
			continue
		}
		l.rows = append(l.rows, row{entry, i})
	}
	l.sort()
	if l.skipped > maxWarnings {
		l.warnings = append(l.warnings, fmt.Sprintf("skipped %d more entries of the index", l.skipped-maxWarnings))
	}
}

func (e Entry) check() error {
	_, invalid := semver.NewVersion(e.Version)
	switch {
	case e.Version == "":
		return errors.New("it has no version")
	case invalid != nil:
		return fmt.Errorf("version %.64q is not a semantic version", e.Version)
	case len(e.URLs) == 0:
		return fmt.Errorf("version %s has no URL", e.Version)
	}
	return nil
}

func (l *listing) skip(piece int, reason error) {
	l.skipped++
	if l.skipped <= maxWarnings {
		l.warnings = append(l.warnings, fmt.Sprintf("skipped entry %d of the index: %v", piece+1, reason))
	}
}

// sort puts the rows newest first, and drops those that repeat a version.
func (l *listing) sort() {
	if len(l.rows) == 0 {
		return
	}
	versions := make([]*semver.Version, len(l.pieces))
	for _, r := range l.rows {
		versions[r.piece] = parseVersion(r.Version)
	}
	slices.SortFunc(l.rows, func(a, b row) int {
		return cmp.Or(config.CompareVersions(versions[a.piece], versions[b.piece]), cmp.Compare(a.piece, b.piece))
	})
	kept := l.rows[:1]
	for _, r := range l.rows[1:] {
		if r.Version == kept[len(kept)-1].Version {
			l.skip(r.piece, fmt.Errorf("version %s is listed again; the first is used", r.Version))
			continue
		}
		kept = append(kept, r)
	}
	l.rows = kept
}

// parseVersion is for one that was checked. Nearly all are strict, which is ten times as fast to read.
func parseVersion(text string) *semver.Version {
	if version, err := semver.StrictNewVersion(text); err == nil {
		return version
	}
	return semver.MustParse(text)
}

func (l *listing) find(version string) (row, bool) {
	wanted, err := semver.NewVersion(version)
	if err != nil {
		return row{}, false
	}
	i, found := slices.BinarySearchFunc(l.rows, wanted, func(r row, wanted *semver.Version) int {
		return config.CompareVersions(parseVersion(r.Version), wanted)
	})
	if !found {
		return row{}, false
	}
	return l.rows[i], true
}
