package registry

import (
	"net/http"
	"path"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/internal/museum"
)

// endpoint answers one method of one OCI route.
type endpoint func(w http.ResponseWriter, r *http.Request, at location, reference string) error

// routes is all that a handler answers. No request gets to an endpoint but through one of them.
type routes struct {
	all []*auth.Route

	oci                       map[ociKey]*auth.Route
	unknownRead, unknownWrite *auth.Route
	museum                    map[museum.Action]*auth.Route

	index, archive, file, write *auth.Route
}

type ociKey struct {
	method string
	kind   routeKind
}

var ociPaths = map[routeKind]string{
	routeBase:      "/v2/",
	routeCatalog:   "/v2/_catalog",
	routeTags:      "/v2/{name}/tags/list",
	routeReferrers: "/v2/{name}/referrers/{digest}",
	routeManifest:  "/v2/{name}/manifests/{reference}",
	routeBlob:      "/v2/{name}/blobs/{digest}",
	routeUploads:   "/v2/{name}/blobs/uploads/",
	routeUpload:    "/v2/{name}/blobs/uploads/{id}",
}

func (h *handler) addRoutes() {
	h.routes.oci = map[ociKey]*auth.Route{}
	h.addOCI(http.MethodGet, routeBase, auth.Ping, ping).Folder = pingedHost
	h.addOCI(http.MethodGet, routeCatalog, auth.Browse, h.oci.listRepositories)
	h.addOCI(http.MethodGet, routeTags, auth.Pull, h.oci.listTags)
	h.addOCI(http.MethodGet, routeReferrers, auth.Pull, h.oci.listReferrers)
	h.addOCI(http.MethodGet, routeManifest, auth.Pull, h.oci.getManifest)
	h.addOCI(http.MethodPut, routeManifest, auth.Push, h.oci.putManifest)
	h.addOCI(http.MethodDelete, routeManifest, auth.Push, h.oci.deleteManifest)
	h.addOCI(http.MethodGet, routeBlob, auth.Pull, h.oci.getBlob)
	h.addOCI(http.MethodDelete, routeBlob, auth.Push, h.oci.deleteBlob)
	h.addOCI(http.MethodPost, routeUploads, auth.Push, h.oci.startUpload)
	for _, method := range []string{http.MethodGet, http.MethodPatch, http.MethodPut, http.MethodDelete} {
		h.addOCI(method, routeUpload, auth.Push, h.oci.continueUpload)
	}
	unknown := h.serving(unknownOCI, writeOCIError)
	anyFolder := func(*http.Request) string { return "" }
	h.routes.unknownRead = h.add(auth.Route{Pattern: "GET /v2/{other}", Needs: auth.Browse, Handler: unknown})
	h.routes.unknownWrite = h.add(auth.Route{Pattern: "/v2/{other}", Needs: auth.Push, Folder: anyFolder, Handler: unknown})
	h.addMuseumRoutes()

	paths := h.serving(h.files.servePath, writeTextError)
	folder := func(r *http.Request) string { return h.locator.folderOf(r).repo }
	h.routes.index = h.add(auth.Route{Pattern: "GET /{folder}/index.yaml", Needs: auth.Pull, Folder: folder, Handler: paths})
	h.routes.archive = h.add(auth.Route{Pattern: "GET /{folder}/{chart}-{version}.tgz", Needs: auth.Pull, Repository: h.locator.archiveRepository, Handler: paths})
	h.routes.file = h.add(auth.Route{Pattern: "GET /{host}/{path}", Needs: auth.Pull, Repository: h.locator.fileRepository, Handler: paths})
	h.routes.write = h.add(auth.Route{Pattern: "/{other}", Needs: auth.Push, Folder: anyFolder, Handler: h.serving(refuseWrite, writeTextError)})
}

func (h *handler) add(route auth.Route) *auth.Route {
	h.routes.all = append(h.routes.all, &route)
	return &route
}

func (h *handler) addOCI(method string, kind routeKind, needs auth.Right, serve endpoint) *auth.Route {
	located := func(w http.ResponseWriter, r *http.Request) error { return h.oci.serveOCI(w, r, serve) }
	route := h.add(auth.Route{
		Pattern:    method + " " + ociPaths[kind],
		Needs:      needs,
		Repository: h.locator.ociRepository,
		Handler:    h.serving(located, writeOCIError),
	})
	h.routes.oci[ociKey{method, kind}] = route
	return route
}

// Routes is that of an [auth.Router].
func (h *handler) Routes() []*auth.Route { return slices.Clone(h.routes.all) }

// Route is that of an [auth.Router].
func (h *handler) Route(r *http.Request) *auth.Route {
	if naming.UnderV2(r.URL.Path) {
		return h.ociRoute(r)
	}
	if naming.UnderChartMuseum(r.URL.Path) {
		return h.routes.museum[museum.ParseRoute(r.Method, r.URL.Path).Action]
	}
	name := path.Base(r.URL.Path)
	switch _, _, archive := chartFile(name); {
	case !reads(r):
		return h.routes.write
	case name == indexFile:
		return h.routes.index
	case archive:
		return h.routes.archive
	default:
		return h.routes.file
	}
}

func (h *handler) ociRoute(r *http.Request) *auth.Route {
	asked, ok := parseRoute(r.URL.Path)
	key := ociKey{r.Method, asked.kind}
	if r.Method == http.MethodHead {
		key.method = http.MethodGet
	}
	if route := h.routes.oci[key]; ok && route != nil {
		return route
	}
	if reads(r) {
		return h.routes.unknownRead
	}
	return h.routes.unknownWrite
}

func refuseWrite(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Allow", "GET, HEAD")
	return refuse(http.StatusMethodNotAllowed, codeUnsupported,
		"a chart repository takes no %s; add charts with helm push CHART oci://ADDRESS/PATH, or POST them to /api/PATH/charts, with no context path in front", r.Method)
}
