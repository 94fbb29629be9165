package registry

import (
	"net/http"
	"time"

	"github.com/atoll/atoll/registry/internal/cache"
)

// ociAPI answers the OCI distribution API, under /v2/.
type ociAPI struct {
	*server
	untagged *cache.Cache[untaggedPush, time.Time]
}

func newOCIAPI(shared *server) *ociAPI {
	return &ociAPI{server: shared, untagged: cache.New[untaggedPush](cachedNames, cache.One[time.Time])}
}

func (h *ociAPI) serveOCI(w http.ResponseWriter, r *http.Request, serve endpoint) error {
	route, _ := parseRoute(r.URL.Path)
	if h.Leader != nil && route.writes(r) {
		return ErrAskLeader
	}
	var at location
	if route.name != "" {
		var err error
		at, err = h.locator.locate(r, route)
		if err != nil {
			return err
		}
	}
	return serve(w, r, at, route.reference)
}

func ping(w http.ResponseWriter, _ *http.Request, _ location, _ string) error {
	return writeJSON(w, "application/json", struct{}{})
}

func unknownOCI(_ http.ResponseWriter, r *http.Request) error {
	if _, ok := parseRoute(r.URL.Path); ok {
		return refuse(http.StatusMethodNotAllowed, codeUnsupported, "this route does not take %s", r.Method)
	}
	return refuse(http.StatusNotFound, codeUnsupported, "%s is not a route of the OCI distribution API", r.URL.EscapedPath())
}
