package store

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

// connect says of each node what it owns (children, referrers, rewritten copies) and
// what it needs (a chart's dependencies and images).
func (s *Store) connect(ctx context.Context, sv *survey) error {
	for _, n := range sv.sorted() {
		for _, part := range slices.Concat(n.children, n.record.copies()) {
			n.owns = sv.appendNode(n.owns, n.repo, part)
		}
		for _, subject := range n.subjects() {
			if owner := sv.nodes[digestKey{n.repo, subject}]; owner != nil {
				owner.owns = append(owner.owns, n)
			}
		}
		if n.record.Chart == nil {
			continue
		}
		for _, dependency := range n.record.Chart.Dependencies {
			contents, err := s.Contents(ctx, dependency.Stored)
			if err != nil {
				return err
			}
			if chart := contents.newestWithin(dependency.Version); chart != nil {
				n.needs = sv.appendNode(n.needs, chart.Repo, chart.Manifest)
			}
		}
		for _, image := range n.record.Chart.Images {
			n.needs = sv.appendImage(n.needs, image)
		}
	}
	return nil
}

func (n *node) subjects() []digest.Digest {
	subjects := []digest.Digest{n.subject}
	for _, tag := range n.tags {
		if subject := naming.SubjectOf(tag); subject != "" {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}

// appendImage adds the manifest that was stored for an image, and any that its tag has moved to.
func (sv *survey) appendImage(nodes []*node, image NeededImage) []*node {
	ref, err := naming.ParseImage(image.Image)
	if err != nil {
		return nodes
	}
	repo := ref.Name()
	if sv.repos[repo] == nil && sv.nodes[digestKey{ref.Path, image.Digest}] != nil {
		repo = ref.Path // it was pushed, and is named by the address of this Atoll or of the exporter
	}
	if sv.repos[repo] == nil {
		return nodes
	}
	return sv.appendNode(sv.appendNode(nodes, repo, image.Digest), repo, sv.repos[repo].tags[ref.Tag])
}

func (sv *survey) appendNode(nodes []*node, repo string, d digest.Digest) []*node {
	if n := sv.nodes[digestKey{repo, d}]; n != nil {
		return append(nodes, n)
	}
	return nodes
}

// sorted returns the nodes in an order that does not change from run to run.
func (sv *survey) sorted() []*node {
	return slices.SortedFunc(maps.Values(sv.nodes), func(a, b *node) int {
		return cmp.Or(cmp.Compare(a.repo, b.repo), cmp.Compare(a.digest, b.digest))
	})
}

// reach returns the nodes that n leads to and seen lacks, n among them, and adds them to
// seen. Each comes before all that it owns or needs.
func (n *node) reach(seen map[*node]bool) []*node {
	var found []*node
	var visit func(*node)
	visit = func(n *node) {
		if !seen[n] {
			seen[n] = true
			for _, next := range slices.Concat(n.owns, n.needs) {
				visit(next)
			}
			found = append(found, n)
		}
	}
	visit(n)
	slices.Reverse(found)
	return found
}

// hasOwnTag reports whether n has a tag that does more than tie it to its subject.
func (n *node) hasOwnTag() bool {
	return slices.ContainsFunc(n.tags, func(tag string) bool { return !naming.AttachmentTag(tag) })
}

// names returns what people call n: each of its tags, or else its digest.
func (n *node) names() []string {
	var names []string
	for _, tag := range n.tags {
		names = append(names, n.repo+":"+tag)
	}
	if len(names) == 0 {
		return []string{n.repo + "@" + n.digest.String()}
	}
	slices.Sort(names)
	return names
}
