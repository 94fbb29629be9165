package selection

import (
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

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
		remedy := p.Remedy + "; add the chart to charts where it is synced, with its values, or import what it needs"
		return p.Fix("%s", strings.TrimPrefix(remedy, "; "))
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
		if gap.Severity == graph.Failure || gap.Root.Unselected && gap.Lacking() {
			incomplete[gap.Root] = true
		}
	}
	for _, root := range g.Roots {
		for _, e := range root.Images {
			if e.To == nil || e.Excused() || !e.Complete() {
				continue
			}
			reportImage(to, names, e, root.Subject)
			if root.InSource {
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
	return report.Image{
		Image:  e.Image.Image,
		Digest: e.To.Digest,
		Result: report.Result{Size: e.To.TotalSize(), Signers: e.To.Signers},
	}
}
