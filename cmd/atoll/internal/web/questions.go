package web

import (
	"net/http"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/cmd/atoll/internal/web/view"
	"github.com/atoll/atoll/sync/airgap"
)

// question gets the value that a page or a route of the API shows.
type question[T any] func(*http.Request, view.Query) (T, error)

func (ask question[T]) of(h *handler, r *http.Request) (answer T, err error) {
	q, err := view.ParseQuery(r.URL.Query())
	if err != nil {
		return answer, err
	}
	if err := h.service.Store.Fresh(r.Context()); err != nil {
		return answer, err
	}
	return ask(r, q)
}

func (h *handler) client(r *http.Request) view.Client { return view.ClientOf(r, h.cfg, h.ca() != nil) }

func (h *handler) overview(r *http.Request, q view.Query) (*view.Overview, error) {
	return h.views.Overview(r.Context(), q)
}

func (h *handler) charts(r *http.Request, q view.Query) (view.Page[view.ChartSummary], error) {
	return h.views.Charts(r.Context(), q)
}

func (h *handler) chart(r *http.Request, q view.Query) (*view.Chart, error) {
	return h.views.Chart(r.Context(), h.client(r), r.PathValue("name"), r.FormValue("version"), q)
}

func (h *handler) images(r *http.Request, q view.Query) (view.Page[view.ImageSummary], error) {
	return h.views.Images(r.Context(), q)
}

func (h *handler) image(r *http.Request, q view.Query) (*view.Image, error) {
	want := view.Tag{Tag: r.FormValue("tag"), Digest: digest.Digest(r.FormValue("digest"))}
	return h.views.Image(r.Context(), h.client(r), r.PathValue("name"), want, q)
}

func (h *handler) plainFiles(r *http.Request, q view.Query) (view.Page[view.File], error) {
	return h.views.Files(r.Context(), h.client(r), q)
}

func (h *handler) sources(r *http.Request, q view.Query) (*view.Sources, error) {
	return h.views.Sources(r.Context(), h.client(r), q), nil
}

func (h *handler) signers(r *http.Request, q view.Query) (view.Page[view.SignedName], error) {
	return h.views.Signers(r.Context(), q)
}

func (h *handler) misses(r *http.Request, q view.Query) (view.Page[airgap.Miss], error) {
	return h.views.Misses(r.Context(), q)
}

func (h *handler) audit(r *http.Request, q view.Query) (*view.AuditLog, error) {
	return h.views.Audit(r.Context(), q)
}

func (h *handler) site(r *http.Request, _ view.Query) (setup.Site, error) {
	return h.views.Site(r.Context(), h.ca())
}

func (h *handler) connection(r *http.Request, q view.Query) (*view.Connection, error) {
	site, err := h.site(r, q)
	if err != nil {
		return nil, err
	}
	return view.Connect(site, h.client(r), r.PathValue("target"), r.FormValue("address"))
}

func (h *handler) status(r *http.Request, _ view.Query) (*control.Status, error) {
	return h.service.Status(r.Context(), h.cfg)
}

func (h *handler) startSync(w http.ResponseWriter, r *http.Request) error {
	if _, err := h.mirror.Online(); err != nil {
		return refusal{http.StatusConflict, err.Error()}
	}
	h.service.Scheduler.Wake()
	if fromForm(r) {
		http.Redirect(w, r, "/?asked", http.StatusSeeOther)
		return nil
	}
	w.Header().Set("Location", "/api/v1/status")
	sendJSON(w, http.StatusAccepted, struct {
		Message string `json:"message"`
	}{"a sync will start as soon as none is running; see /api/v1/status"})
	return nil
}

func fromForm(r *http.Request) bool { return r.Method == http.MethodPost && acceptsHTML(r) }

func acceptsHTML(r *http.Request) bool { return strings.HasPrefix(r.Header.Get("Accept"), "text/html") }
