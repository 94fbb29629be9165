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

// logoutRoute returns the route that answers a request to log out, or nil. It only ever refuses, so a replica need not forward it.
//
// A logout is a parameter of any page, since a browser sends its password unasked only under the folder that challenged it.
func (h *handler) logoutRoute(r *http.Request, wanted *auth.Route) *auth.Route {
	if h.cfg.Auth == nil || !isPage(r) || !r.URL.Query().Has("logout") {
		return nil
	}
	logout := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("WWW-Authenticate", logoutChallenge)
		h.sendLoginPage(w, r, "logout", http.StatusUnauthorized, "")
	}
	return &auth.Route{Pattern: wanted.Pattern, Needs: auth.Anyone, Handler: http.HandlerFunc(logout)}
}

func isPage(r *http.Request) bool {
	return r.Method == http.MethodGet && !strings.HasPrefix(r.URL.Path, "/api")
}

// refuseLogin words the guard's refusal. A person who cancels the browser's dialog sees this and nothing else.
func (h *handler) refuseLogin(w http.ResponseWriter, r *http.Request, status int, message string) {
	if !acceptsHTML(r) || !isPage(r) && !fromForm(r) {
		http.Error(w, message, status)
		return
	}
	if status == http.StatusUnauthorized && r.Header.Get("Authorization") == "" {
		message = "" // the page says it in words for a browser
	}
	h.sendLoginPage(w, r, "login", status, message)
}

type loginPage struct {
	HasAuth       bool
	AnonymousPull bool
	// Forbidden means that a login would not help, or has not.
	Forbidden bool
	Reason    string
}

// sendLoginPage sends one that tells nothing of the site.
func (h *handler) sendLoginPage(w http.ResponseWriter, r *http.Request, template string, status int, reason string) {
	setHeaders(w.Header())
	page := loginPage{
		HasAuth:       h.cfg.Auth != nil,
		AnonymousPull: h.cfg.Auth != nil && h.cfg.Auth.AnonymousPull,
		Forbidden:     status == http.StatusForbidden,
		Reason:        reason,
	}
	if err := render(w, status, template, frame[loginPage]{Data: page, Here: here{r.URL}, Bare: true}); err != nil {
		http.Error(w, err.Error(), status)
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
	w.Header().Set("WWW-Authenticate", loginChallenge)
	h.sendLoginPage(w, r, "login", http.StatusUnauthorized, "")
	return nil
}

func goHome(w http.ResponseWriter, r *http.Request) error {
	http.Redirect(w, r, "/", http.StatusFound)
	return nil
}
