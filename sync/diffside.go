package sync

import (
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// side is all that one version of a chart needs.
type side struct {
	*report.Collector
	Resolved
	chart string
	needs map[needKey]need
	// partial means that a failure may hide some of what it needs.
	partial bool
}

type needKey struct {
	name, version string
	digest        digest.Digest
}

// need is a chart or an image.
type need struct {
	Needed
	kind ChangeKind
	name string
	// place is where a render names an image.
	place string
	blobs blobSet
}

func newSide(resolved Resolved) *side {
	return &side{Collector: report.NewCollector(nil), Resolved: resolved, needs: map[needKey]need{}}
}

// add adds a need. If several ways lead to one chart or image, it keeps the same one in whatever order they come.
func (s *side) add(n need) {
	n.Size = n.blobs.sizeWithout(nil)
	key := needKey{n.name, n.Version, n.Digest}
	if known, ok := s.needs[key]; !ok || compareNeeds(n, known) < 0 {
		s.needs[key] = n
	}
}

func (s *side) addNotes(sel *selection.Selection) {
	sel.ReportNotes(s.Collector)
	s.partial = s.partial || len(sel.Found().Unresolved) > 0
}

// addChart adds n with its dependencies. The first that is added is the chart itself.
func (s *side) addChart(n *graph.Node) {
	if s.Version == "" {
		s.Version = n.Version
		s.chart = n.Repo
	}
	switch {
	case n.Repo == s.chart && n.Version == s.Version:
		s.add(chartNeed(TheChart, n))
	case !n.Own():
		s.add(chartNeed(NestedChart, n))
	}
	for _, parent := range n.Charts() {
		for _, e := range parent.Edges {
			s.addDependency(e)
		}
	}
}

func (s *side) addDependency(e *graph.Edge) {
	switch {
	case e.Kind != graph.Dependency:
	case e.To != nil && e.To.Archive != nil:
		s.add(chartNeed(Dependency, e.To))
	default:
		s.add(need{kind: Dependency, name: e.Repo, Needed: Needed{Version: e.Version, Missing: true}})
		s.partial = s.partial || e.Fault() != nil
	}
}

func chartNeed(kind ChangeKind, n *graph.Node) need {
	return need{
		kind:   kind,
		name:   n.Repo,
		Needed: Needed{Version: n.Version, Digest: n.Archive.Digest},
		blobs:  blobSet{n.Archive.Digest: n.Archive.Size},
	}
}

// addImage adds an image. d is empty if the image cannot be had.
func (s *side) addImage(image store.NeededImage, d digest.Digest, blobs blobSet) {
	n := need{kind: Image, name: image.Image, place: image.From, Needed: Needed{Digest: d, Missing: d == ""}, blobs: blobs}
	if ref, err := naming.ParseImage(image.Image); err == nil {
		n.name = ref.Repository()
		n.Version = ref.Tag
		if n.Missing {
			n.Digest = ref.Digest
		}
	}
	s.add(n)
}

// addRoot adds what a root needs, once it has been walked and checked in the store.
func (s *side) addRoot(root *graph.Root) {
	switch {
	case root.SourceImage():
		s.addStoredImage(&root.Edge)
	case root.Image != nil: // a source's chart under a tag that is no version
	case root.To == nil || root.To.Archive == nil:
		s.partial = true
	case s.Version != "" || !s.partial:
		s.addChart(root.To)
		s.partial = s.partial || root.Unknown != nil
		for _, e := range root.Images {
			s.addStoredImage(e)
		}
	}
}

func (s *side) addStoredImage(e *graph.Edge) {
	if e.Excused() {
		return
	}
	if e.To == nil || e.Fault() != nil {
		s.addImage(*e.Image, "", nil)
		return
	}
	s.addImage(*e.Image, e.To.Digest, e.To.BlobSizes())
	for _, listed := range e.To.CarvelImages() {
		s.addImage(*listed.Image, listed.To.Digest, listed.To.BlobSizes())
	}
}

// addVisited adds what a pass has visited. It goes by the order of the entries, of which the chart's own is the
// first.
func (s *side) addVisited(sel *selection.Selection, seen *visited) {
	for _, e := range sel.Charts {
		charts := slices.DeleteFunc(slices.Clone(seen.charts), func(c visitedChart) bool { return c.entry != e })
		if len(charts) == 0 && s.Version == "" {
			return
		}
		s.partial = s.partial || len(charts) == 0
		for _, c := range charts {
			s.addChart(c.node)
			s.partial = s.partial || !c.rendered
		}
	}
	for _, image := range seen.images {
		if image.taken == nil {
			s.addImage(image.NeededImage, "", nil)
			continue
		}
		s.addImage(image.NeededImage, image.taken.Digest, image.taken.Blobs)
		for _, listed := range image.taken.Listed {
			s.addImage(store.NeededImage{Image: listed.Ref.String()}, listed.Digest, listed.Blobs)
		}
	}
}
