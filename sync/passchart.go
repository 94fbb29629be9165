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

// chartOutcome is what became of one version of a chart, whichever entries want it.
type chartOutcome struct {
	root *graph.Root // nil if it could not be loaded
	errs []error
	// postponed means that it installs other charts, and must be taken again after those.
	postponed bool
}

// entriesError is a failure that only some of a chart's entries have caused.
type entriesError struct {
	error
	by []string
}

func (e entriesError) Unwrap() error { return e.error }

// syncChart syncs one version of a wanted chart, and returns its first failure. Unless the chart is postponed, it
// reports each failure.
func (p *pass) syncChart(ctx context.Context, ref mirror.ChartRef, by string) (postponed bool, err error) {
	var isFirst bool
	outcome, err := p.roundCharts.Do(ref, func() (chartOutcome, error) {
		isFirst = true
		return p.fetchChart(ctx, ref)
	})
	if err != nil || outcome.postponed {
		return outcome.postponed, cmp.Or(err, cmp.Or(outcome.errs...))
	}
	for _, err := range outcome.errs {
		neededBy := []string{by}
		if own, ok := errors.AsType[entriesError](err); ok && isFirst {
			neededBy = own.by
		} else if ok {
			continue // the first caller has reported it, with all its entries
		}
		unsigned := outcome.root == nil && errors.Is(err, graph.ErrUnverified)
		isNewVersion := outcome.root != nil && sourceOf(outcome.root.To).New && p.stores
		if unsigned || isNewVersion && !errors.Is(err, graph.ErrWithheld) {
			err = fmt.Errorf("%w: %w", graph.ErrWithheld, err)
		}
		p.Fail(report.ChartSubject(ref.Name, ref.Version), err, neededBy...)
	}
	if outcome.root != nil {
		p.reportCharts(outcome.root, by, len(outcome.errs) == 0)
	}
	return false, cmp.Or(outcome.errs...)
}

// fetchChart fetches a chart with all that it needs, and commits it only if nothing is missing:
// a cluster that follows a range must never upgrade into missing images.
func (p *pass) fetchChart(ctx context.Context, ref mirror.ChartRef) (chartOutcome, error) {
	c, err := p.load(ctx, ref)
	if err != nil {
		return chartOutcome{errs: []error{err}}, nil //nolint:nilerr // it is the chart's, and stops nothing else
	}
	if c.New || c.Reached {
		p.networkIsUp.Store(true)
	}
	root := selection.ChartRoot(ref.Chart, ref.Version, "")
	g, errs, err := p.walk(ctx, root, c)
	if err != nil {
		return chartOutcome{}, err
	}
	mayInstall := func(e *selection.Entry) bool { return e.MayInstall(root.To.Version) }
	if !p.roundsDone && slices.ContainsFunc(p.entriesOf(ctx, root.To), mayInstall) {
		return chartOutcome{errs: errs, postponed: true}, nil
	}
	if len(errs) == 0 {
		err = p.session.Copy(ctx, g)
		errs = failuresOf(root)
	} else if p.stores && !c.New && !p.catchesUp { // a host that it leaves out has not failed
		errs = append(errs, p.recordGaps(ctx, root.To)...)
	}
	return chartOutcome{root: root, errs: errs}, err
}

// walk follows a root from its chart c to the dependencies, and syncs the images of them all.
func (p *pass) walk(ctx context.Context, root *graph.Root, c *mirror.Chart) (g *graph.Graph, errs []error, err error) {
	root.Found = new(c.Found())
	g, err = graph.Walk(ctx, p.dependenciesOf(c), []*graph.Root{root}, p.session.Filter())
	if err == nil {
		err = p.session.Signatures().CheckGraph(ctx, g)
	}
	if err != nil {
		return nil, nil, err
	}
	errs = failuresOf(root)
	for _, n := range root.To.Charts() {
		if n.Own() {
			continue
		}
		recordMissing(n)
		p.recordEntry(n)
		for _, err := range p.syncChartImages(ctx, n) {
			if n != root.To {
				err = fmt.Errorf("dependency %s %s: %w", sourceOf(n).Ref.Name, n.Version, err)
			}
			errs = append(errs, err)
		}
	}
	return g, errs, nil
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

func (p *pass) reportCharts(root *graph.Root, by string, complete bool) {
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
			p.failOrWarn(subject, err)
		}
		for _, warning := range n.Findings().Warnings {
			p.failOrWarn(subject, warning)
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
	if complete && !root.To.Own() {
		p.Chart(result(root.To), by)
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
