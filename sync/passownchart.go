package sync

import (
	"cmp"
	"context"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// syncOwnChart syncs the dependencies and the images of a local chart. It reports each failure but those of its
// images, and returns the first.
func (p *pass) syncOwnChart(ctx context.Context, e *selection.Entry) error {
	c, err := p.session.OwnChart(ctx, e.Own, e.NamedBy)
	if err != nil {
		p.Fail(e.By, err, e.By)
		return err
	}
	root := &graph.Root{By: e.By, Subject: report.ChartSubject(c.Ref.Name, c.Ref.Version)}
	g, errs, err := p.walk(ctx, root, c)
	if err != nil {
		return err
	}
	if len(errs) == 0 {
		if err := p.session.Copy(ctx, g); err != nil {
			return err
		}
		errs = failuresOf(root)
	}
	rendered := p.render(ctx, e, root.To)
	root.To.Record.Chart.Warnings = rendered.needs.Warnings
	p.reportCharts(root, e.By, len(errs) == 0)
	if rendered.err != nil {
		errs = append(errs, rendered.err)
	}
	for _, err := range errs {
		p.Fail(root.Subject, err, e.By)
	}
	images := selection.Union(rendered.needs).Images
	parallel.Each(len(images), images, func(image store.NeededImage) {
		outcome := p.syncNeededImage(ctx, image, e.NamedBy, root.Subject, e.By)
		p.noteIfMissing(missingImage{image: outcome, chart: root.Subject, by: e.By})
	})
	return cmp.Or(errs...)
}
