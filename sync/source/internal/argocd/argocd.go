// Package argocd reads Applications and ApplicationSets as Argo CD's repo server and controllers do.
package argocd

import "github.com/atoll/atoll/sync/source/internal/site"

// Readers has a reader for each of Argo CD's types.
var Readers = map[site.Type]site.Reader{}

// Paths returns the paths and directory globs, from a repository's root, that an Application or an ApplicationSet points at.
func Paths(*site.Object) []string {
	return nil
}
