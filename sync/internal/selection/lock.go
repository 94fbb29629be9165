package selection

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
)

// Lock pins charts, images and files by digest. A nil Lock pins nothing.
type Lock struct {
	File   string
	charts map[chartVersion]ChartPin
	// images holds the digest for each reference as the config or a chart gives it. It is nil
	// if the lock only chooses versions.
	images map[naming.Image]digest.Digest
	files  map[string]config.File // by [naming.File.Key]
}

type chartVersion struct{ stored, version string }

// ChartPin is one pinned version of a chart.
type ChartPin struct {
	mirror.ChartRef
	// Fallback means that the digest is that of a parent's vendored copy.
	Fallback bool
}

func (l *Lock) lacks(what string) *problem.Error {
	return problem.New(problem.NotLocked, "the lock %s lacks %s", l.File, what).Fix("run atoll lock again")
}

// VersionsOnly returns a lock that chooses the versions of charts and nothing else.
func (l *Lock) VersionsOnly() *Lock {
	if l == nil {
		return nil
	}
	return &Lock{File: l.File, charts: l.charts}
}

func (l *Lock) pinsImages() bool { return l != nil && l.images != nil }

// Covers reports whether the lock decides a chart's versions. It never does for a pushed chart.
func (l *Lock) Covers(name naming.Chart) bool { return l != nil && name.HasUpstream() }

// Chart returns the pin of one version, give or take a leading "v". It is zero if there is none.
func (l *Lock) Chart(name naming.Chart, version string) ChartPin {
	if !l.Covers(name) {
		return ChartPin{}
	}
	bare := strings.TrimPrefix(version, "v")
	for _, spelling := range []string{version, bare, "v" + bare} {
		if pin, ok := l.charts[chartVersion{name.Stored(), spelling}]; ok {
			return pin
		}
	}
	return ChartPin{}
}

// Charts returns the pinned charts, sorted, less the vendored fallbacks, which come with their parents.
func (l *Lock) Charts() []ChartPin {
	pins := slices.DeleteFunc(slices.Collect(maps.Values(l.charts)), func(pin ChartPin) bool { return pin.Fallback })
	slices.SortFunc(pins, func(a, b ChartPin) int {
		return cmp.Or(cmp.Compare(a.Stored(), b.Stored()), cmp.Compare(a.Version, b.Version))
	})
	return pins
}

// repositories returns the repository of each of [Lock.Charts].
func (l *Lock) repositories() (repos []string) {
	for _, pin := range l.Charts() {
		repos = append(repos, pin.Stored())
	}
	return repos
}

// ChartVersions selects among the pinned versions. As in an index, no vendored fallback is among them.
func (l *Lock) ChartVersions(name naming.Chart, want config.Versions) ([]string, error) {
	var pinned []string
	stored := name.Stored()
	for key, pin := range l.charts {
		if key.stored == stored && !pin.Fallback {
			pinned = append(pinned, key.version)
		}
	}
	switch versions := want.Select(pinned); {
	case len(versions) > 0:
		return versions, nil
	case len(pinned) == 0:
		return nil, l.lacks("this chart")
	default:
		return nil, l.lacks("a version that matches " + want.String())
	}
}

// EntryVersions is [Lock.ChartVersions] for an entry, which may have a digest of its own.
func (l *Lock) EntryVersions(e *Entry) ([]string, error) {
	if e.Digest == "" {
		return l.ChartVersions(e.Ref, e.Versions)
	}
	for _, pin := range l.Charts() {
		if pin.Stored() == e.Ref.Stored() && e.Pins(config.ChartVersion{Version: pin.Version, Manifest: pin.Manifest, Archive: pin.Pin}) {
			return []string{pin.Version}, nil
		}
	}
	return nil, l.lacks("the digest " + e.Digest.String())
}

// checkCharts returns an error if a stored chart is not what the lock pins.
func (l *Lock) checkCharts(charts []*graph.Node) error {
	if !l.pinsImages() {
		return nil
	}
	for i, n := range charts {
		err := l.checkChart(n)
		if err != nil && i > 0 {
			return fmt.Errorf("dependency %s %s: %w", path.Base(n.Repo), n.Version, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (l *Lock) checkChart(n *graph.Node) error {
	pinned := !n.Record.FromUpstream()
	for key, pin := range l.charts {
		if key.stored == n.Repo && mirror.SameVersion(key.version, n.Version) {
			return mirror.CheckPin(n.Archive.Digest, pin.Pin)
		}
		pinned = pinned || key.stored == n.Repo // that version is a root of its own
	}
	if !pinned {
		return l.lacks("this chart")
	}
	return nil
}
