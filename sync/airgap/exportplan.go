package airgap

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
	"github.com/atoll/atoll/sync/airgap/internal/inventory"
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

// reportGaps reports the gaps of a root.
func (e *export) reportGaps(root *graph.Root) {
	n := root.To
	top := root.Subject == ""
	if top {
		root.Subject = "image " + nameOf(root.Repo, root.Tag, root.Digest)
		if n != nil && n.Archive != nil {
			root.Subject = report.ChartSubject(path.Base(n.Repo), cmp.Or(n.Version, root.Tag))
		} else if n != nil && n.FileURL() != "" {
			root.Subject = report.FileSubject(n.FileURL())
		}
	}
	if errors.Is(root.Err, errLacksListed) {
		e.Warn(root.Subject, problem.Of(root.Err))
		return
	}
	if root.Unselected && errors.Is(root.Fault(), graph.ErrUnverified) {
		e.Warn(root.Subject, problem.New("", "it is left out: %w", root.Fault()))
		return
	}
	if top && n != nil && n.Record.Origin == store.PulledThrough && errors.Is(root.Fault(), store.ErrNotFound) {
		e.Warn(root.Subject, problem.New("", "it is left out, since no client has pulled all of it").Fix("pull it, or add it to images"))
		return
	}
	for _, gap := range root.Gaps() {
		p := selection.Explain(gap)
		switch {
		case root.Unselected && gap.Severity == graph.Warning && gap.Lacking():
			p = problem.New("", "verify will fail on the other side: %w", gap.Problem().About("")).Fix("%s", howToSelect(root)).About(root.Subject)
		case root.Unselected && p.Kind == problem.ForeignLayer:
			gap.Severity = graph.Warning
		}
		e.Gap(gap, p)
	}
	if top && n != nil && n.File == nil && root.Fault() == nil {
		e.warnOfPlatforms(root)
	}
}

func howToSelect(root *graph.Root) string {
	if naming.FileTag(root.Tag) {
		return "add the file to files"
	}
	return "add the chart to charts"
}

// warnOfPlatforms warns of an image that lacks some of the config's platforms.
func (e *export) warnOfPlatforms(root *graph.Root) {
	images := root.To.Images()
	wanted := images
	if platforms := e.archives.Config().Platforms; len(platforms) > 0 {
		wanted = graph.RunOn(platforms, images)
	}
	if slices.ContainsFunc(wanted, func(p graph.Part) bool { return !p.Complete() }) {
		e.Warn(root.Subject, problem.New("", "it is stored only for %s", strings.Join(completePlatforms(images), ", ")).
			Fix("for its other platforms, add it to images"))
	}
}

func completePlatforms(images []graph.Part) (names []string) {
	for _, image := range images {
		if image.Complete() {
			names = append(names, image.PlatformName())
		}
	}
	return names
}

// nameOf returns REPO:TAG, or REPO@DIGEST if there is no tag.
func nameOf(repo, tag string, d digest.Digest) string {
	return inventory.ManifestMiss(repo, cmp.Or(tag, d.String())).Name
}
