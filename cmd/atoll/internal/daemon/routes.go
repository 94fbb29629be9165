package daemon

import (
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"

	"github.com/atoll/atoll/cmd/atoll/internal/route"
	"github.com/atoll/atoll/cmd/atoll/internal/testimage"
	"github.com/atoll/atoll/cmd/atoll/internal/web"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
)

// ServeHTTP hands a request to the generation in force.
func (d *daemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.log.LogAttrs(r.Context(), slog.LevelDebug, "request",
		slog.String("method", r.Method), slog.String("path", r.URL.Path), slog.String("host", r.Host), slog.String("client", r.RemoteAddr))
	d.current.Load().front.ServeHTTP(w, r)
}

// router has every route that clients can reach, but for the guard's own /token.
type router struct {
	byPath    map[string]*auth.Route
	testImage *auth.Route
	registry  auth.Router
	pages     auth.Router
}

func (d *daemon) newRouter(g *generation, registry http.Handler) *router {
	t := &router{
		byPath: map[string]*auth.Route{},
		// It tells nothing of the site, so it needs no login.
		testImage: &auth.Route{Pattern: "GET " + testimage.Path + "{rest}", Needs: auth.Anyone, Handler: testimage.Handler()},
		registry:  registry.(auth.Router),
		pages:     web.New(d.service, g.mirror, g.certs.CA, d.log),
	}
	add := func(path string, needs auth.Right, handler http.Handler) {
		t.byPath[path] = &auth.Route{Pattern: "GET " + path, Needs: needs, Handler: onlyGET(handler)}
	}
	add(route.Metrics, auth.Browse, d.metrics.Handler(d.log))
	add(route.Health, auth.Anyone, textRoute(serveOK))
	add(route.Ready, auth.Anyone, textRoute(serveOK)) // the ports open only after the store
	add(route.MuseumHealth, auth.Anyone, textRoute(serveHealthy))
	add(route.CA, auth.Anyone, textRoute(g.serveCA))
	add(route.TransparentCA, auth.Anyone, http.HandlerFunc(g.transparent.ServeCA))
	return t
}

func (t *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	t.Route(r).Handler.ServeHTTP(w, r)
}

func (t *router) Routes() []*auth.Route {
	return slices.Concat(slices.Collect(maps.Values(t.byPath)), []*auth.Route{t.testImage}, t.registry.Routes(), t.pages.Routes())
}

func (t *router) Route(r *http.Request) *auth.Route {
	switch path := r.URL.Path; {
	case t.byPath[path] != nil:
		return t.byPath[path]
	case testimage.Asked(r):
		return t.testImage
	case route.Of(path).Web():
		return t.pages.Route(r)
	default:
		return t.registry.Route(r)
	}
}

// guard puts routes behind g's access control.
func (d *daemon) guard(g *generation, routes *router) (http.Handler, error) {
	g.routes = routes
	return auth.Guard(routes, g.cfg, auth.Options{KeyFile: d.tokenKeyFile(), Log: d.log, IssuerKeys: &d.issuerKeys})
}

// warnIfOpen warns of each port on which other machines can push with no login.
func (d *daemon) warnIfOpen(cfg *config.Config) {
	for _, l := range d.started.Listen {
		if cfg.Auth == nil && !naming.Loopback(l.Addr) {
			d.log.Warn("anyone who can reach this port may pull, push and delete; set auth in the config", "listen", l.String())
		}
	}
}

func onlyGET(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "this route only answers GET", http.StatusMethodNotAllowed)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// textRoute writes a short text that is the same for every request.
type textRoute func(http.ResponseWriter)

func (write textRoute) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	write(w)
}

func serveOK(w http.ResponseWriter) { fmt.Fprintln(w, "ok") }

// serveHealthy answers the probes that were set up for ChartMuseum.
func serveHealthy(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"healthy":true}`)
}

func (g *generation) serveCA(w http.ResponseWriter) {
	ca := g.certs.CA()
	if ca == nil {
		http.Error(w, "the file in tls.certFile holds no CA; get it from whoever issued the certificate", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/x-pem-file")
	_, _ = w.Write(ca) // the client has left
}
