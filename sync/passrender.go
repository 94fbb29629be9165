package sync

import (
	"context"
	"slices"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// entriesOf returns the entries that select the chart n.
func (p *pass) entriesOf(ctx context.Context, n *graph.Node) (entries []*selection.Entry) {
	ref := sourceOf(n).Ref
	for _, e := range p.Charts {
		if e.Name == ref.Name && e.Ref.Stored() == n.Repo && slices.Contains(p.versionsOf(ctx, e), ref.Version) {
			entries = append(entries, e)
		}
	}
	return entries
}

// entryRender is what one entry needs of a chart.
type entryRender struct {
	entry *selection.Entry
	needs store.Needs
	err   error
}

func (p *pass) render(ctx context.Context, e *selection.Entry, n *graph.Node) entryRender {
	needs, err := p.rendered.Do(entryVersion{e, n.Version}, func() (store.Needs, error) {
		needs, err := e.Needs(ctx, p.session.Archives, p.session.Render, n)
		p.listImageHosts(e, needs.Images)
		p.visited.addChart(visitedChart{entry: e, node: n, rendered: err == nil})
		return needs, err
	})
	return entryRender{entry: e, needs: needs, err: err}
}

// entriesNeeding returns the entries whose renders cannot do without an image.
func entriesNeeding(renders []entryRender, image string) (entries []*selection.Entry) {
	for _, r := range renders {
		if need := r.needs.Image(image); need.Image != "" && need.Excuse == "" {
			entries = append(entries, r.entry)
		}
	}
	return entries
}

func causedBy(err error, entries ...*selection.Entry) error {
	own := entriesError{error: err}
	for _, e := range entries {
		own.by = append(own.by, e.By)
	}
	return own
}

// syncChartImages syncs the images of each entry that selects the chart n, and puts their digests or gaps in n's
// record. A dependency is never rendered alone, so it has no images unless it is also wanted for its own sake.
func (p *pass) syncChartImages(ctx context.Context, n *graph.Node) (errs []error) {
	renders := parallel.Map(parallelItems, p.entriesOf(ctx, n), func(e *selection.Entry) entryRender { return p.render(ctx, e, n) })
	var all []store.Needs
	for _, r := range renders {
		all = append(all, r.needs)
		if r.err != nil {
			errs = append(errs, causedBy(r.err, r.entry))
		}
	}
	rendered := len(errs) == 0
	needs := selection.Union(all...)
	ref := sourceOf(n).Ref
	subject := report.ChartSubject(ref.Name, ref.Version)
	needs.Images = parallel.Map(len(needs.Images), needs.Images, func(image store.NeededImage) store.NeededImage {
		neededBy := []string{subject}
		for _, e := range entriesNeeding(renders, image.Image) {
			if e.Found != nil {
				neededBy = append(neededBy, e.By)
			}
		}
		return p.syncNeededImage(ctx, image, ref.Repo.Host(), neededBy...)
	})
	for i, image := range needs.Images {
		if image.Gap == nil {
			continue
		}
		image.Gap = p.gapOf(ctx, n, image)
		needs.Images[i] = image
		if err := selection.GapOf(image); graph.Judge(image, image.Gap) == graph.Failure {
			errs = append(errs, causedBy(err, entriesNeeding(renders, image.Image)...))
		} else {
			p.Warn(subject, err)
		}
	}
	var nested []store.Needs
	for _, r := range renders {
		charts, failures := p.nestedCharts(ctx, r.entry, n.Version)
		nested = append(nested, charts)
		errs = append(errs, failures...)
	}
	needs.Charts = selection.Union(nested...).Charts
	if rendered {
		n.Record.Chart.Needs = needs
	}
	return errs
}

// nestedCharts returns the charts that one version of an entry installs, and why any of them is not there.
func (p *pass) nestedCharts(ctx context.Context, parent *selection.Entry, version string) (needs store.Needs, errs []error) {
	if !p.roundsDone {
		return needs, nil
	}
	for _, e := range parent.Installs(version) {
		if e.Own != nil {
			continue
		}
		for _, version := range p.versionsOf(ctx, e) {
			needs.Charts = append(needs.Charts, e.Nested(version))
		}
		if err := p.nestedFailure(ctx, e); err != nil {
			errs = append(errs, causedBy(err, parent))
		}
	}
	return needs, errs
}
