// Package web serves the pages at / and /ui/, and the same values as JSON at /api/v1/.
//
// It relies on the guard in front of it, which gives each route the callers that it asks for, and
// none from another site.
package web

import (
	"cmp"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/cmd/atoll/internal/web/view"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/auth"
)

// policy allows nothing inline, and nothing from another origin.
const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type handler struct {
	mux       *http.ServeMux
	byPattern map[string]*auth.Route
	service   *control.Service
	cfg       *config.Config
	views     *view.Views
	readmes   *readmes
	mirror    *mirror.Mirror
	ca        func() []byte
	log       *slog.Logger
}

// New returns the handler for m's config. ca returns what /ca.crt serves, or nil.
func New(service *control.Service, m *mirror.Mirror, ca func() []byte, log *slog.Logger) auth.Router {
	h := &handler{
		mux: http.NewServeMux(), byPattern: map[string]*auth.Route{},
		service: service, mirror: m, cfg: m.Config(), views: view.New(service, m), readmes: newReadmes(), ca: ca, log: log,
	}
	for pattern, route := range h.routes() {
		h.byPattern[pattern] = &auth.Route{Pattern: pattern, Needs: route.needs, Repository: nameIn(pattern), Handler: h}
		h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := route.serve(w, r); err != nil {
				h.refuse(w, r, err)
			}
		})
	}
	return h
}

type route struct {
	needs auth.Right
	serve endpoint
}

// The patterns of the requests that no other route takes.
const (
	anyOther    = "/"
	otherAction = "/api/v1/"
)

func (h *handler) routes() map[string]route {
	return map[string]route{
		"GET /{$}":                 {auth.Browse, h.home},
		"GET /ui/{$}":              {auth.Browse, goHome},
		"GET /ui/search":           {auth.Browse, page(h, "search", h.search)},
		"GET /ui/charts":           {auth.Browse, page(h, "charts", h.charts)},
		"GET /ui/charts/{name...}": {auth.Pull, page(h, "chart", h.chartPage)},
		"GET /ui/images":           {auth.Browse, page(h, "images", h.images)},
		"GET /ui/images/{name...}": {auth.Pull, page(h, "image", h.image)},
		"GET /ui/files":            {auth.Browse, page(h, "files", h.plainFiles)},
		"GET /ui/connect":          {auth.Browse, page(h, "connect", h.connectPage)},
		"GET /ui/static/{file}":    {auth.Browse, serveStatic},

		"GET /api/v1/overview":         {auth.Browse, api(h, h.overview)},
		"GET /api/v1/charts":           {auth.Browse, api(h, h.charts)},
		"GET /api/v1/charts/{name...}": {auth.Pull, api(h, h.chart)},
		"GET /api/v1/images":           {auth.Browse, api(h, h.images)},
		"GET /api/v1/images/{name...}": {auth.Pull, api(h, h.image)},
		"GET /api/v1/files":            {auth.Browse, api(h, h.plainFiles)},
		"GET /api/v1/setup":            {auth.Browse, api(h, h.site)},
		"GET /api/v1/setup/{target}":   {auth.Browse, api(h, h.connection)},
		"GET /api/v1/status":           {auth.Pull, api(h, h.status)}, // on everything, of which its free text can tell
		"POST /api/v1/sync":            {auth.Admin, h.startSync},

		anyOther:    {auth.Browse, h.unknown},
		otherAction: {auth.Admin, h.unknown},
	}
}

// nameIn returns what reads the name from a request that matches pattern, or nil if that has none.
func nameIn(pattern string) func(*http.Request) string {
	_, path, _ := strings.Cut(pattern, " ")
	prefix, named := strings.CutSuffix(path, "{name...}")
	if !named {
		return nil
	}
	return func(r *http.Request) string { return strings.TrimPrefix(r.URL.Path, prefix) }
}

func (h *handler) Routes() []*auth.Route { return slices.Collect(maps.Values(h.byPattern)) }

func (h *handler) Route(r *http.Request) *auth.Route {
	_, pattern := h.mux.Handler(r)
	if pattern == otherAction && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		pattern = anyOther
	}
	return cmp.Or(h.byPattern[pattern], h.byPattern[anyOther])
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	// With no-referrer a form would send "Origin: null", which the guard takes for another site.
	w.Header().Set("Referrer-Policy", "same-origin")
	h.mux.ServeHTTP(w, r)
}

// endpoint answers a request, unless it returns an error.
type endpoint func(http.ResponseWriter, *http.Request) error

// question gets the value that a page or a route of the API shows.
type question[T any] func(*http.Request, view.Query) (T, error)

func (ask question[T]) of(h *handler, r *http.Request) (answer T, err error) {
	q, err := view.ParseQuery(r.URL.Query())
	if err != nil {
		return answer, err
	}
	if err := h.service.Store.Fresh(r.Context()); err != nil {
		return answer, err
	}
	return ask(r, q)
}

func (h *handler) client(r *http.Request) view.Client { return view.ClientOf(r, h.cfg, h.ca() != nil) }

func (h *handler) overview(r *http.Request, q view.Query) (*view.Overview, error) {
	return h.views.Overview(r.Context(), q)
}

func (h *handler) charts(r *http.Request, q view.Query) (view.Page[view.ChartSummary], error) {
	return h.views.Charts(r.Context(), q)
}

func (h *handler) chart(r *http.Request, q view.Query) (*view.Chart, error) {
	return h.views.Chart(r.Context(), h.client(r), r.PathValue("name"), r.FormValue("version"), q)
}

func (h *handler) images(r *http.Request, q view.Query) (view.Page[view.ImageSummary], error) {
	return h.views.Images(r.Context(), q)
}

func (h *handler) image(r *http.Request, q view.Query) (*view.Image, error) {
	want := view.Tag{Tag: r.FormValue("tag"), Digest: digest.Digest(r.FormValue("digest"))}
	return h.views.Image(r.Context(), h.client(r), r.PathValue("name"), want, q)
}

func (h *handler) plainFiles(r *http.Request, q view.Query) (view.Page[view.File], error) {
	return h.views.Files(r.Context(), h.client(r), q)
}

func (h *handler) site(r *http.Request, _ view.Query) (setup.Site, error) {
	return h.views.Site(r.Context(), h.ca())
}

func (h *handler) connection(r *http.Request, q view.Query) (*view.Connection, error) {
	site, err := h.site(r, q)
	if err != nil {
		return nil, err
	}
	return view.Connect(site, h.client(r), r.PathValue("target"), r.FormValue("address"))
}

func (h *handler) status(r *http.Request, _ view.Query) (*control.Status, error) {
	return h.service.Status(r.Context(), h.cfg)
}

func (h *handler) startSync(w http.ResponseWriter, r *http.Request) error {
	if _, err := h.mirror.Online(); err != nil {
		return refusal{http.StatusConflict, err.Error()}
	}
	h.service.Scheduler.Wake()
	if fromForm(r) {
		http.Redirect(w, r, "/?asked", http.StatusSeeOther)
		return nil
	}
	w.Header().Set("Location", "/api/v1/status")
	sendJSON(w, http.StatusAccepted, struct {
		Message string `json:"message"`
	}{"a sync will start as soon as none is running; see /api/v1/status"})
	return nil
}

func fromForm(r *http.Request) bool {
	return r.Method == http.MethodPost && strings.HasPrefix(r.Header.Get("Accept"), "text/html")
}
