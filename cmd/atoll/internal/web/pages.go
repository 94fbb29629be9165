package web

import (
	"cmp"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/cmd/atoll/internal/version"
	"github.com/atoll/atoll/cmd/atoll/internal/web/view"
	"github.com/atoll/atoll/registry/auth"
)

// frame is a page's value, with what every page shows around it.
type frame[T any] struct {
	Data T

	Section string // "", "charts", "images" or another segment under /ui/
	Version string
	Client  view.Client
	Here    here

	// With Auth, User is "" until the browser has logged in.
	Auth, Admin bool
	User        string
}

func frameOf[T any](h *handler, r *http.Request, data T) frame[T] {
	f := frame[T]{Data: data, Version: version.String(), Client: h.client(r), Here: here{r.URL}, Auth: h.cfg.Auth != nil}
	f.Section, _, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/ui/"), "/")
	rights := auth.RightsOf(r.Context())
	f.User, f.Admin = rights.User(), rights.Admin()
	return f
}

// here is a page's own URL.
type here struct{ url *url.URL }

// Param returns a parameter's value.
func (h here) Param(name string) string { return h.url.Query().Get(name) }

// Has reports whether a parameter is given, if only with no value.
func (h here) Has(name string) bool { return h.url.Query().Has(name) }

// With links to the same page with other parameters, given as names and values. An empty value drops one.
func (h here) With(pairs ...string) string {
	values := h.url.Query()
	for i := 0; i+1 < len(pairs); i += 2 {
		if values.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			values.Del(pairs[i])
		}
	}
	return (&url.URL{Path: h.url.Path, RawQuery: values.Encode()}).String()
}

// home also logs a browser in. It must be done at /, since a browser sends its password
// unasked only under the folder that challenged it.
func (h *handler) home(w http.ResponseWriter, r *http.Request) error {
	if !r.URL.Query().Has("login") {
		return page(h, "overview", h.overview)(w, r)
	}
	if auth.RightsOf(r.Context()).User() != "" || h.cfg.Auth == nil {
		return goHome(w, r)
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="Atoll", charset="UTF-8"`)
	return refusal{http.StatusUnauthorized, "you are not logged in; give the name and password that you use with docker login"}
}

func goHome(w http.ResponseWriter, r *http.Request) error {
	http.Redirect(w, r, "/", http.StatusFound)
	return nil
}

type results struct {
	Charts view.Page[view.ChartSummary]
	Images view.Page[view.ImageSummary]
	Files  view.Page[view.File]
}

func (h *handler) search(r *http.Request, q view.Query) (found results, err error) {
	q.Page, q.Limit = 1, 10
	if found.Charts, err = h.charts(r, q); err == nil {
		found.Images, err = h.images(r, q)
	}
	if err == nil {
		found.Files, err = h.plainFiles(r, q)
	}
	return found, err
}

type chartPage struct {
	*view.Chart
	ReadmeHTML template.HTML
}

func (h *handler) chartPage(r *http.Request, q view.Query) (p chartPage, err error) {
	if p.Chart, err = h.chart(r, q); err == nil && p.Readme != "" {
		p.ReadmeHTML = h.readmes.html(p.Digest, p.Readme)
	}
	return p, err
}

type connectPage struct {
	*view.Connection
	Site    setup.Site
	Targets []setup.Target
}

func (h *handler) connectPage(r *http.Request, q view.Query) (p connectPage, err error) {
	if p.Site, err = h.site(r, q); err == nil {
		p.Targets = setup.TargetsFor(p.Site)
		p.Connection, err = view.Connect(p.Site, h.client(r), cmp.Or(r.FormValue("target"), p.Targets[0].Name), r.FormValue("address"))
	}
	return p, err
}
