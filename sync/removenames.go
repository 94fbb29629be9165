package sync

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// withoutSecrets drops the login and the query of each URL, since names are shown and stored.
func withoutSecrets(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		if file, err := naming.ParseFile(name); err == nil {
			names[i] = file.String()
		}
	}
	return names
}

// findNamed is findStored that also takes a plain file's URL, at its upstream or at Atoll, or its path there.
func findNamed(ctx context.Context, m *mirror.Mirror, name string) (refs []store.Ref, tag string, err error) {
	names := m.Config().Names()
	file, isFile := names.LocalFile(name)
	switch {
	case isFile:
	case strings.Contains(name, "://"):
		file, err = naming.ParseFile(name)
		if err != nil {
			return nil, "", problem.New(problem.Misuse, "%w", err)
		}
	case strings.HasPrefix(name, "/"):
		file, _ = names.FileAt(name) // the store has no file that is not valid
	default:
		ref, tag, err := findStored(ctx, m.Store(), name)
		return []store.Ref{ref}, tag, err
	}
	refs, err = contentsOf(ctx, m.Store(), file)
	if len(refs) == 0 && err == nil {
		return nil, "", problem.New(problem.Misuse, "the store has no file %s", name).Fix("write its URL as atoll status does")
	}
	return refs, "", err
}

// contentsOf returns the manifest of a file, and those of the contents that it has had before.
func contentsOf(ctx context.Context, s *store.Store, name naming.File) (refs []store.Ref, err error) {
	revisions, err := s.Manifests.Revisions(ctx, name.Stored())
	if err != nil {
		return nil, err
	}
	for _, d := range revisions {
		m, err := s.Manifests.Get(ctx, name.Stored(), d)
		if err != nil {
			return nil, err
		}
		if file, ok := m.File(); ok && file.Name.Key() == name.Key() {
			refs = append(refs, store.Ref{Repo: name.Stored(), Digest: d})
		}
	}
	return refs, nil
}

// findTargets returns the manifests that names stand for. A name in begun may be gone already, since a removal of it
// was interrupted.
func findTargets(ctx context.Context, m *mirror.Mirror, names, begun []string) (targets []store.Ref, err error) {
	tagsNamed := map[store.Ref][]string{}
	for _, name := range names {
		refs, tag, err := findNamed(ctx, m, name)
		if problem.KindOf(err) == problem.Misuse && slices.Contains(begun, name) {
			continue
		} else if err != nil {
			return nil, err
		}
		targets = append(targets, refs...)
		if tag != "" {
			tagsNamed[refs[0]] = append(tagsNamed[refs[0]], tag)
		}
	}
	for ref, tags := range tagsNamed {
		if err := checkOtherTags(ctx, m.Store(), ref, tags); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// findStored returns the manifest that a name stands for and, if it is an image's, the name's tag.
func findStored(ctx context.Context, s *store.Store, name string) (ref store.Ref, tag string, err error) {
	asked, pin, pinned := strings.Cut(name, "@")
	asked, tag, _ = strings.Cut(asked, ":")
	repos, err := s.Catalog.Repositories(ctx)
	if err == nil {
		ref.Repo, err = oneOf(repos, asked)
	}
	if err != nil {
		return ref, "", err
	}
	if ref.Repo == "" {
		return ref, "", problem.New(problem.Misuse, "the store has no %q", name).
			Fix("write it as atoll status does, with :VERSION or :TAG behind it")
	}
	contents, err := s.Contents(ctx, ref.Repo)
	if err != nil {
		return ref, "", err
	}
	ref.Digest = contents.Tags[tag]
	if chart := contents.Chart(naming.Version(tag)); chart != nil {
		ref.Digest = chart.Manifest
		// One manifest can be several versions, and they go together.
		if !slices.ContainsFunc(contents.Charts, func(other *store.Chart) bool { return other != chart && other.Manifest == chart.Manifest }) {
			tag = ""
		}
	}
	if pinned {
		ref.Digest = digest.Digest(pin)
		tag = ""
	}
	_, err = s.Manifests.Get(ctx, ref.Repo, ref.Digest)
	if errors.Is(err, store.ErrNotFound) {
		return ref, "", problem.New(problem.Misuse, "%q names no version or tag that %s has", name, ref.Repo).
			Fix("write one that atoll status lists behind a colon")
	}
	return ref, tag, err
}

// checkOtherTags refuses to take a tag that was not named, since a manifest goes with all of its tags.
func checkOtherTags(ctx context.Context, s *store.Store, ref store.Ref, named []string) error {
	contents, err := s.Contents(ctx, ref.Repo)
	if err != nil {
		return err
	}
	for _, tag := range contents.TagsOf(ref.Digest) {
		if !slices.Contains(named, tag) {
			return problem.New(problem.Misuse, "%s:%s is the same image as %[1]s:%[3]s, which would go with it", ref.Repo, named[0], tag).
				Fix("name both")
		}
	}
	return nil
}
