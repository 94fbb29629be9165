package airgap

import (
	"context"
	"sync"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// export is the work on one bundle.
type export struct {
	*report.Collector
	archives *mirror.Archives
	held     *store.Holder
	dryRun   bool
}

// exportPlan is the content that is to travel. It is the target of the export's copy.
type exportPlan struct {
	archives *mirror.Archives
	graph    *graph.Graph
	sources  *bundle.Sources

	mu    sync.Mutex
	nodes map[*graph.Node]bool
	// versions holds those that the charts give themselves.
	versions map[*graph.Node]string
}

// PutBlob leaves the bytes where they are until the bundle is laid out.
func (*exportPlan) PutBlob(context.Context, *graph.Node, ocispec.Descriptor) error { return nil }

// Commit takes a manifest, unless an import would refuse it.
func (p *exportPlan) Commit(ctx context.Context, n *graph.Node) error {
	var version string
	if n.Archive != nil {
		m, err := n.Source.Manifest(ctx, n.Digest)
		if err != nil {
			return err
		}
		version, err = p.archives.Validate(ctx, n.Source, m)
		if err != nil {
			return problem.Of(err).Fix("no Atoll would import it, so remove it")
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.nodes[n] = true
	p.versions[n] = version
	return nil
}

// plan finds what is to travel, and reports what is missing or stays behind.
func (e *export) plan(ctx context.Context, wanted []*graph.Root, all bool) (*exportPlan, error) {
	s := e.archives.Store()
	s.Reread()
	planner := selection.NewPlanner(e.archives.Saving())
	sel, err := planner.Configured(ctx)
	if err != nil {
		return nil, err
	}
	all = all || sel.Empty()
	roots, err := e.roots(ctx, planner, sel, all)
	if err != nil {
		return nil, err
	}
	filter := e.archives.ImageFilter()
	filter.Hold = e.held.Hold
	g, _, err := planner.Prove(ctx, append(roots, wanted...), filter)
	if err != nil {
		return nil, err
	}
	for _, root := range g.Roots {
		leaveOutIfLacking(root)
	}
	plan := &exportPlan{archives: e.archives, graph: g, nodes: map[*graph.Node]bool{}, versions: map[*graph.Node]string{}}
	if err := graph.Copy(ctx, g, plan); err != nil {
		return nil, err
	}
	for _, root := range g.Roots {
		e.reportGaps(root)
	}
	sel.ReportNotes(e.Collector)
	plan.sources, err = e.sources(ctx, planner, sel, roots)
	if err != nil {
		return nil, err
	}
	selection.ReportUnfinished(ctx, e.Collector, s)
	if len(g.Roots) == 0 {
		e.Warn("store "+e.archives.Config().Data, problem.New("", "it holds nothing to export").Fix("check that this is the right config"))
	}
	if all {
		return plan, nil
	}
	return plan, e.warnOfLeftOut(ctx, g)
}

func (e *export) roots(ctx context.Context, planner *selection.Planner, sel *selection.Selection, all bool) ([]*graph.Root, error) {
	roots := planner.Selected(ctx, sel)
	imported, err := planner.Imported(ctx, roots)
	if err != nil {
		return nil, err
	}
	for _, root := range imported {
		// A bare chart is imported here to be signed on its way in, and its images may go another way.
		root.Unselected = root.Version != "" && !root.Recorded && !root.Incidental
		if naming.FileTag(root.Tag) { // as may those of a file that no config has listed
			root.Unselected = !root.Needs.Rendered
		}
	}
	roots = append(roots, imported...)
	if !all {
		return roots, nil
	}
	unselected, err := planner.Unselected(ctx, roots)
	if err != nil {
		return nil, err
	}
	roots = append(roots, unselected...)
	return roots, graph.EachTop(ctx, e.archives.Store(), func(tops []*graph.Root) error {
		for _, top := range tops {
			top.Recorded = true
			top.Incidental = true
		}
		roots = append(roots, tops...)
		return nil
	})
}
