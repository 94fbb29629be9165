package record

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// Options vary [Gather].
type Options struct {
	// Since is how far to look back. Zero takes all that is remembered.
	Since time.Duration `json:"since,omitempty"`
	// File is the absolute path of the recording, if there is one. It is only a name here.
	File string `json:"file,omitempty"`
}

// Seen is what clients have pulled and nothing selects, or on an offline Atoll what they have missed.
type Seen struct {
	Lists
	// Unshown are the charts that start images which no render shows, and that the rehearsal did not install.
	Unshown  []Entry          `json:"unshown"`
	Warnings []report.Problem `json:"warnings"`
	// Dropped, unless it is zero, is the time up to which pulls are lacking.
	Dropped time.Time `json:"dropped,omitzero"`
	// Written is what earlier runs have put in the file: see [Remember].
	Written []string `json:"written"`
}

// gathering is one run of [Gather].
type gathering struct {
	Seen
	mirror   *mirror.Mirror
	planner  *selection.Planner
	notes    *report.Collector
	selected selected
	// pulled holds the time of each name that was pulled, be it selected or not, as selected spells them.
	pulled map[string]time.Time
	// listed holds the keys of the entries so far.
	listed map[string]bool
	repos  chartRepos
}

// Gather returns what belongs in a recording. It stores nothing.
func Gather(ctx context.Context, m *mirror.Mirror, misses []airgap.Miss, opts Options) (*Seen, error) {
	g := &gathering{
		mirror:  m,
		notes:   report.NewCollector(nil),
		planner: selection.NewPlanner(m.Saving()),
		pulled:  map[string]time.Time{},
		listed:  map[string]bool{},
	}
	began := time.Now()
	var start time.Time
	if opts.Since > 0 {
		start = began.Add(-opts.Since)
	}
	pulls, dropped, err := m.Store().Pulls.Names.List(ctx)
	if err != nil {
		return nil, err
	}
	if dropped.After(start) {
		g.Dropped = dropped
	}
	pulls, err = asCarvelBundles(ctx, m.Archives, pulls)
	if err != nil {
		return nil, err
	}
	pulls = slices.DeleteFunc(pulls, func(pull store.NamedPull) bool { return pull.Time.Before(start) })
	if m.Config().Offline {
		misses = slices.DeleteFunc(misses, func(miss airgap.Miss) bool { return miss.Asked.Before(start) })
		err = g.offline(ctx, pulls, misses)
	} else {
		err = g.online(ctx, pulls)
	}
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		slices.SortFunc(*g.at(key), func(a, b Entry) int { return strings.Compare(a.key(), b.key()) })
	}
	g.Warnings = g.notes.Report().Warnings
	g.Written, err = writtenEntries(ctx, m.Store(), opts.File)
	if err != nil {
		return nil, err
	}
	return &g.Seen, m.Store().UnavailableSince(began)
}

func (g *gathering) online(ctx context.Context, pulls []store.NamedPull) error {
	sel, err := g.planner.Configured(ctx)
	if err != nil {
		return err
	}
	roots := g.planner.Selected(ctx, sel)
	g.selected, err = selectedBy(ctx, g.mirror.Archives, roots)
	if err != nil {
		return err
	}
	if err := g.addAll(ctx, pulls); err != nil {
		return err
	}
	installs := slices.Concat(installsOf(sel, roots), g.tryCharts(ctx))
	if g.Dropped.IsZero() { // what they started may be among the dropped
		g.addRehearsed(installs)
		g.addRehearsedOperators(sel.Operators())
	}
	return context.Cause(ctx)
}

// addAll adds the entries for pulls. It takes those that were served first, so that an earlier or a later failure of
// the same name adds nothing.
func (g *gathering) addAll(ctx context.Context, pulls []store.NamedPull) (err error) {
	g.repos, err = knownRepos(ctx, g.mirror.Archives)
	if err != nil {
		return err
	}
	for _, served := range []bool{true, false} {
		for _, pull := range pulls {
			if (pull.Outcome == store.Served) != served {
				continue
			}
			if err := g.addPull(ctx, pull); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *gathering) add(key string, e Entry) {
	if name := e.keyIn(key); !g.listed[name] {
		g.listed[name] = true
		g.Lists.add(key, e)
	}
}
