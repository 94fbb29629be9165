package web

import (
	"net/http"
	"strings"

	"github.com/atoll/atoll/registry/auth"
)

const (
	loginChallenge = `Basic realm="Atoll", charset="UTF-8"`

	// logoutChallenge has a scheme that no browser knows. Chromium then forgets the
	// password that it has just sent, and shows the page in place of asking for another.
	logoutChallenge = `LoggedOut realm="Atoll"`
)

// loginRoute returns the route that answers a browser in place of wanted, or nil. The guard would refuse with a line
// of text, which is all that a person sees who cancels the login. These routes only ever refuse, so a replica has no need to forward them.
//
// A logout is a parameter of any page, since a browser sends its password unasked only under the folder that challenged it.
func (h *handler) loginRoute(r *http.Request, wanted *auth.Route) *auth.Route {
	isPage := r.Method == http.MethodGet && !strings.HasPrefix(r.URL.Path, "/api")
	switch {
	case !isPage || h.cfg.Auth == nil:
		return nil
	case r.URL.Query().Has("logout"):
		return &auth.Route{Pattern: wanted.Pattern, Needs: auth.Anyone, Handler: h.challenge("logout", logoutChallenge)}
	case acceptsHTML(r) && r.Header.Get("Authorization") == "" && !h.openToAnyone(r, wanted):
		return &auth.Route{Pattern: wanted.Pattern, Needs: auth.Anyone, Handler: h.challenge("login", loginChallenge)}
	default:
		return nil
	}
}

// openToAnyone only chooses the form of a refusal. Where it is true, the guard still decides.
func (h *handler) openToAnyone(r *http.Request, route *auth.Route) bool {
	switch {
	case route.Needs == auth.Browse:
		return h.cfg.Auth.AnonymousPull
	case route.Needs == auth.Pull && route.Repository != nil:
		return h.anonymous.MayPull(route.Repository(r))
	case route.Needs == auth.Pull:
		return h.anonymous.MayPullAll()
	default:
		return route.Needs == auth.Anyone
	}
}

type loginPage struct{ AnonymousPull bool }

// challenge answers 401 with a page that tells nothing of the site.
func (h *handler) challenge(template, challenge string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		setHeaders(w.Header())
		w.Header().Set("WWW-Authenticate", challenge)
		f := frame[loginPage]{Data: loginPage{AnonymousPull: h.cfg.Auth.AnonymousPull}, Here: here{r.URL}, Bare: true}
		if err := render(w, http.StatusUnauthorized, template, f); err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
		}
	}
}

// home also logs a browser in, which then sends its password to every page.
func (h *handler) home(w http.ResponseWriter, r *http.Request) error {
	if !r.URL.Query().Has("login") {
		return page(h, "overview", h.overview)(w, r)
	}
	if auth.RightsOf(r.Context()).User() != "" || h.cfg.Auth == nil {
		return goHome(w, r)
	}
	h.challenge("login", loginChallenge)(w, r)
	return nil
}

func goHome(w http.ResponseWriter, r *http.Request) error {
	http.Redirect(w, r, "/", http.StatusFound)
	return nil
}
