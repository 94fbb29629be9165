// Package web serves the pages at / and /ui/, and the same values as JSON at /api/v1/.
//
// It relies on the guard in front of it, which gives each route the callers that it asks for, and
// none from another site.
//
// The pages are part of the binary, load nothing from elsewhere, and work with no JavaScript. A replica passes
// on its leader's. With the leader down it makes them from the bucket, and answers 503 if that cannot be read.
package web

import (
	"cmp"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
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
		mux:       http.NewServeMux(),
		byPattern: map[string]*auth.Route{},
		service:   service,
		cfg:       m.Config(),
		views:     view.New(service, m),
		readmes:   newReadmes(),
		mirror:    m,
		ca:        ca,
		log:       log,
	}
	for pattern, route := range h.routes() {
		h.byPattern[pattern] = &auth.Route{Pattern: pattern, Needs: route.needs, Repository: nameIn(pattern), Handler: h, Refuse: h.refuseLogin}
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
		"GET /ui/signers":          {auth.Browse, page(h, "signers", h.signers)},
		"GET /ui/misses":           {auth.Browse, page(h, "misses", h.misses)},
		"GET /ui/sources":          {auth.Pull, page(h, "sources", h.sources)}, // on everything, as for the status
		"GET /ui/audit":            {auth.Admin, page(h, "audit", h.audit)},
		"GET /ui/static/{file}":    {auth.Anyone, serveStatic}, // the page that asks for a login needs them

		"GET /api/v1/overview":         {auth.Browse, api(h, h.overview)},
		"GET /api/v1/charts":           {auth.Browse, api(h, h.charts)},
		"GET /api/v1/charts/{name...}": {auth.Pull, api(h, h.chart)},
		"GET /api/v1/images":           {auth.Browse, api(h, h.images)},
		"GET /api/v1/images/{name...}": {auth.Pull, api(h, h.image)},
		"GET /api/v1/files":            {auth.Browse, api(h, h.plainFiles)},
		"GET /api/v1/signers":          {auth.Browse, api(h, h.signers)},
		"GET /api/v1/misses":           {auth.Browse, api(h, h.misses)},
		"GET /api/v1/sources":          {auth.Pull, api(h, h.sources)},
		"GET /api/v1/audit":            {auth.Admin, api(h, h.audit)},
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
	route := cmp.Or(h.byPattern[pattern], h.byPattern[anyOther])
	return cmp.Or(h.logoutRoute(r, route), route)
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setHeaders(w.Header())
	h.mux.ServeHTTP(w, r)
}

func setHeaders(header http.Header) {
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	// With no-referrer a form would send "Origin: null", which the guard takes for another site.
	header.Set("Referrer-Policy", "same-origin")
}

// endpoint answers a request, unless it returns an error.
type endpoint func(http.ResponseWriter, *http.Request) error
