package registry

import (
	"net/http"
	"strings"

	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/internal/transparent"
	"github.com/atoll/atoll/registry/store"
)

// A classic repository may keep an archive at any URL, often on another host. Atoll's index leads
// to its own paths, but a client may have the upstream's index from before, or the URL itself.

// chartByURL returns the chart whose archive or provenance its upstream has where r asks, or nil.
func (h *fileAPI) chartByURL(r *http.Request, file askedFile) (*store.Chart, error) {
	if !transparent.Is(r) {
		return nil, nil
	}
	if _, listed := h.cfg.FileAt(file.name); listed || h.storesFile(r.Context(), file) {
		return nil, nil
	}
	origins, err := h.store.Catalog.Origins(r.Context())
	if err != nil {
		return nil, err
	}
	if archive, provenance := strings.CutSuffix(r.URL.EscapedPath(), provenanceSuffix); provenance {
		file = h.locator.parseFile(archive)
	}
	chart := origins.ChartAt(file.name.WithQuery(strings.TrimSuffix(r.URL.RawQuery, provenanceSuffix)))
	if chart == nil || !auth.RightsOf(r.Context()).MayPull(chart.Repo) {
		return nil, nil
	}
	return chart, nil
}

func (h *helmAPI) serveChartByURL(w http.ResponseWriter, r *http.Request, chart *store.Chart) error {
	c := reading{location{repo: chart.Repo, mirrored: true}, chart.Metadata.Version}
	d, err := h.bestManifest(r.Context(), c, chart)
	if err != nil {
		return err
	}
	m, err := h.verifiedChart(r.Context(), chart.Repo, d)
	if err != nil {
		return err
	}
	// Helm appends the suffix to the whole URL, and Atoll to its path.
	provenance := strings.HasSuffix(r.URL.Path, provenanceSuffix) || strings.HasSuffix(r.URL.RawQuery, provenanceSuffix)
	err = h.sendArchive(w, r, c, m, provenance)
	return orNotFound(err, codeManifestUnknown, "there is no %q", transparent.Path(r))
}
