package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// chart takes one version of a wanted chart with all that it needs, and commits it only if
// nothing is missing: a cluster that follows a range must never upgrade into missing images.
// It reports each failure, and returns the first.
func (p *pass) chart(ctx context.Context, ref mirror.ChartRef, by string) error {
	root := selection.ChartRoot(ref.Chart, ref.Version, by)
	c, err := p.load(ctx, ref)
	if err != nil {
		p.Fail(root.Subject, err, by)
		return err
	}
	root.Found = new(c.Found())
	g, err := graph.Walk(ctx, p.dependenciesOf(c), []*graph.Root{root}, p.session.Filter())
	if err != nil {
		return err
	}
	errs := failuresOf(root)
	for _, n := range root.To.Charts() {
		recordMissing(n)
		p.recordEntry(n)
		for _, err := range p.chartImages(ctx, n) {
			if n != root.To {
				err = fmt.Errorf("dependency %s %s: %w", sourceOf(n).Ref.Name, n.Version, err)
			}
			errs = append(errs, err)
		}
	}
	if len(errs) == 0 {
		if err := p.session.Copy(ctx, g); err != nil {
			return err
		}
		errs = failuresOf(root)
	} else if p.stores && !c.New && !p.catchesUp { // a host that it leaves out has not failed
		errs = append(errs, p.recordGaps(ctx, root.To)...)
	}
	for _, err := range errs {
		if c.New && p.stores && !errors.Is(err, graph.ErrWithheld) {
			err = fmt.Errorf("%w: %w", graph.ErrWithheld, err)
		}
		p.Fail(root.Subject, err, by)
	}
	p.tellCharts(root, len(errs) == 0)
	return cmp.Or(errs...)
}

func sourceOf(n *graph.Node) *mirror.Chart { return n.Source.(*mirror.Chart) }

func failuresOf(root *graph.Root) (errs []error) {
	for _, gap := range root.Gaps() {
		if gap.Severity == graph.Failure {
			errs = append(errs, gap.Problem().About(""))
		}
	}
	return errs
}

// recordMissing notes the dependencies that the chart n does without.
func recordMissing(n *graph.Node) {
	recorded := n.Record.Chart.Dependencies
	for _, e := range n.Edges {
		if mirror.Skipped(e) {
			recorded[slices.Index(recorded, *e.Dependency)].Missing = true
		}
	}
}

// recordGaps notes what a chart that stays served now lacks, so that verify says the same as the sync.
func (p *pass) recordGaps(ctx context.Context, n *graph.Node) []error {
	if !n.Record.Needs().Known() {
		return nil
	}
	err := p.session.RecordNeeds(ctx, n.Ref, n.Record.Needs())
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return []error{err}
	}
	return nil
}

func (p *pass) tellCharts(root *graph.Root, complete bool) {
	result := func(n *graph.Node) report.Chart {
		chart := report.ChartOf(n)
		chart.Name = sourceOf(n).Ref.Name
		chart.New = sourceOf(n).New
		if chart.New {
			chart.Fetched = chart.Size
		}
		return chart
	}
	for _, n := range root.To.Charts() {
		subject := result(n).Subject()
		for _, err := range sourceOf(n).Notices {
			p.notice(subject, err)
		}
		for _, warning := range n.Findings().Warnings {
			p.notice(subject, warning)
		}
		for _, warning := range n.Record.Needs().Warnings {
			p.Warn(cmp.Or(warning.Subject, subject), warning.About(""))
		}
		for e := range n.Out() {
			if complete && e.Kind == graph.Dependency {
				p.Chart(result(e.To), subject)
			}
		}
	}
	if complete {
		p.Chart(result(root.To), root.By)
	}
}

func (p *pass) load(ctx context.Context, ref mirror.ChartRef) (*mirror.Chart, error) {
	pin := p.Lock.Chart(ref.Chart, ref.Version)
	ref.Pin = pin.Pin
	ref.Manifest = pin.Manifest
	if ref.Digest == "" {
		ref.Digest = p.digestFor(ctx, ref)
	}
	chart, err := p.session.Chart(ctx, ref)
	if err != nil && ref.Manifest != "" && ref.Digest == "" && !mirror.Temporary(err) {
		// Each helm push makes a new manifest, even of the same archive, and registries drop the old one.
		ref.Manifest = ""
		return p.session.Chart(ctx, ref)
	}
	return chart, err
}
