package registry

import (
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/internal/transparent"
	"github.com/atoll/atoll/registry/store"
)

// Transparent turns a request that a client meant for the upstream at host into one for that upstream's
// own bytes at Atoll. proxyLogin is the Proxy-Authorization that it came with, if any.
// If the request has no such meaning, Transparent answers it and returns nil.
func Transparent(w http.ResponseWriter, r *http.Request, s *store.Store, cfg *config.Config, host, proxyLogin string) *http.Request {
	segment := naming.HostSegment(host)
	route, oci := parseRoute(r.URL.Path)
	oci = oci && naming.UnderV2(r.URL.Path) && !isStoredFile(r, s, route, host, segment)
	if !reads(r) || oci && (route.kind == routeCatalog || route.kind == routeUploads || route.kind == routeUpload) {
		w.Header().Set("Allow", "GET, HEAD")
		writeOCIError(w, refuse(http.StatusMethodNotAllowed, codeUnsupported,
			"this is Atoll, which answers for %s only with what may be pulled; to reach the real host, put it in NO_PROXY", host))
		return nil
	}

	inner := r.WithContext(r.Context())
	inner.Host = cfg.Addresses[0].Host
	inner.Header = maps.Clone(r.Header)
	inner.Header.Del("X-Forwarded-Host")
	chooseLogin(inner, cfg, proxyLogin)

	var inserted string
	switch {
	case !oci:
		inserted = "/" + naming.Original + "/" + host
		inner.URL = &url.URL{Path: inserted + r.URL.Path, RawQuery: r.URL.RawQuery}
		inner.URL.RawPath = inserted + r.URL.EscapedPath()
	case route.kind == routeBase:
		inner.URL = &url.URL{Path: r.URL.Path, RawQuery: url.Values{"ns": {host}}.Encode()}
	default:
		inserted = "/" + naming.Original + "/" + segment
		inner.URL = &url.URL{Path: "/v2" + inserted + strings.TrimPrefix(r.URL.Path, "/v2"), RawQuery: withoutNamespace(r.URL)}
	}
	transparent.Mark(inner, inserted)
	return inner
}

// isStoredFile reports whether r is for a plain file whose path reads like a route of the registry.
func isStoredFile(r *http.Request, s *store.Store, route route, host, segment string) bool {
	if naming.IsDigest(route.reference) || !s.Catalog.MayHaveUnder(segment+"/v2") {
		return false
	}
	name, err := naming.ParseFile("https://" + host + r.URL.EscapedPath())
	if err == nil {
		_, err = s.Catalog.File(r.Context(), name)
	}
	return err == nil
}

// chooseLogin leaves a login that the client has for the real upstream unread, wherever it can.
func chooseLogin(r *http.Request, cfg *config.Config, proxyLogin string) {
	switch {
	case proxyLogin != "":
		r.Header.Set("Authorization", proxyLogin)
	case cfg.HasRules(): // only the guard knows whether this request needs one
		transparent.MarkLogin(r)
	case cfg.Auth == nil || cfg.Auth.AnonymousPull:
		r.Header.Del("Authorization")
	}
}

// withoutNamespace drops containerd's ns, which would lead to another host's content.
func withoutNamespace(u *url.URL) string {
	if u.RawQuery == "" {
		return ""
	}
	query := u.Query()
	query.Del("ns")
	return query.Encode()
}
