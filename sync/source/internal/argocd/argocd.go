package argocd

import (
	"path"
	"strings"

	"github.com/atoll/atoll/sync/source/internal/argocd/appset"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// Group is the API group of its types.
const Group = "argoproj.io"

var applicationType = site.Type{Group: Group, Kind: "Application"}

// Readers has a reader for each of Argo CD's types.
var Readers = map[site.Type]site.Reader{
	applicationType: readApplication,
	appset.Type:     appset.Read,
}

// Paths returns the paths and directory globs, from a repository's root, that an Application or an ApplicationSet points at.
func Paths(o *site.Object) (paths []string) {
	for _, l := range gitLocations(o) {
		if o.Type() == appset.Type {
			paths = append(paths, appset.Globs(o, l.Path)...)
		} else {
			paths = append(paths, l.Path)
		}
	}
	for i, name := range paths {
		paths[i] = path.Clean(strings.TrimLeft(name, "/"))
	}
	return paths
}

// Repository returns the URL of the repository that all of an object's [Paths] lie in, or "" if that is not plain.
func Repository(o *site.Object) (url string) {
	for _, l := range gitLocations(o) {
		if url != "" && l.RepoURL != url || strings.ContainsAny(l.RepoURL, "{$") {
			return ""
		}
		url = l.RepoURL
	}
	return url
}

func gitLocations(o *site.Object) (locations []location) {
	var spec applicationSpec
	// Its reader reports what cannot be decoded.
	switch o.Type() {
	case applicationType:
		_ = site.Decode(o.Get("spec"), &spec)
	case appset.Type:
		_ = site.Decode(o.Get("spec", "template", "spec"), &spec)
	}
	for _, fields := range spec.sources() {
		name, _ := fields["path"].(string)
		url, _ := fields["repoURL"].(string)
		if name != "" && site.Text(fields["chart"]) == "" && !strings.HasPrefix(url, ociScheme) {
			locations = append(locations, location{RepoURL: url, Path: name})
		}
	}
	return locations
}
