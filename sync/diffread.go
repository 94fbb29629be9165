package sync

import (
	"context"
	"fmt"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// differ finds what a version needs: in the store as verify does, or at the upstreams as a dry run does.
type differ struct {
	mirror *mirror.Mirror
	target Target
}

// readFrom returns the needs of the version that an upgrade starts from. It prefers the store, since that is what
// the site has, whatever has become of its tags upstream.
func (d differ) readFrom(ctx context.Context, asked string) (*side, error) {
	stored, err := d.inStore(ctx, asked)
	if err != nil {
		return nil, err
	}
	upstreams, offline := d.mirror.Online()
	if offline != nil || stored.complete() {
		return stored.orError()
	}
	versions := asked
	if stored.Version != "" {
		versions = stored.Version
	}
	s, err := d.atUpstreams(ctx, upstreams, versions)
	if err != nil {
		return nil, err
	}
	if s.Version == "" && stored.Version != "" {
		return stored, nil
	}
	s.Asked = asked
	return s.orError()
}

// readTo returns the needs of the version that an upgrade leads to. It prefers the upstreams, since that is what a
// sync would take.
func (d differ) readTo(ctx context.Context, asked string) (*side, error) {
	upstreams, offline := d.mirror.Online()
	if offline != nil {
		return d.readFrom(ctx, asked)
	}
	s, err := d.atUpstreams(ctx, upstreams, asked)
	if err != nil {
		return nil, err
	}
	failures := s.Report().Failures
	if len(failures) == 0 || slices.ContainsFunc(failures, func(p report.Problem) bool { return !p.Temporary }) {
		return s.orError()
	}
	stored, err := d.inStore(ctx, asked)
	if err != nil {
		return nil, err
	}
	if !stored.complete() || s.Version != "" && s.Version != stored.Version {
		return s.orError()
	}
	stored.Warn(failures[0].Subject, fmt.Errorf("the stored %s is used unchecked: %s", stored.Version, failures[0].Message))
	return stored, nil
}

// selection selects just the newest of the versions that were asked for. Unlike [Images], it keeps an entry's
// "images: none".
func (d differ) selection(ctx context.Context, planner *selection.Planner, s *side) (*selection.Selection, error) {
	target := d.target
	target.Versions = s.Asked
	target.atUpstream = true
	sel, err := target.selection(ctx, planner)
	if err != nil {
		return nil, err
	}
	sel.Only = firstOf(sel.Only, s.Collector)
	adjust := sel.Adjust
	sel.Adjust = func(e *selection.Entry) {
		none := e.Images == config.ImagesNone
		adjust(e)
		// An exporter's record may be of other values than those that the other version is rendered with.
		e.ByRecord = e.ByRecord && d.mirror.Config().Offline
		e.Err = nil // which is about the version that a source gives it
		if _, exact := e.Versions.Exact(); !exact {
			e.Versions = e.Versions.Newest(1)
		}
		if none {
			e.Images = config.ImagesNone
			s.Warn(e.By, problem.New("", "it says images: none, so no images are compared"))
		}
	}
	return sel, nil
}

func (d differ) inStore(ctx context.Context, asked string) (*side, error) {
	s := newSide(Resolved{Asked: asked, Stored: true})
	planner := selection.NewPlanner(d.mirror.Archives)
	sel, err := d.selection(ctx, planner, s)
	if err != nil {
		return nil, err
	}
	roots := planner.Selected(ctx, sel)
	g, gaps, err := planner.Prove(ctx, roots, d.mirror.ImageFilter())
	if err != nil {
		return nil, err
	}
	selection.ReportProof(s.Collector, d.mirror.Config().Names(), g, gaps)
	s.addNotes(sel)
	for _, root := range roots {
		s.addRoot(root)
	}
	return s, nil
}

func (d differ) atUpstreams(ctx context.Context, upstreams *mirror.Upstreams, asked string) (*side, error) {
	s := newSide(Resolved{Asked: asked})
	sel, err := d.selection(ctx, selection.NewPlanner(d.mirror.Archives), s)
	if err != nil {
		return nil, err
	}
	p := newPassOf(sel, upstreams, mirror.Preview, s.Collector)
	defer p.session.Close(ctx)
	p.visited = &visited{}
	p.syncRounds(ctx)
	p.reportMissing()
	s.addNotes(sel)
	s.addVisited(sel, p.visited)
	return s, context.Cause(ctx)
}

func (s *side) complete() bool { return s.Version != "" && len(s.Report().Failures) == 0 }

// orError returns s, or an error if not even the chart could be had, so that there is nothing to compare.
func (s *side) orError() (*side, error) {
	if s.Version != "" {
		return s, nil
	}
	failures := s.Report().Failures
	if len(failures) == 0 {
		return nil, problem.New("", "the sources no longer name this chart").Fix("name it by its URL")
	}
	return nil, &problem.Error{
		Kind:    failures[0].Kind,
		Subject: failures[0].Subject,
		Text:    failures[0].Text(),
		Remedy:  failures[0].Remedy,
	}
}
