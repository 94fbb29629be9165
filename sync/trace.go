package sync

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
	"github.com/atoll/atoll/sync/source"
)

// maxNeedPaths bounds those that are kept for one manifest. Thousands of releases may share an image.
const maxNeedPaths = 20

// NeedPath is the way from a line to a chart or an image.
type NeedPath struct {
	// From is FILE:LINE, or else who brought the first step, such as "a push".
	From string `json:"from"`
	// Steps stand between that and the thing itself.
	Steps []NeedStep `json:"steps"`
}

// NeedStep is a chart, a Carvel bundle or a plain file on a [NeedPath].
type NeedStep struct {
	Kind    string `json:"kind"` // chart, dependency, bundle or file
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Stored is the repository of a chart that has one.
	Stored string `json:"stored,omitempty"`
}

func (p NeedPath) then(step NeedStep) NeedPath {
	p.Steps = append(slices.Clip(p.Steps), step)
	return p
}

// Traced is what one reading of the config and its sources says of each stored chart and image.
type Traced struct {
	Paths map[store.Ref][]NeedPath
	// Failures are those of a chart that [Inspector.Inspect] cannot find, since it reads no source:
	// what the chart lacks with a source's values, and what is unresolved in its render.
	Failures map[store.Ref][]report.Problem
	// Warnings hold for every chart, since what could not be read of the sources may install any.
	Warnings []report.Problem
}

// Trace takes the roots that [Verify] does, and checks no blob. It opens no connection.
func Trace(ctx context.Context, a *mirror.Archives) (*Traced, error) {
	planner := selection.NewPlanner(a.Saving())
	sel, roots, err := rootsOf(ctx, planner, Target{})
	if err != nil {
		return nil, err
	}
	filter := a.ImageFilter()
	filter.Only = []graph.Kind{graph.Dependency, graph.NestedChart, graph.Image, graph.CarvelImage}
	if _, err := graph.Walk(ctx, a.Stored(), roots, filter); err != nil {
		return nil, err
	}
	t := &Traced{Paths: map[store.Ref][]NeedPath{}, Failures: map[store.Ref][]report.Problem{}}
	installers := installersOf(roots)
	unresolved := sel.Found().Unresolved
	t.Warnings = unreadWarnings(unresolved)
	for _, root := range roots {
		if root.To == nil || root.Incidental {
			continue
		}
		t.addRoot(root, installers.pathTo(root, len(installers)))
		if root.To.Archive != nil {
			t.Failures[root.To.Ref] = append(t.Failures[root.To.Ref], sourceFailures(root, unresolved)...)
		}
	}
	return t, nil
}

type nestedChart struct{ by, repo, version string }

// installers holds the root that installs each nested chart. The two have the same line.
type installers map[nestedChart]*graph.Root

func installersOf(roots []*graph.Root) installers {
	all := installers{}
	for _, root := range roots {
		for _, chart := range root.Needs.Charts {
			all[nestedChart{root.By, chart.Stored, chart.Version}] = root
		}
	}
	return all
}

// pathTo takes at most so many steps, since charts may install one another.
func (all installers) pathTo(root *graph.Root, steps int) NeedPath {
	parent := all[nestedChart{root.By, root.Repo, root.Version}]
	if parent == nil || parent.To == nil || steps == 0 {
		return NeedPath{From: root.By, Steps: []NeedStep{}}
	}
	return all.pathTo(parent, steps-1).then(rootStep(parent))
}

// rootStep reads a chart's name from the subject, which a local chart has too.
func rootStep(root *graph.Root) NeedStep {
	if root.To.File != nil {
		return NeedStep{Kind: "file", Name: root.To.FileURL()}
	}
	name := strings.TrimSuffix(strings.TrimPrefix(root.Subject, "chart "), " "+root.To.Version)
	return NeedStep{Kind: "chart", Name: name, Version: root.To.Version, Stored: root.Repo}
}

func dependencyStep(e *graph.Edge) NeedStep {
	return NeedStep{Kind: "dependency", Name: e.Dependency.Name, Version: e.To.Version, Stored: e.Repo}
}

func (t *Traced) addRoot(root *graph.Root, to NeedPath) {
	if root.Image != nil {
		t.addImage(&root.Edge, to)
		return
	}
	t.add(root.To, to)
	through := to.then(rootStep(root))
	t.addDependencies(root.To, through, map[*graph.Node]bool{root.To: true})
	for _, e := range root.Images {
		if e.To != nil {
			t.addImage(e, throughSubcharts(root.To, through, e.Image.From))
		}
	}
}

func (t *Traced) addDependencies(chart *graph.Node, through NeedPath, seen map[*graph.Node]bool) {
	for e := range chart.Dependencies() {
		t.add(e.To, through)
		if !seen[e.To] {
			seen[e.To] = true
			t.addDependencies(e.To, through.then(dependencyStep(e)), seen)
		}
	}
}

var subchartFolder = regexp.MustCompile(`/charts/([^/\s]+)`)

// throughSubcharts adds the dependencies whose folders hold an image's template. The graph cannot
// tell, since every image of a render is the top chart's.
func throughSubcharts(chart *graph.Node, through NeedPath, template string) NeedPath {
	for _, folder := range subchartFolder.FindAllStringSubmatch(template, -1) {
		step := NeedStep{Kind: "dependency", Name: folder[1]}
		for e := range chart.Dependencies() {
			if e.Dependency.Name == step.Name {
				step = dependencyStep(e)
				chart = e.To
				break
			}
		}
		through = through.then(step)
	}
	return through
}

func (t *Traced) addImage(e *graph.Edge, to NeedPath) {
	t.add(e.To, to)
	for _, listed := range e.To.CarvelImages() {
		t.add(listed.To, to.then(NeedStep{Kind: "bundle", Name: e.Image.Image}))
	}
}

func (t *Traced) add(n *graph.Node, p NeedPath) {
	known := t.Paths[n.Ref]
	same := func(other NeedPath) bool { return other.From == p.From && slices.Equal(other.Steps, p.Steps) }
	saysMoreThanItsOrigin := len(p.Steps) > 0 || fileAndLine.MatchString(p.From)
	if saysMoreThanItsOrigin && len(known) < maxNeedPaths && !slices.ContainsFunc(known, same) {
		t.Paths[n.Ref] = append(known, p)
	}
}

func sourceFailures(root *graph.Root, unresolved []source.Note) []report.Problem {
	notes := report.NewCollector(nil)
	if root.InSource {
		for _, gap := range root.Gaps() {
			notes.Gap(gap, selection.Explain(gap))
		}
	}
	for _, note := range unresolved {
		for release := note.Release; release != nil; release = release.Parent {
			if release.Chart.Position.String() == root.By && naming.Segment(release.Chart.Name) == path.Base(root.Repo) {
				notes.Fail(note.From.String(), note.Err)
			}
		}
	}
	return notes.Report().Failures
}

func unreadWarnings(unresolved []source.Note) []report.Problem {
	inRender := func(note source.Note) bool { return note.Release != nil }
	notes := report.NewCollector(nil)
	selection.ReportUnread(notes, slices.DeleteFunc(slices.Clone(unresolved), inRender))
	return notes.Report().Warnings
}
