package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// ImageList is the images of a chart or a source. Failures say why there may be more.
type ImageList struct {
	Images             []mirror.FoundImage
	Warnings, Failures []report.Problem
}

// Images returns the images that the newest version of a chart needs, or for a configured chart
// the newest that the lock pins, with those of the charts that it installs. For a source it
// returns those of all that it names. It stores nothing.
func Images(ctx context.Context, m *mirror.Mirror, target Target) (*ImageList, error) {
	planner := selection.NewPlanner(m.Archives)
	sel, err := target.selection(ctx, planner)
	if err != nil {
		return nil, err
	}
	l := &lister{Collector: report.NewCollector(nil), archives: m.Archives}
	lookup := planner.Lookup(sel)
	l.newest = func(e *selection.Entry) (*graph.Root, error) { return planner.Newest(ctx, sel, e) }
	listHosts := func(selection.Round) {}
	if upstreams, offline := m.Online(); offline == nil {
		p := newPassOf(sel, upstreams, mirror.Preview, l.Collector)
		defer p.session.Close(ctx)
		lookup = upstreamLookup{p}
		listHosts = p.listHosts
		l.newest = func(e *selection.Entry) (*graph.Root, error) { return p.toRender(ctx, e) }
	}
	ofChart := sel.Adjust != nil
	if ofChart {
		sel.Only = firstOf(sel.Only, l.Collector)
	}
	for round := range sel.Follow(ctx, m.Config(), lookup) {
		listHosts(round)
		if err := l.render(ctx, round.Charts, ofChart); err != nil {
			return nil, err
		}
	}
	for _, image := range sel.Images {
		if need := image.Need; need != nil {
			found := asFound(need)
			found.From = image.Position.String()
			l.add(found)
		}
	}
	sel.ReportNotes(l.Collector)
	list := l.list()
	if ofChart { // its own images are all there
		list.Warnings = append(list.Warnings, list.Failures...)
		list.Failures = nil
	}
	return list, context.Cause(ctx)
}

// lister gathers an [ImageList].
type lister struct {
	*report.Collector
	archives *mirror.Archives
	// newest returns an entry's chart with its dependencies.
	newest func(*selection.Entry) (*graph.Root, error)
	images map[string]mirror.FoundImage
}

// firstOf narrows the filter only, so that it accepts just the first of the config's entries for a chart. It still
// accepts each release that a source names.
func firstOf(only func(*selection.Entry) bool, notes *report.Collector) func(*selection.Entry) bool {
	var first *selection.Entry
	return func(e *selection.Entry) bool {
		if chosen := only == nil || only(e); !chosen || e.Found != nil {
			return chosen
		}
		first = cmp.Or(first, e)
		if e != first {
			notes.Warn("chart "+e.Name, errors.New("the config has several entries for it, and this is the one at "+first.By))
		}
		return e == first
	}
}

// render adds the images of entries. With ofChart, the chart that was asked for must render.
func (l *lister) render(ctx context.Context, entries []*selection.Entry, ofChart bool) error {
	type outcome struct {
		images []mirror.FoundImage
		err    error
	}
	outcomes := parallel.Map(parallelItems, entries, func(e *selection.Entry) outcome {
		if e.Unlisted() {
			quiet := lister{Collector: report.NewCollector(nil), archives: l.archives, newest: l.newest}
			_, _ = quiet.imagesOf(ctx, e) // whoever lacks one of its objects says so
			return outcome{}
		}
		images, err := l.imagesOf(ctx, e)
		return outcome{images, err}
	})
	for i, e := range entries {
		switch err := outcomes[i].err; {
		case err != nil && ofChart && e.Found == nil:
			return err
		case err != nil:
			l.Fail(e.By, err)
		}
		for _, image := range outcomes[i].images {
			// A source's list is what a sync would take.
			isWanted := image.Kind != mirror.KindOptional || e.Images == config.ImagesAll
			if ofChart || isWanted && !e.Excuses(image.Image) {
				l.add(image)
			}
		}
	}
	return nil
}

func (l *lister) imagesOf(ctx context.Context, e *selection.Entry) ([]mirror.FoundImage, error) {
	if e.Images == config.ImagesNone {
		return nil, nil
	}
	root, err := l.newest(e)
	if err != nil {
		return nil, err
	}
	for _, err := range failuresOf(root) {
		l.Warn(root.Subject, err)
	}
	found, err := l.archives.Render(ctx, root.To, e.Rendering())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", root.Subject, err)
	}
	found = e.Rendered(root.To.Version, found)
	warnings := found.Problems()
	if e.ByRecord && root.To.Record.Origin == store.Imported {
		warnings = unlessRehearsed(warnings, root.To.Record)
	}
	for _, warning := range warnings {
		l.Warn(root.Subject, warning)
	}
	if e.Found != nil {
		for i, image := range found.Images {
			found.Images[i].From = fmt.Sprintf("%s: %s: %s", e.By, root.Subject, image.From)
		}
	}
	return found.Images, nil
}

// add adds an image. Of several finds it keeps the first of the strongest kind. The image counts as guessed only if
// all finds are.
func (l *lister) add(image mirror.FoundImage) {
	if l.images == nil {
		l.images = map[string]mirror.FoundImage{}
	}
	kept, known := l.images[image.Image]
	guessed := image.Guessed && (kept.Guessed || !known)
	if image.Kind.Outranks(kept.Kind) || image.Kind == kept.Kind && guessed != kept.Guessed {
		kept = image
	}
	kept.Guessed = guessed
	l.images[image.Image] = kept
}

func (l *lister) list() *ImageList {
	notes := l.Report()
	list := &ImageList{Images: []mirror.FoundImage{}, Warnings: notes.Warnings, Failures: notes.Failures}
	for _, name := range slices.Sorted(maps.Keys(l.images)) {
		list.Images = append(list.Images, l.images[name])
	}
	return list
}

// asFound returns a needed image as a render would have found it.
func asFound(image *store.NeededImage) mirror.FoundImage {
	return mirror.FoundImage{
		Image:   image.Image,
		Kind:    mirror.Kind(image.Kind),
		From:    image.From,
		Guessed: image.Guessed,
		Test:    image.Test,
		OnlyOn:  image.OnlyOn,
	}
}
