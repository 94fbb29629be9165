package sync

import (
	"context"
	"slices"
	"strings"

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
