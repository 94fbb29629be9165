package registry

import (
	"net/http"
	"strings"
)

type routeKind int

const (
	routeBase routeKind = iota
	routeCatalog
	routeTags
	routeReferrers
	routeManifest
	routeBlob
	routeUploads
	routeUpload
)

// route is a path of the OCI distribution API, taken apart but not yet validated.
type route struct {
	kind      routeKind
	name      string
	reference string // a tag, a digest or an upload's ID
}

// writes also holds for a question about an upload, which only its writer can answer.
func (route route) writes(r *http.Request) bool { return !reads(r) || route.kind == routeUpload }

// parseRoute reads a path from its end, since a name may hold any segment.
func parseRoute(path string) (route, bool) {
	rest := strings.TrimPrefix(strings.TrimPrefix(path, "/v2"), "/")
	switch rest {
	case "":
		return route{kind: routeBase}, true
	case "_catalog":
		return route{kind: routeCatalog}, true
	}
	if name, ok := strings.CutSuffix(rest, "/tags/list"); ok {
		return route{kind: routeTags, name: name}, name != ""
	}
	if name, ok := strings.CutSuffix(strings.TrimSuffix(rest, "/"), "/blobs/uploads"); ok {
		return route{kind: routeUploads, name: name}, name != ""
	}
	slash := strings.LastIndexByte(rest, '/')
	front := rest[:slash+1]
	reference := rest[slash+1:]
	for _, r := range [...]struct {
		kind   routeKind
		suffix string
	}{
		{routeManifest, "/manifests/"},
		{routeBlob, "/blobs/"},
		{routeUpload, "/blobs/uploads/"},
		{routeReferrers, "/referrers/"},
	} {
		if name, ok := strings.CutSuffix(front, r.suffix); ok {
			return route{kind: r.kind, name: name, reference: reference}, name != "" && reference != ""
		}
	}
	return route{}, false
}
