package push

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

const parallelManifests = 16

// roots is [graph.Tops] for the bundle. It also notes what refers to what.
func (s *bundleSource) roots(ctx context.Context, force bool) (roots []*graph.Root) {
	read := parallel.Map(parallelManifests, s.all, func(listed *bundle.Manifest) *store.Manifest {
		if listed.Partial && len(listed.Tags) == 0 && !listed.Root || slices.ContainsFunc(tagsOf(listed), naming.FileTag) {
			return nil // the registry would be asked in vain
		}
		m, _ := s.manifest(ctx, refOf(listed)) // the walk meets any error
		return m
	})
	children := map[store.Ref]bool{}
	for i, listed := range s.all {
		s.noteReferrer(listed, read[i])
		if read[i] == nil {
			continue
		}
		s.noteBlobs(listed.Repo, read[i])
		for _, child := range read[i].Children {
			children[store.Ref{Repo: listed.Repo, Digest: child.Digest}] = true
		}
	}
	for _, listed := range s.all {
		if len(listed.Tags) > 0 || listed.Root || !listed.Partial && !children[refOf(listed)] {
			roots = append(roots, s.rootsOf(listed, force)...)
		}
	}
	return roots
}

func (s *bundleSource) noteBlobs(repo string, m *store.Manifest) {
	for _, blob := range m.Blobs() {
		s.users[blob.Digest] = append(s.users[blob.Digest], repo)
	}
	if !m.IsChart() && !slices.Contains(s.repos, repo) {
		s.repos = append(s.repos, repo)
	}
}

// noteReferrer takes a manifest, which may be nil, for an attachment of its subject and of what its tags name.
func (s *bundleSource) noteReferrer(listed *bundle.Manifest, m *store.Manifest) {
	var subjects []digest.Digest
	if m != nil && m.Subject != nil {
		subjects = append(subjects, m.Subject.Digest)
	}
	for _, tag := range listed.Tags {
		subjects = append(subjects, naming.SubjectOf(tag.Name))
	}
	for _, d := range subjects {
		subject := store.Ref{Repo: listed.Repo, Digest: d}
		if d != "" && !slices.Contains(s.referrers[subject], listed) {
			s.referrers[subject] = append(s.referrers[subject], listed)
		}
	}
}

// rootsOf returns one for each of a manifest's tags, or else one for its digest.
func (s *bundleSource) rootsOf(listed *bundle.Manifest, force bool) (roots []*graph.Root) {
	found := &graph.Found{Repository: bundleRepository{s, listed.Repo}, Digest: listed.Digest}
	rule := store.IfLater
	if force {
		rule = store.Always
	}
	for _, tag := range listed.Tags {
		found.Tags = append(found.Tags, store.Tag{Name: tag.Name, Rule: rule, History: &tag.History})
	}
	tags := tagsOf(listed)
	if len(tags) == 0 {
		tags = []string{""}
	}
	for _, tag := range tags {
		roots = append(roots, &graph.Root{Edge: graph.Edge{Repo: listed.Repo, Tag: tag, Digest: listed.Digest}, Found: found, Recorded: true, Unselected: true})
	}
	return roots
}
