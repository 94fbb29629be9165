package sbom

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// index finds the items of a bundle.
type index struct {
	Bundle
	listed  map[store.Ref]bool
	tagged  map[string]digest.Digest // by REPO:TAG
	charts  map[string][]Item        // by repository
	parts   map[store.Ref]graph.Part // the children, as their indexes list them
	carried map[digest.Digest]bool
}

func newIndex(b Bundle) *index {
	x := &index{
		Bundle:  b,
		listed:  map[store.Ref]bool{},
		tagged:  map[string]digest.Digest{},
		charts:  map[string][]Item{},
		parts:   map[store.Ref]graph.Part{},
		carried: map[digest.Digest]bool{},
	}
	for _, it := range b.Items {
		x.listed[it.Ref()] = true
		for _, tag := range it.Tags {
			x.tagged[it.Repo+":"+tag.Name] = it.Digest
		}
		if it.Node.Archive != nil {
			x.charts[it.Repo] = append(x.charts[it.Repo], it)
		}
		for _, part := range it.Node.Parts() {
			if part.Node != it.Node {
				x.parts[part.Ref] = part
			}
		}
	}
	for _, blob := range b.Record.Blobs {
		x.carried[blob.Digest] = true
	}
	return x
}

// needs is what one component depends on.
type needs struct {
	ref string
	on  map[string]bool
	// missing names what it needs and the bundle lacks, and unknown says why it may need more.
	missing, unknown []string
}

func (n *needs) lack(format string, args ...any) {
	n.missing = append(n.missing, fmt.Sprintf(format, args...))
}

// needsOfBundle leads to what is wanted for its own sake, and to what nothing else leads to.
func (x *index) needsOfBundle() needs {
	n := needs{ref: bundleRef, on: map[string]bool{}}
	needed := map[string]bool{}
	for _, it := range x.Items {
		maps.Copy(needed, x.needsOf(it).on)
	}
	for _, it := range x.Items {
		if ref := it.Ref().String(); it.Root || !needed[ref] {
			n.on[ref] = true
		}
	}
	if sources := x.Record.Sources; sources != nil {
		for image, gap := range sources.Gaps {
			n.lack("image %s (%s)", image, reasonOf(gap))
		}
		for _, operator := range sources.Unrecorded {
			n.unknown = append(n.unknown, operator.Warning.Text)
		}
	}
	return n
}

func (x *index) needsOf(it Item) needs {
	n := needs{ref: it.Ref().String(), on: map[string]bool{}}
	x.addParts(&n, it)
	if it.Needs != nil {
		x.addRendered(&n, *it.Needs)
	}
	if it.Chart != nil {
		x.addCharts(&n, "dependency", it.Chart.Dependencies)
		x.addRendered(&n, it.Chart.Needs)
	}
	if it.Node.Archive != nil && it.Root && (it.Chart == nil || !it.Chart.Known()) {
		n.unknown = append(n.unknown, "the bundle does not say which images it needs")
	}
	return n
}

// addParts adds what the item's own bytes name: an index's children, and a Carvel bundle's images.
func (x *index) addParts(n *needs, it Item) {
	for _, e := range slices.Concat(it.Node.Children, it.Node.Edges) {
		switch {
		case e.Kind != graph.Child && e.Kind != graph.CarvelImage:
		case e.To != nil && x.listed[e.To.Ref]:
			n.on[e.To.String()] = true
		default:
			n.lack("%s", e)
		}
	}
	wanted := it.Node.Wanted()
	for _, blob := range it.Node.Blobs {
		if !it.Partial && !slices.Contains(wanted, blob) {
			n.lack("foreign layer %s", blob.Digest)
		}
	}
}

func (x *index) addRendered(n *needs, rendered store.Needs) {
	x.addCharts(n, "nested chart", rendered.Charts)
	for _, image := range rendered.Images {
		switch ref := x.refOf(image); {
		case image.Excuse == store.Unneeded:
		case image.Excuse == store.Skipped:
			n.lack("image %s (skipImages)", image.Image)
		case x.listed[ref]:
			n.on[ref.String()] = true
		default:
			n.lack("image %s (%s)", image.Image, reasonOf(image.Gap))
		}
	}
	if rendered.NoImages {
		n.lack("its images (images: none)")
	}
	for _, warning := range rendered.Warnings {
		if warning.Kind == problem.Unrecorded {
			n.unknown = append(n.unknown, warning.Text)
		}
	}
}

// refOf goes by the image's name where the record gives no digest, as for those of a plain file.
func (x *index) refOf(image store.NeededImage) store.Ref {
	repo, name, _ := image.Place() // what is no image's name is in no bundle
	return store.Ref{Repo: repo, Digest: cmp.Or(image.Digest, name.Digest, x.tagged[repo+":"+name.Tag])}
}

func (x *index) addCharts(n *needs, kind string, charts []store.Dependency) {
	for _, d := range charts {
		candidates := x.charts[d.Stored]
		i := slices.IndexFunc(candidates, func(it Item) bool {
			return it.Version == d.Version || slices.Contains(it.TagNames(), naming.Tag(d.Version))
		})
		if i < 0 {
			i = slices.IndexFunc(candidates, func(it Item) bool { return mirror.SameVersion(it.Version, d.Version) })
		}
		if i < 0 {
			n.lack("%s %s %s", kind, d.Name, d.Version)
		} else {
			n.on[candidates[i].Ref().String()] = true
		}
	}
}

// reasonOf leaves out the gap's text, in which an upstream may have said anything.
func reasonOf(gap *problem.Error) problem.Kind {
	if gap == nil {
		return problem.NotStored
	}
	return cmp.Or(gap.Kind, problem.Failed)
}
