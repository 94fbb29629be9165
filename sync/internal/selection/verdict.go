package selection

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// Prove walks roots in the store and checks their blobs. It is the proof that verify, export
// and the pages share.
func (p *Planner) Prove(ctx context.Context, roots []*graph.Root, filter graph.Filter) (*graph.Graph, []graph.Gap, error) {
	return p.prove(ctx, roots, filter, func(context.Context, *graph.Graph) error { return nil })
}

// ProveAll is Prove with the Carvel bundles that were pulled through.
func (p *Planner) ProveAll(ctx context.Context, roots []*graph.Root, filter graph.Filter) (*graph.Graph, []graph.Gap, error) {
	return p.prove(ctx, roots, filter, p.addPulledCarvelBundles)
}

func (p *Planner) prove(ctx context.Context, roots []*graph.Root, filter graph.Filter, add func(context.Context, *graph.Graph) error) (*graph.Graph, []graph.Gap, error) {
	began := time.Now()
	g, err := graph.Walk(ctx, p.source, roots, filter)
	if err == nil {
		err = add(ctx, g)
	}
	if err == nil {
		err = p.checkSignatures(ctx, g)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, root := range roots {
		if root.To == nil || root.Incidental {
			continue
		}
		for _, n := range root.To.Charts() {
			root.Warnings = append(root.Warnings, p.DependencyWarnings(ctx, n)...)
		}
	}
	gaps, err := g.Missing(ctx, p.checkUnread)
	return g, gaps, cmp.Or(err, p.Store().UnavailableSince(began))
}

// checkUnread need not look again for a blob that the walk has just read from the store.
func (p *Planner) checkUnread(ctx context.Context, n *graph.Node, blob *graph.Blob) (int64, error) {
	if blob.WasRead() {
		return blob.Size, nil
	}
	return p.CheckBlob(ctx, n, blob)
}

// checkSignatures also adds a root for each index whose signature covers an image that is wanted
// by its digest. That index must be intact too, and must cross an air gap with the image.
func (p *Planner) checkSignatures(ctx context.Context, g *graph.Graph) error {
	if err := p.Signatures().CheckGraph(ctx, g); err != nil {
		return err
	}
	names := p.Config().Names()
	for _, n := range g.Nodes() {
		for _, signer := range n.Signers {
			if g.Node(store.Ref{Repo: n.Repo, Digest: signer.Signed}) != nil {
				continue
			}
			index := ImageRoot(names, names.Image(n.Repo, "", signer.Signed), "the signature of "+n.String())
			index.Unselected = true
			index.Incidental = true
			if err := g.Add(ctx, index); err != nil {
				return err
			}
		}
	}
	return nil
}

// Explain returns a gap in the store with what a person can do about it.
func Explain(gap graph.Gap) *problem.Error {
	p := gap.Problem()
	ofImage := len(gap.Path) > 0 && gap.Path[0].Kind == graph.Image
	switch root := gap.Root; {
	case gap.Severity == graph.Excused, gap.Subject != "":
		return p
	case root.By == ByImport && naming.FileTag(root.Tag) && gap.Lacking():
		return p.Fix("list the file under files where it is synced, and export and import again")
	case root.Unselected && gap.Lacking() && root.To.ListsImages():
		return p.Fix(CarvelRemedy)
	case (root.Unselected || root.By == ByImport) && !root.Recorded && !root.Incidental && gap.Lacking():
		return p.Fix("%s", strings.TrimPrefix(p.Remedy+"; add the chart to charts where it is synced, with its values, or import what it needs", "; "))
	case root.By == ByImport && store.Lost(p) && p.Remedy == "" && ofImage && gap.Path[0].Image.Digest == "":
		return p.Fix("it never came, so sync, export and import the chart again")
	case root.By == ByImport && store.Lost(p) && p.Remedy == "":
		return p.Fix("import it again")
	case ofImage:
		return withRemedy(p)
	case root.SourceImage():
		return WithSourceRemedy(*root.Image, p)
	default:
		return p
	}
}

// ReportProof reports the gaps of a proof, and what is complete.
func ReportProof(to *report.Collector, names naming.Resolver, g *graph.Graph, gaps []graph.Gap) {
	incomplete := map[*graph.Root]bool{}
	for _, gap := range gaps {
		to.Gap(gap, Explain(gap))
		incomplete[gap.Root] = incomplete[gap.Root] || gap.Severity == graph.Failure || gap.Root.Unselected && gap.Lacking()
	}
	for _, root := range g.Roots {
		for _, e := range root.Images {
			if e.To != nil && !e.Excused() && e.Complete() {
				reportImage(to, names, e, root.Subject)
			}
			if e.To != nil && !e.Excused() && root.InSource && e.Complete() {
				reportImage(to, names, e, root.By)
			}
		}
		switch {
		case incomplete[root] || root.To == nil || root.To.Unverified != nil || root.Image != nil && root.Fault() != nil:
		case root.To.File != nil:
			to.File(report.FileOf(*root.To.File), root.By)
		case root.Image == nil:
			reportCharts(to, root)
		case !root.To.Attachment():
			reportImage(to, names, &root.Edge, root.By)
		}
	}
}

func reportCharts(to *report.Collector, root *graph.Root) {
	if root.Repo != "" { // the user's own chart is not in the store
		chart := report.ChartOf(root.To)
		if naming.FullVersion(root.Version) && !mirror.SameVersion(root.Version, chart.Version) {
			chart.Version = root.Version // one manifest can be several versions
		}
		to.Chart(chart, root.By)
	}
	for _, n := range root.To.Charts() {
		subject := report.ChartOf(n).Subject()
		if n == root.To {
			subject = root.Subject
		}
		for e := range n.Dependencies() {
			to.Chart(report.ChartOf(e.To), subject)
		}
	}
}

func reportImage(to *report.Collector, names naming.Resolver, e *graph.Edge, neededBy string) {
	image := imageOf(e)
	if e.Image.Local { // it may be named by the exporter's address
		image.Image = names.Image(e.Repo, e.Tag, e.Digest).String()
	}
	to.Image(image, neededBy)
	for _, listed := range e.To.CarvelImages() {
		to.Listed(imageOf(listed), image.Image)
	}
}

func imageOf(e *graph.Edge) report.Image {
	return report.Image{Image: e.Image.Image, Digest: e.To.Digest, Result: report.Result{Size: e.To.TotalSize(), Signers: e.To.Signers}}
}
