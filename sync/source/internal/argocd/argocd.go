// Package argocd reads Applications and ApplicationSets as Argo CD's repo server and controllers do.
package argocd

import (
	"path"
	"strings"

	"github.com/atoll/atoll/sync/source/internal/argocd/appset"
	"github.com/atoll/atoll/sync/source/internal/site"
)

const group = "argoproj.io"

var applicationType = site.Type{Group: group, Kind: "Application"}

// Readers has a reader for each of Argo CD's types.
var Readers = map[site.Type]site.Reader{
	applicationType: readApplication,
	appset.Type:     appset.Read,
}

// Paths returns the paths and directory globs, from a repository's root, that an Application or an ApplicationSet points at.
func Paths(o *site.Object) (paths []string) {
	switch o.Type() {
	case applicationType:
		paths = pathsIn(o.Get("spec"))
	case appset.Type:
		for _, template := range pathsIn(o.Get("spec", "template", "spec")) {
			paths = append(paths, appset.Globs(o, template)...)
		}
	}
	for i, name := range paths {
		paths[i] = path.Clean(strings.TrimLeft(name, "/"))
	}
	return paths
}

func pathsIn(fields any) (paths []string) {
	var spec applicationSpec
	_ = site.Decode(fields, &spec) // its reader reports that
	for _, fields := range spec.sources() {
		name, _ := fields["path"].(string)
		url, _ := fields["repoURL"].(string)
		if name != "" && site.Text(fields["chart"]) == "" && !strings.HasPrefix(url, ociScheme) {
			paths = append(paths, name)
		}
	}
	return paths
}
