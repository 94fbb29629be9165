package maintain

import (
	"cmp"
	"slices"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// possibleNeeds returns what n keeps beyond its edges, and does not take along.
func (k *keepRun) possibleNeeds(n *graph.Node) []*graph.Node {
	return slices.Concat(k.possibleImages(n), k.underOpenTags(n), k.signedIndexes(n))
}

// possibleImages returns the images that a chart names and its values do not turn on, and those that
// a chart, a file or a Carvel bundle may mean by a host that is not among Atoll's addresses.
func (k *keepRun) possibleImages(n *graph.Node) (images []*graph.Node) {
	for _, e := range n.Edges {
		if e.Kind != graph.Image && e.Kind != graph.CarvelImage {
			continue
		}
		if e.To != nil && k.served[e.To.Ref] {
			if e.Excused() {
				images = append(images, e.To)
			}
			continue
		}
		_, ref, err := e.Image.Place()
		if repo := k.Repos[ref.Path]; err == nil && repo != nil {
			local := store.Ref{Repo: ref.Path, Digest: cmp.Or(ref.Digest, repo.Tags[ref.Tag])}
			if k.served[local] {
				images = append(images, k.graph.Node(local))
			}
		}
	}
	return images
}

// signedIndexes returns those without whose signature n would be withheld, if n is more than a part of them.
func (k *keepRun) signedIndexes(n *graph.Node) (indexes []*graph.Node) {
	if !k.protected[n] && !k.wanted[n] && !n.HasOwnTag() && !slices.ContainsFunc(k.dependents[n], isNeed) {
		return nil
	}
	for _, signer := range n.Signers {
		if index := (store.Ref{Repo: n.Repo, Digest: signer.Signed}); k.served[index] {
			indexes = append(indexes, k.graph.Node(index))
		}
	}
	return indexes
}

// underOpenTags returns all the images of each repository whose tag a chart leaves to its user.
func (k *keepRun) underOpenTags(chart *graph.Node) (images []*graph.Node) {
	for _, name := range k.anyTagOf[chart] {
		repo := k.Repos[name]
		if repo == nil {
			continue
		}
		for _, d := range repo.Manifests {
			if ref := (store.Ref{Repo: name, Digest: d}); k.served[ref] {
				images = append(images, k.graph.Node(ref))
			}
		}
	}
	return images
}

func (k *keepRun) warnOfOpenTags() {
	hasExpired := func(n *graph.Node) bool { return k.expired[n] != verdict{} }
	charts := slices.DeleteFunc(slices.Clone(k.nodes), func(n *graph.Node) bool {
		return !k.kept[n] || !slices.ContainsFunc(k.underOpenTags(n), hasExpired)
	})
	if len(charts) > 0 {
		k.warn("gc.keep took no version of an image whose tag is a required value of %s; give that value a default, such as the chart's appVersion", listOf(charts))
	}
}

// unknownAmong returns those of the marked nodes that may need any image.
func (k *keepRun) unknownAmong(marked map[*graph.Node]bool) (unknown []*graph.Node) {
	for n := range k.unknown {
		if marked[n] {
			unknown = append(unknown, n)
		}
	}
	slices.SortFunc(unknown, func(a, b *graph.Node) int { return a.Compare(b.Ref) })
	return unknown
}

func (k *keepRun) warnOfUnknown(unknown []*graph.Node) {
	k.warn("gc.keep took no image, nor a chart that would take one along, since it is not known which are needed by %s; "+
		"mend what atoll verify or atoll check reports, or take that away with atoll remove", listOf(unknown))
}
