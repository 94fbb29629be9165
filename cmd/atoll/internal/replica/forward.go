package replica

import (
	"log/slog"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/route"
)

// Forward has the leader answer a client. If it returns an error, it has written nothing to w.
func (l *Link) Forward(w http.ResponseWriter, r *http.Request) (failure error) {
	proxy := httputil.ReverseProxy{
		Rewrite:       l.rewrite,
		Transport:     transportFunc(l.roundTrip),
		FlushInterval: -1, // a blob may still be arriving
		ErrorLog:      slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		ErrorHandler:  func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
		ModifyResponse: func(*http.Response) error {
			if changesNames(r) {
				l.CatchUp(r.Context())
			}
			return nil
		},
	}
	proxy.ServeHTTP(w, r)
	return failure
}

// changesNames is false for the writes that add blobs, whose absence no cache holds.
func changesNames(r *http.Request) bool {
	switch r.Method {
	case http.MethodPost:
		return route.Of(r.URL.Path) == route.ChartMuseum
	case http.MethodPut:
		return !strings.Contains(r.URL.RawQuery, "digest=")
	default:
		return r.Method == http.MethodDelete
	}
}

// rewrite leaves Host as it is, which chooses the client's rewritten charts and token realm.
func (l *Link) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.Scheme = l.leader.Scheme
	r.Out.URL.Host = l.leader.Host
	for _, name := range []string{"X-Forwarded-Host", "X-Forwarded-Proto"} {
		r.Out.Header[name] = r.In.Header[name]
	}
	r.Out.Header.Del("Upgrade")
	r.Out.Header.Set(secretHeader, l.keys.forwarded)
	r.Out.Header.Set(clientHeader, r.In.RemoteAddr)
	scheme := "http"
	if r.In.TLS != nil {
		scheme = "https"
	}
	r.Out.Header.Set(schemeHeader, scheme)
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Pages returns a handler that leaves a request to the leader, which alone knows how a sync is going, or
// else to local if it only reads. The status is each instance's own.
func (l *Link) Pages(local http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			if r.URL.Path == "/api/v1/status" || l.Problem() != nil || l.Forward(w, r) != nil {
				local.ServeHTTP(w, r)
			}
		} else if err := l.Forward(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
}

// Front returns a replica's handler. What another replica sends is refused, so no request goes round.
func (l *Link) Front(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get(secretHeader) != "":
			refuse(w, "the instance there is a replica too; set leader to the writer's own host name and port")
		case r.URL.Path == route.Ready && l.store.Fresh(r.Context()) != nil: // anyone may ask, so the cause stays out
			http.Error(w, "this replica cannot read its bucket; atoll status says why", http.StatusServiceUnavailable)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
