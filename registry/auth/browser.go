package auth

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
)

// browserGuard refuses what a browser sends for a page that is not Atoll's, with or without auth.
type browserGuard struct {
	next    http.Handler
	cfg     *config.Config
	origins http.CrossOriginProtection
}

func (g *browserGuard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch name := foreignName(r, g.cfg); {
	case name != "":
		forbid(w, r, "Atoll answers browsers only under its own names, and %q is not one; add it to addresses in Atoll's config, or use Atoll's IP address", name)
	case g.origins.Check(r) != nil, embedded(r):
		forbid(w, r, "a page of another site sent this request; send it from Atoll's own pages, or with a program such as curl")
	default:
		g.next.ServeHTTP(w, r)
	}
}

// embedded reports whether another site's page asks for something other than by a link. It cannot
// read the answer, but it can tell a 200 from a 404, and make Atoll pull through.
func embedded(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}

// foreignName returns the host by which a browser came, if that is not Atoll's. Whoever owns a
// name can point it at Atoll, and the browser then lets that owner's pages read the answers.
// A page can send X-Forwarded-Host itself, so that header can only speak against a request.
func foreignName(r *http.Request, cfg *config.Config) string {
	if !fromBrowser(r) {
		return ""
	}
	if !ownName(r.Host, cfg) {
		return r.Host
	}
	for _, list := range r.Header.Values("X-Forwarded-Host") {
		for host := range strings.SplitSeq(list, ",") {
			if !ownName(strings.TrimSpace(host), cfg) {
				return host
			}
		}
	}
	return ""
}

// fromBrowser goes by several headers, since no one will do. Sec-Fetch-Site is not sent over
// plain HTTP, nor Origin with a GET. A page can replace User-Agent and Accept-Language, but
// cannot leave them out.
func fromBrowser(r *http.Request) bool {
	has := func(name string) bool { return r.Header[name] != nil }
	if has("Sec-Fetch-Site") || has("Origin") || strings.HasPrefix(r.UserAgent(), "Mozilla/") {
		return true
	}
	// Node's fetch sends Accept-Language too, but with Sec-Fetch-Mode alone, which no page can.
	return has("Accept-Language") && !has("Sec-Fetch-Mode")
}

// ownName ignores the port, which a proxy or a forwarded port may change. No stranger can point
// an IP address or a name under localhost elsewhere.
func ownName(host string, cfg *config.Config) bool {
	name := hostname(host)
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	return name == "localhost" || strings.HasSuffix(name, ".localhost") ||
		slices.ContainsFunc(cfg.Addresses, func(a config.Address) bool { return hostname(a.Host) == name })
}

func hostname(host string) string {
	return strings.TrimSuffix((&url.URL{Host: strings.ToLower(host)}).Hostname(), ".")
}
