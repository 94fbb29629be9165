package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/internal/transparent"
)

const basicChallenge = `Basic realm="Atoll", charset="UTF-8"`

// challenge answers 401. It sends registry clients to /token, and asks all others for Basic.
// See https://distribution.github.io/distribution/spec/auth/token/.
func (g *guard) challenge(w http.ResponseWriter, r *http.Request, needs Right, why error) {
	header := basicChallenge
	if naming.UnderV2(r.URL.Path) && !transparent.Is(r) { // under an upstream's name, /token is that host's path
		// Neither an address nor a scope can hold a quote.
		header = `Bearer realm="` + g.address(r).String() + `/token",service="atoll"`
		if scope := scopeOf(r, needs); scope != "" {
			header += `,scope="` + scope + `"`
		}
		// containerd keeps using its token unless there is an error.
		if errors.Is(why, errBadToken) {
			header += `,error="invalid_token"`
		} else if errors.Is(why, errPullOnly) {
			header += `,error="insufficient_scope"`
		}
	}
	w.Header().Set("WWW-Authenticate", header)
	refuse(w, r, http.StatusUnauthorized, "UNAUTHORIZED", why.Error())
}

// address returns how the client reached Atoll, which is where it will send its password.
// A proxy's headers can only choose among the config's addresses.
func (g *guard) address(r *http.Request) config.Address {
	for _, host := range []string{firstValue(r, "X-Forwarded-Host"), r.Host} {
		plain := addressAt("http", host)
		secure := addressAt("https", host)
		hasPlain := slices.Contains(g.cfg.Addresses, plain)
		hasSecure := slices.Contains(g.cfg.Addresses, secure)
		switch {
		case hasSecure && (!hasPlain || r.TLS != nil || firstValue(r, "X-Forwarded-Proto") == "https"):
			return secure
		case hasPlain && r.TLS == nil:
			return plain
		}
	}
	switch {
	case r.Host == "" || !httpguts.ValidHostHeader(r.Host): // one in the request line may hold a quote
		return g.cfg.Addresses[0]
	case r.TLS != nil:
		return config.Address{Scheme: "https", Host: r.Host}
	default:
		return config.Address{Scheme: "http", Host: r.Host}
	}
}

func addressAt(scheme, host string) config.Address {
	return config.Address{Scheme: scheme, Host: naming.URLHost(&url.URL{Scheme: scheme, Host: host})}
}

// firstValue returns what the proxy nearest to the client wrote in a header.
func firstValue(r *http.Request, header string) string {
	first, _, _ := strings.Cut(r.Header.Get(header), ",")
	return strings.TrimSpace(first)
}

var repositoryPath = regexp.MustCompile(`^/v2/(.+)/(?:manifests|blobs|blobs/uploads|referrers|tags)/[^/]*$`)

// scopeOf returns the scope that a token for r should be asked with, or "" if any will do.
func scopeOf(r *http.Request, needs Right) string {
	if r.URL.Path == "/v2/_catalog" {
		return "registry:catalog:*"
	}
	match := repositoryPath.FindStringSubmatch(r.URL.Path)
	switch {
	case match == nil || !naming.Valid(match[1]):
		return ""
	case needs != Push:
		return "repository:" + match[1] + ":pull"
	default:
		return "repository:" + match[1] + ":pull,push"
	}
}

func forbid(w http.ResponseWriter, r *http.Request, format string, args ...any) {
	refuse(w, r, http.StatusForbidden, "DENIED", fmt.Sprintf(format, args...))
}

// refuserKey holds a route that has a Refuse, in a request's context.
type refuserKey struct{}

// withRefuser costs the routes of the registry nothing, since they have none.
func withRefuser(r *http.Request, route *Route) *http.Request {
	if route.Refuse == nil {
		return r
	}
	return r.WithContext(context.WithValue(r.Context(), refuserKey{}, route))
}

// refuse answers in the form that a route's clients read: its own, OCI's, ChartMuseum's, or plain text.
func refuse(w http.ResponseWriter, r *http.Request, status int, code, message string) {
	switch route, hasRefuser := r.Context().Value(refuserKey{}).(*Route); {
	case hasRefuser:
		route.Refuse(w, r, status, message)
	case naming.UnderV2(r.URL.Path), r.URL.Path == "/token":
		w.Header().Set("Docker-Distribution-Api-Version", "registry/2.0")
		sendJSON(w, status, map[string][]map[string]string{"errors": {{"code": code, "message": message}}})
	case naming.UnderChartMuseum(r.URL.Path):
		sendJSON(w, status, map[string]string{"error": message})
	default:
		http.Error(w, message, status)
	}
}

func sendJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has left
}
