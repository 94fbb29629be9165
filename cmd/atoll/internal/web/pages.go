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
	User                    string
	Auth, Admin, MayPullAll bool

	// Bare is for a caller who is yet to log in, and is shown no more than Data.
	Bare bool
}

func frameOf[T any](h *handler, r *http.Request, data T) frame[T] {
	section, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/ui/"), "/")
	rights := auth.RightsOf(r.Context())
	return frame[T]{
		Data:       data,
		Section:    section,
		Version:    version.String(),
		Client:     h.client(r),
		Here:       here{r.URL},
		User:       rights.User(),
		Auth:       h.cfg.Auth != nil,
		Admin:      rights.Admin(),
		MayPullAll: rights.MayPullAll(),
	}
}

// here is a page's own URL.
type here struct{ url *url.URL }

// Param returns a parameter's value.
func (h here) Param(name string) string { return h.url.Query().Get(name) }

// Has reports whether a parameter is given, if only with no value.
func (h here) Has(name string) bool { return h.url.Query().Has(name) }

// With links to the same page with other parameters, given as names and values. An empty value drops one.
// A link asks for a new verdict, unless it gives since itself.
func (h here) With(pairs ...string) string {
	values := h.url.Query()
	values.Del("since")
	for i := 0; i+1 < len(pairs); i += 2 {
		values.Set(pairs[i], pairs[i+1])
		if pairs[i+1] == "" {
			values.Del(pairs[i])
		}
	}
	return (&url.URL{Path: h.url.Path, RawQuery: values.Encode()}).String()
}

type results struct {
	Charts view.Page[view.ChartSummary]
	Images view.Page[view.ImageSummary]
	Files  view.Page[view.File]
}

func (h *handler) search(r *http.Request, q view.Query) (found results, err error) {
	q.Page = 1
	q.Limit = 10
	found.Charts, err = h.charts(r, q)
	if err != nil {
		return found, err
	}
	found.Images, err = h.images(r, q)
	if err != nil {
		return found, err
	}
	found.Files, err = h.plainFiles(r, q)
	return found, err
}

type chartPage struct {
	*view.Chart
	ReadmeHTML template.HTML
}

func (h *handler) chartPage(r *http.Request, q view.Query) (p chartPage, err error) {
	p.Chart, err = h.chart(r, q)
	if err == nil && p.Readme != "" {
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
	p.Site, err = h.site(r, q)
	if err != nil {
		return p, err
	}
	p.Targets = setup.TargetsFor(p.Site)
	target := cmp.Or(r.FormValue("target"), p.Targets[0].Name)
	p.Connection, err = view.Connect(p.Site, h.client(r), target, r.FormValue("address"))
	return p, err
}
