package search

import (
	"cmp"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Stage says when a thing is read. A base, a chart or a folder that something else points at
// means little alone, and only reading the others shows whether they use it.
type Stage int

// The stages, in their order.
const (
	Recordings      Stage = iota // at once, since every render asks what they list as rehearsed
	First                        // what nothing points at
	InstallingChart              // a chart that renders releases or applications
	Installing                   // what is pointed at and was not reached, and points at more
	Rest                         // what is pointed at and was not reached
	Chart                        // any other chart
	Stages
)

// Search is the things in one source.
type Search struct {
	units    []*unit
	pointers []pointer
	links    links
	// unfollowed holds the symbolic links that may lead to folders outside the root.
	unfollowed []unreadable
	// unreadable holds the files and folders that could not be looked at.
	unreadable []unreadable
}

type unreadable struct {
	path tree.Path
	err  error
}

// Of looks through a file or a folder.
func Of(s *site.Scope, start tree.Path) *Search {
	w := walker{Search: &Search{links: links{}}, scope: s}
	w.start(start)
	return w.Search
}

// Plan decides on the stages. Pointers start from top.
func (f *Search) Plan(top tree.Path) {
	parts := map[tree.Path]bool{}
	for _, u := range f.units {
		u.noteParts(parts)
	}
	pointed := pointedAt(f.pointers, top)
	for _, u := range f.units {
		names := f.links.namesOf(u)
		u.isPart = slices.ContainsFunc(names, func(name tree.Path) bool { return parts[name] })
		switch {
		case u.kind == recordingUnit:
			u.stage = Recordings
		case len(f.units) == 1:
			u.stage = First
		case u.kind == chartUnit && u.installs:
			u.stage = InstallingChart
		case u.kind == chartUnit:
			u.stage = Chart
		case u.isPart || slices.ContainsFunc(names, func(name tree.Path) bool { return pointed.covers(u, name) }):
			u.stage = Rest
			if u.installs && !u.isPart {
				u.stage = Installing
			}
		default:
			u.stage = First
		}
	}
	// A broken overlay's bases are read alone, so they come after all that could use them.
	slices.SortStableFunc(f.units, func(a, b *unit) int { return cmp.Compare(rank(a.isPart), rank(b.isPart)) })
}

func rank(later bool) int {
	if later {
		return 1
	}
	return 0
}

// Read reads the things of one stage that nothing has used.
func (f *Search) Read(s *site.Scope, stage Stage) {
	if stage == First {
		f.assumeURL(s)
		for _, failed := range f.unreadable {
			s.Unresolved(site.At(failed.path, 0), failed.err)
		}
		for _, link := range f.unfollowed {
			s.Warn(site.At(link.path, 0), link.err)
		}
	}
	for _, u := range f.units {
		if u.stage != stage || s.Context().Err() != nil {
			continue
		}
		used := stage > First && slices.ContainsFunc(f.links.namesOf(u), tree.Path.Used)
		if !used && !s.Excuses(site.At(u.path, 0)) {
			u.read(s)
		}
	}
}

// CheckNotEmpty returns an error if the source holds nothing that Atoll knows, or else nil.
func (f *Search) CheckNotEmpty(start tree.Path) error {
	if len(f.units)+len(f.unreadable) > 0 {
		return nil
	}
	return problem.New(problem.Misuse, "%s has no Chart.yaml, kustomization, Kubernetes objects, helmfile, Compose file or recording", start).
		Fix("check that this is the right path")
}
