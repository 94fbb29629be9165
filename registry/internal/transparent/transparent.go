// Package transparent marks the requests that a client meant for an upstream itself.
//
// The mark is a header, so that it reaches the leader with a request that a replica forwards.
// It gives no rights, so a client may as well set it.
package transparent

import (
	"net/http"
	"strings"
)

// header holds what was put into the request's path.
const header = "Atoll-Transparent"

// Mark notes that inserted was put into r's path.
func Mark(r *http.Request, inserted string) { r.Header[header] = []string{inserted} }

// Is reports whether r was meant for an upstream.
func Is(r *http.Request) bool { return r.Header[header] != nil }

// loginHeader is set where the client has no login for its proxy.
const loginHeader = "Atoll-Upstream-Login"

// MarkLogin notes that r's login may be one for the real upstream.
func MarkLogin(r *http.Request) { r.Header[loginHeader] = []string{"?1"} }

// MayHaveUpstreamLogin reports whether [MarkLogin] was called.
func MayHaveUpstreamLogin(r *http.Request) bool { return r.Header[loginHeader] != nil }

// Path returns r's path as the client sent it.
func Path(r *http.Request) string {
	return strings.Replace(r.URL.Path, r.Header.Get(header), "", 1)
}
