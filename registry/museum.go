package registry

import (
	"encoding/json"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/internal/museum"
	"github.com/atoll/atoll/registry/parallel"
)

// museumAPI answers ChartMuseum's API, which is another way to the charts that the OCI API and the indexes serve.
//
// It differs from ChartMuseum where Atoll's model does. A path may have any depth, and there is no
// context path. Capitals make no other chart, and v1.0.0 conflicts with 1.0.0. A .prov file is a
// layer of its chart's manifest, so it cannot come first, and one that comes later changes that digest.
//
// An entry's created is when Atoll stored the version, and an offset with no limit gives all the rest. Errors have
// other words than ChartMuseum's, but for those that scripts compare.
type museumAPI struct {
	*server
	// writing has the writes to one repository follow one another.
	writing *parallel.Limit[string]
	listing *semaphore.Weighted
}

func newMuseumAPI(shared *server) *museumAPI {
	return &museumAPI{server: shared, writing: parallel.NewLimit[string](1), listing: semaphore.NewWeighted(parallelLists)}
}

// museumRequest is a request's route, and where in the store that leads.
type museumRequest struct {
	museum.Route
	folder location
}

// repo returns the repository of the chart that the path names. It need not be a valid name.
func (m museumRequest) repo() string { return m.folder.repo + "/" + naming.Segment(m.Name) }

type museumEndpoint func(http.ResponseWriter, *http.Request, museumRequest) error

// Scripts compare these messages, so they are ChartMuseum's, with no remedy.
var (
	errNoMuseumRoute = refuse(http.StatusNotFound, codeUnsupported, "not found")
	errNoChart       = refuse(http.StatusNotFound, codeNameUnknown, "chart not found")
	errFileExists    = refuse(http.StatusConflict, codeDenied, "file already exists")
	errChartExists   = refuse(http.StatusConflict, codeDenied, "chart already exists")
)

func (h *handler) addMuseumRoutes() {
	h.routes.museum = map[museum.Action]*auth.Route{}
	add := func(action museum.Action, route auth.Route, serve museumEndpoint) {
		located := func(w http.ResponseWriter, r *http.Request) error { return h.museum.serveMuseum(w, r, serve) }
		route.Handler = h.serving(located, writeMuseumError)
		h.routes.museum[action] = h.add(route)
	}
	folder := func(r *http.Request) string { return h.museum.museumRequest(r).folder.repo }
	chart := func(r *http.Request) string { return h.museum.museumRequest(r).repo() }
	const charts, version = "/api/{folder}/charts", "/api/{folder}/charts/{chart}/{version}"
	add(museum.List, auth.Route{Pattern: "GET " + charts, Needs: auth.Pull, Folder: folder}, h.museum.listCharts)
	add(museum.GetChart, auth.Route{Pattern: "GET " + charts + "/{chart}", Needs: auth.Pull, Repository: chart}, h.museum.listVersions)
	add(museum.GetVersion, auth.Route{Pattern: "GET " + version, Needs: auth.Pull, Repository: chart}, h.museum.getVersion)
	add(museum.GetTemplates, auth.Route{Pattern: "GET " + version + "/templates", Needs: auth.Pull, Repository: chart}, h.museum.getTemplates)
	add(museum.GetValues, auth.Route{Pattern: "GET " + version + "/values", Needs: auth.Pull, Repository: chart}, h.museum.getValues)
	add(museum.Upload, auth.Route{Pattern: "POST " + charts, Needs: auth.Push, Folder: folder}, h.museum.uploadChart)
	add(museum.UploadProvenance, auth.Route{Pattern: "POST /api/{folder}/prov", Needs: auth.Push, Folder: folder}, h.museum.uploadProvenance)
	add(museum.Delete, auth.Route{Pattern: "DELETE " + version, Needs: auth.Push, Repository: chart}, h.museum.deleteVersion)

	unknown := func(http.ResponseWriter, *http.Request) error { return errNoMuseumRoute }
	h.routes.museum[museum.Unknown] = h.add(auth.Route{Pattern: "/api/{other}", Needs: auth.Browse, Handler: h.serving(unknown, writeMuseumError)})
}

func (h *museumAPI) museumRequest(r *http.Request) museumRequest {
	route := museum.ParseRoute(r.Method, r.URL.Path)
	if route.Path == "" {
		return museumRequest{route, h.locator.folderAt(r, naming.PlainCharts)}
	}
	return museumRequest{route, h.locator.folderAt(r, route.Path)}
}

// serveMuseum refuses what it can by the path alone, before any body is read.
func (h *museumAPI) serveMuseum(w http.ResponseWriter, r *http.Request, serve museumEndpoint) error {
	asked := h.museumRequest(r)
	if !reads(r) {
		if h.Leader != nil {
			return ErrAskLeader
		}
		if err := h.locator.checkWrite(naming.Folder(asked.Path), asked.folder.repo); err != nil {
			return err
		}
	}
	if !naming.Valid(asked.folder.repo) {
		return refuse(http.StatusNotFound, codeNameInvalid, "%.300q cannot be the path of a chart repository; use up to 250 letters, digits and separators", asked.Path)
	}
	if h.Unpacker == nil && asked.Unpacks() {
		return refuse(http.StatusNotImplemented, codeUnsupported, "this server does not open charts' archives; use helm push and helm pull")
	}
	return serve(w, r, asked)
}

func writeMuseumError(w http.ResponseWriter, e *refusal) {
	writeMuseumAnswer(w, e.status, map[string]string{"error": e.message})
}

func writeMuseumAnswer[T string | bool](w http.ResponseWriter, status int, answer map[string]T) {
	content, _ := json.Marshal(answer) // these types cannot fail
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(content) // the client has left
}
