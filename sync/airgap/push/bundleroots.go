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

// outline is what a manifest refers to. It is zero for one that cannot be read.
type outline struct {
	subject         digest.Digest
	children, blobs []digest.Digest
	image           bool
}

func (s *bundleSource) outline(ctx context.Context, listed *bundle.Manifest) (o outline) {
	_, has := s.file.Size(listed.Digest)
	otherPlatform := listed.Partial && len(listed.Tags) == 0 && !listed.Root
	if otherPlatform && !has || slices.ContainsFunc(listed.TagNames(), naming.FileTag) {
		return o // the registry would be asked in vain
	}
	m, err := s.manifest(ctx, listed.Ref())
	if err != nil {
		return o // the walk reports the error
	}
	o.image = !m.IsChart()
	if m.Subject != nil {
		o.subject = m.Subject.Digest
	}
	for _, child := range m.Children {
		o.children = append(o.children, child.Digest)
	}
	for _, blob := range m.Blobs() {
		o.blobs = append(o.blobs, blob.Digest)
	}
	return o
}

// roots is [graph.Tops] for the bundle. It also notes what refers to what.
func (s *bundleSource) roots(ctx context.Context, force bool) (roots []*graph.Root) {
	outlines := parallel.Map(parallelManifests, s.all, func(listed *bundle.Manifest) outline { return s.outline(ctx, listed) })
	children := map[store.Ref]bool{}
	unsent := map[*bundle.Manifest]bool{}
	for i, listed := range s.all {
		if outlines[i].children == nil && isReferrerList(listed) {
			unsent[listed] = true
			continue
		}
		s.noteReferrer(listed, outlines[i].subject)
		s.noteBlobs(listed.Repo, outlines[i])
		for _, child := range outlines[i].children {
			children[store.Ref{Repo: listed.Repo, Digest: child}] = true
		}
	}
	for _, listed := range s.all {
		if !unsent[listed] && (len(listed.Tags) > 0 || listed.Root || !listed.Partial && !children[listed.Ref()]) {
			roots = append(roots, s.rootsOf(listed, force)...)
		}
	}
	return roots
}

// isReferrerList reports whether a manifest is an upstream's list of referrers, by its tags alone. A push sends no
// such list, so a delta that leaves one out lacks nothing.
func isReferrerList(listed *bundle.Manifest) bool {
	return len(listed.Tags) > 0 && !slices.ContainsFunc(listed.TagNames(), func(tag string) bool { return !naming.IsReferrersTag(tag) })
}

func (s *bundleSource) noteBlobs(repo string, o outline) {
	for _, blob := range o.blobs {
		s.users[blob] = append(s.users[blob], repo)
	}
	if o.image && len(s.repos) < maxPlaces && !slices.Contains(s.repos, repo) {
		s.repos = append(s.repos, repo)
	}
}

// noteReferrer takes a manifest for an attachment of its subject, if it has one, and of what its tags name.
func (s *bundleSource) noteReferrer(listed *bundle.Manifest, subject digest.Digest) {
	subjects := []digest.Digest{subject}
	for _, tag := range listed.Tags {
		subjects = append(subjects, naming.SubjectOf(tag.Name))
	}
	for _, d := range subjects {
		ref := store.Ref{Repo: listed.Repo, Digest: d}
		if d != "" && !slices.Contains(s.referrers[ref], listed) {
			s.referrers[ref] = append(s.referrers[ref], listed)
		}
	}
}

// rootsOf returns a root for each of a manifest's tags, or else one for its digest.
func (s *bundleSource) rootsOf(listed *bundle.Manifest, force bool) (roots []*graph.Root) {
	found := &graph.Found{Repository: bundleRepository{s, listed.Repo}, Digest: listed.Digest}
	rule := store.IfLater
	if force {
		rule = store.Always
	}
	for _, tag := range listed.Tags {
		found.Tags = append(found.Tags, store.Tag{Name: tag.Name, Rule: rule, History: &tag.History})
	}
	tags := listed.TagNames()
	if len(tags) == 0 {
		tags = []string{""}
	}
	for _, tag := range tags {
		roots = append(roots, &graph.Root{
			Edge:       graph.Edge{Repo: listed.Repo, Tag: tag, Digest: listed.Digest},
			Found:      found,
			Recorded:   true,
			Unselected: true,
		})
	}
	return roots
}
