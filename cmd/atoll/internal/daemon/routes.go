package daemon

import (
	"fmt"
	"net/http"

	"github.com/atoll/atoll/cmd/atoll/internal/route"
	"github.com/atoll/atoll/cmd/atoll/internal/testimage"
	"github.com/atoll/atoll/cmd/atoll/internal/web"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
)

// ServeHTTP hands a request to the generation in force.
func (d *daemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.log.DebugContext(r.Context(), "request", "method", r.Method, "path", r.URL.Path, "host", r.Host, "client", r.RemoteAddr)
	d.current.Load().front.ServeHTTP(w, r)
}

// guardedRoutes returns all of g's routes, behind its access control.
func (d *daemon) guardedRoutes(g *generation) (http.Handler, error) {
	pages, scrape := web.New(d.service, g.mirror, g.certs.CA, d.log), onlyGET(d.metrics.Handler(d.log))
	ok, ca := onlyGET(textRoute(serveOK)), onlyGET(textRoute(g.serveCA))
	transparentCA := onlyGET(http.HandlerFunc(g.transparent.ServeCA))
	return d.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case route.Of(path).Web():
			pages.ServeHTTP(w, r)
		case path == route.Metrics:
			scrape.ServeHTTP(w, r)
		case path == route.Health, path == route.Ready: // the ports open only after the store
			ok.ServeHTTP(w, r)
		case path == route.CA:
			ca.ServeHTTP(w, r)
		case path == route.TransparentCA:
			transparentCA.ServeHTTP(w, r)
		default:
			g.registry.ServeHTTP(w, r)
		}
	}), g.cfg)
}

func (d *daemon) guard(next http.Handler, cfg *config.Config) (http.Handler, error) {
	guarded, err := auth.Guard(next, cfg, auth.Options{KeyFile: d.tokenKeyFile(), Log: d.log})
	return testimage.Serve(guarded), err // it tells nothing of the site, so it needs no login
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

func (g *generation) serveCA(w http.ResponseWriter) {
	ca := g.certs.CA()
	if ca == nil {
		http.Error(w, "the file in tls.certFile holds no CA; get it from whoever issued the certificate", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/x-pem-file")
	_, _ = w.Write(ca) // the client has left
}
