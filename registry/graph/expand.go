package graph

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// addEdge adds an edge from a node that s has come to.
func (g *Graph) addEdge(s step, from *Node, e *Edge) step {
	e.From = from
	e.root = s.edge.root
	if e.Kind == s.edge.Kind {
		e.depth = s.edge.depth + 1
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if e.Kind == Image {
		from.Edges = append(from.Edges, e)
	} else {
		from.Edges = slices.Insert(from.Edges, from.firstImage, e)
		from.firstImage++
	}
	return step{edge: e, budget: s.budget}
}

func (g *Graph) dependencies(s step) (next []step) {
	n := s.edge.To
	if n.Record.Chart == nil || !g.expands(n, Dependency) || s.edge.Kind == Variant { // a variant's are its original's
		return nil
	}
	for _, d := range n.Record.Chart.Dependencies {
		e := &Edge{Kind: Dependency, Repo: d.Stored, Version: cmp.Or(d.Version, "*"), Dependency: &d, need: required}
		if s.budget.dependencies.Add(1) > maxDependencies {
			e.Err = fmt.Errorf("the chart has more dependencies than the limit of %d", maxDependencies)
			g.addEdge(s, n, e) // all who come to n must meet it
			break
		}
		next = append(next, g.addEdge(s, n, e))
	}
	return next
}

func (g *Graph) variants(s step) (next []step) {
	n := s.edge.To
	if n.Record.Chart == nil || !g.expands(n, Variant) {
		return nil
	}
	for _, target := range slices.Sorted(maps.Keys(n.Record.Chart.Variants)) {
		if d := n.Record.Chart.Variants[target]; d != n.Digest {
			variant := g.addEdge(s, n, &Edge{Kind: Variant, Repo: n.Repo, Digest: d, Target: target, need: required})
			variant.found = &Found{Repository: n.Source, Digest: d}
			next = append(next, variant)
		}
	}
	return next
}

// images leads from a root's chart to its images.
func (g *Graph) images(s step) (next []step) {
	root := s.edge.root
	if s.edge.Kind != "" || !g.filter.follows(Image) {
		return nil
	}
	if root.Recorded {
		more := root.Needs.Images
		root.Needs = root.To.Record.Needs()
		root.Needs.Images = slices.Concat(root.Needs.Images, more)
	}
	for _, image := range root.Needs.Images {
		e := imageEdge(image, root.Pinned)
		root.Images = append(root.Images, e)
		edges := []*Edge{e}
		if e.Digest == "" && image.Digest != "" { // what its tag pointed at then may still run
			edges = append(edges, &Edge{Kind: Image, Repo: e.Repo, Digest: image.Digest, Image: e.Image})
		}
		for _, e := range edges {
			toImage := g.addEdge(s, root.To, e)
			toImage.budget = &budget{}
			if !e.Excused() || g.filter.Excused {
				next = append(next, toImage)
			}
		}
	}
	return next
}

// nestedCharts leads from a root's chart to those that it installs. Each is a root too, with images of its own.
func (g *Graph) nestedCharts(s step) (next []step) {
	root := s.edge.root
	if s.edge.Kind != "" || !g.filter.follows(NestedChart) {
		return nil
	}
	charts := root.Needs.Charts
	if root.Recorded {
		charts = root.To.Record.Needs().Charts
	}
	for _, chart := range charts {
		toChart := g.addEdge(s, root.To, &Edge{Kind: NestedChart, Repo: chart.Stored, Version: chart.Version, Dependency: &chart, need: required})
		toChart.budget = &budget{}
		next = append(next, toChart)
	}
	return next
}

func imageEdge(image store.NeededImage, pinned bool) *Edge {
	repo, ref, err := image.Place()
	e := &Edge{Kind: Image, Repo: repo, Tag: ref.Tag, Digest: ref.Digest, Image: &image, Err: err}
	switch {
	case image.Excuse != "":
	case image.Essential():
		e.need = required
	default:
		e.need = optional
	}
	if pinned {
		e.Pin = image.Digest
	}
	if pinned && image.Digest == "" && image.Gap != nil {
		e.Err = image.Gap
	}
	return e
}

// referrers leads to what refers to an image, or to one of its wanted platforms.
func (g *Graph) referrers(ctx context.Context, s step) []step {
	e := s.edge
	if e.Kind == Variant || e.Kind == Referrer && e.depth+1 == referrerDepth {
		return nil
	}
	if e.Kind == CarvelImage && (e.beside() || g.filter.NeedsSignature == nil || !g.filter.NeedsSignature(e.Repo)) {
		return nil
	}
	var subjects []*Node
	for _, part := range g.wantedParts(e.To) {
		// Docker 29 looks for an image's signatures among the referrers of its attestation.
		signed := part.Node == e.To || part.ForPlatform() || part.Index || part.Attests() != ""
		if e.Kind == Referrer {
			signed = !part.Index || part.Subject != "" // the index under a fallback tag is only a list
		}
		if signed && g.expands(part.Node, Referrer) {
			subjects = append(subjects, part.Node)
		}
	}
	return slices.Concat(parallel.Map(parallelChildren, subjects, func(subject *Node) (next []step) {
		referrers, err := subject.Source.Referrers(ctx, subject.Digest)
		if err != nil {
			g.addEdge(s, subject, &Edge{Kind: Referrer, Repo: subject.Repo, Err: err, need: required})
		}
		for _, found := range referrers {
			referrer := g.addEdge(s, subject, &Edge{Kind: Referrer, Repo: subject.Repo, Digest: found.Digest, need: required})
			found.Repository = subject.Source
			referrer.found = &found
			next = append(next, referrer)
		}
		return next
	})...)
}
