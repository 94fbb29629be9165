// Package kustomize builds kustomizations.
package kustomize

import (
	"errors"
	"path"

	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Build returns the objects that a folder's kustomization lists, or with none those in all its files.
// So far it transforms nothing.
func Build(s *site.Scope, dir tree.Path, overlay Overlay) ([]*site.Object, error) {
	s, err := s.Enter("kustomize " + dir.String())
	if s == nil {
		return nil, err
	}
	dir.Use()
	if dir.IsFile() {
		return site.ReadFile(dir)
	}
	names := peek(dir).Resources
	if !Has(dir) {
		names, err = manifests(dir)
	}
	var objects []*site.Object
	for _, name := range names {
		found, failure := Build(s, dir.Join(name), overlay)
		objects = append(objects, found...)
		err = errors.Join(err, failure)
	}
	return objects, err
}

func manifests(dir tree.Path) (names []string, err error) {
	entries, err := dir.List()
	for _, entry := range entries {
		if extension := path.Ext(entry.Name()); entry.IsDir() || extension == ".yaml" || extension == ".yml" {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
