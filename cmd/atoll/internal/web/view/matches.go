package view

import (
	"cmp"
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

const (
	shownMatches = 5

	// maxSearchedManifests bounds those that are read to find a layer or an image's ID, of which the store has no list.
	maxSearchedManifests = 30_000

	parallelRepositories = 8
)

// Match is an image that a search names exactly.
type Match struct {
	Tag
	// Part says what has the digest, if the image itself does not: a platform, "manifest", "config" or "layer".
	Part     string            `json:"part,omitempty"`
	NeededBy Some[sync.Reason] `json:"neededBy"`

	// manifest is the one that was found, which may be wanted for its own sake too.
	manifest digest.Digest
}

// findDigests returns the images of each repository that have one of a search's digests, or a part that does.
// It looks at layers and configs only if no manifest has one, and then only in the repositories that the search names, if any.
func (v *Views) findDigests(ctx context.Context, repos []store.Repository, search pasted, named map[string][]reference) (map[string][]Match, error) {
	if len(search.digests) == 0 {
		return nil, nil
	}
	type listed struct {
		store.Repository
		revisions []digest.Digest
		err       error
	}
	all := parallel.Map(parallelRepositories, repos, func(repo store.Repository) listed {
		revisions, err := v.store.Manifests.Revisions(ctx, repo.Name)
		return listed{repo, revisions, err}
	})
	searched := filter(all, func(repo listed) bool {
		return repo.err != nil || slices.ContainsFunc(repo.revisions, search.hasDigest)
	})
	if len(searched) == 0 {
		budget := maxSearchedManifests
		searched = filter(all, func(repo listed) bool {
			budget -= len(repo.revisions)
			return named[repo.Name] != nil || len(named) == 0 && budget >= 0
		})
	}
	found := map[string][]Match{}
	for _, repo := range searched {
		matches, err := v.imagesWith(ctx, repo.Repository, search.hasDigest)
		if err := cmp.Or(repo.err, err); err != nil {
			return nil, err
		}
		found[repo.Name] = matches
	}
	return found, nil
}

// imagesWith returns the images of a repository that have a digest which passes a test, or a part that does.
func (v *Views) imagesWith(ctx context.Context, repo store.Repository, wanted func(digest.Digest) bool) (matches []Match, err error) {
	tops, err := graph.Tops(ctx, v.store, repo.Name)
	if err != nil {
		return nil, err
	}
	if _, err := graph.Walk(ctx, graph.Stored(v.store), tops, graph.Only(graph.Child)); err != nil {
		return nil, err
	}
	for _, top := range tops {
		if top.To == nil || top.To.Archive != nil || top.To.File != nil {
			continue
		}
		if match, found := matchIn(top.To, wanted); found {
			match.Tag = Tag{Tag: top.Tag, Digest: top.To.Digest}
			matches = append(matches, match)
		}
	}
	return matches, nil
}

func matchIn(image *graph.Node, wanted func(digest.Digest) bool) (_ Match, found bool) {
	if wanted(image.Digest) {
		return Match{}, true
	}
	for _, part := range image.Parts() {
		if wanted(part.Digest) {
			return Match{Part: cmp.Or(part.PlatformName(), "manifest"), manifest: part.Digest}, true
		}
		switch i := slices.IndexFunc(part.Blobs, func(blob *graph.Blob) bool { return wanted(blob.Digest) }); {
		case i == 0:
			return Match{Part: "config"}, true
		case i > 0:
			return Match{Part: "layer"}, true
		}
	}
	return Match{}, false
}

// findTags returns the images that references name by a tag alone, and else what the first of them asks for in vain.
// A runtime that is given a digest never asks for the tag beside it.
func findTags(repo store.Repository, references []reference) (matches []Match, lacks string) {
	for _, ref := range references {
		match := Match{Tag: Tag{Tag: ref.tag, Digest: repo.Tags[ref.tag]}}
		switch {
		case ref.digest != "" || match.Digest == "":
			lacks = cmp.Or(lacks, ref.digest, ref.tag)
		case !slices.ContainsFunc(matches, func(other Match) bool { return other.Tag == match.Tag }):
			matches = append(matches, match)
		}
	}
	return matches, lacks
}

// explain returns the first matches, with who needs each.
func (v *Views) explain(ctx context.Context, repo string, matches []Match) ([]Match, error) {
	matches = first(matches, shownMatches)
	for i, match := range matches {
		manifests := []digest.Digest{match.Digest}
		if match.manifest != "" {
			manifests = append(manifests, match.manifest)
		}
		reasons, err := v.reasons(ctx, repo, manifests...)
		if err != nil {
			return nil, err
		}
		matches[i].NeededBy = v.shown(ctx, reasons)
	}
	return matches, nil
}
