package graph

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// Tops returns the top-level content of a repository, which is an unselected root for each tag,
// and for each other manifest that has a subject or is no part of another.
func Tops(ctx context.Context, s *store.Store, repo string) ([]*Root, error) {
	revisions, err := s.Manifests.Revisions(ctx, repo)
	if err != nil {
		return nil, err
	}
	return TopsAmong(ctx, s, repo, revisions)
}

// EachTop visits the [Tops] of one repository after another.
func EachTop(ctx context.Context, s *store.Store, visit func([]*Root) error) error {
	return EachTopBeside(ctx, s, nil, visit)
}

// EachTopBeside is [EachTop] for just the repositories that have a manifest of interest, which spares it
// the walk of all others. interests may be nil, and must be safe for concurrent use.
func EachTopBeside(ctx context.Context, s *store.Store, interests func(store.Ref) bool, visit func([]*Root) error) error {
	repos, err := s.Catalog.Repositories(ctx)
	if err != nil {
		return err
	}
	if interests != nil {
		repos, err = having(ctx, s, repos, interests)
		if err != nil {
			return err
		}
	}
	for _, repo := range repos {
		tops, err := Tops(ctx, s, repo)
		if err == nil {
			err = visit(tops)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", repo, err)
		}
	}
	return nil
}

// having returns those of repos that have a manifest which passes test. One that cannot be listed may have.
func having(ctx context.Context, s *store.Store, repos []string, test func(store.Ref) bool) ([]string, error) {
	found := parallel.Map(parallelChildren, repos, func(repo string) string {
		revisions, err := s.Manifests.Revisions(ctx, repo)
		passes := parallel.Map(parallelChildren, revisions, func(d digest.Digest) bool {
			return ctx.Err() == nil && test(store.Ref{Repo: repo, Digest: d})
		})
		if err == nil && !slices.Contains(passes, true) {
			return ""
		}
		return repo
	})
	return slices.DeleteFunc(found, func(repo string) bool { return repo == "" }), context.Cause(ctx)
}

// TopsAmong is [Tops] that looks only among revisions for those with no tag.
func TopsAmong(ctx context.Context, s *store.Store, repo string, revisions []digest.Digest) ([]*Root, error) {
	contents, err := s.Contents(ctx, repo)
	if err != nil {
		return nil, err
	}
	var all, tops []*Root
	for _, d := range revisions {
		all = append(all, &Root{Edge: Edge{Repo: repo, Digest: d}})
	}
	g, err := Walk(ctx, Stored(s), all, Only(Child, Variant))
	if err != nil {
		return nil, err
	}
	tagged := map[digest.Digest]bool{}
	for _, tag := range slices.Sorted(maps.Keys(contents.Tags)) {
		tagged[contents.Tags[tag]] = true
		tops = append(tops, &Root{Edge: Edge{Repo: repo, Tag: tag}, Unselected: true})
	}
	parents := g.Dependents()
	for _, root := range all {
		n := root.To
		// A plain file or a chart with a record, and with no tag, was replaced, or never finished.
		gone := errors.Is(n.Err, store.ErrNotFound) || n.Record.Chart != nil || n.File != nil
		if !tagged[n.Digest] && !gone && (n.Subject != "" || len(parents[n]) == 0) {
			tops = append(tops, &Root{Edge: Edge{Repo: repo, Digest: n.Digest}, Unselected: true})
		}
	}
	return tops, nil
}
