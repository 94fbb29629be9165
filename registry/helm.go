package registry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/internal/cache"
	"github.com/atoll/atoll/registry/internal/helmindex"
	"github.com/atoll/atoll/registry/store"
)

const (
	indexFile        = "index.yaml"
	provenanceSuffix = ".prov"
)

// helmAPI answers as a classic chart repository does.
type helmAPI struct {
	*server
	indexes *helmindex.Cache
	// missedIndexes are the folders whose index clients lately asked for in vain.
	missedIndexes *cache.Cache[string, struct{}]
}

func newHelmAPI(shared *server) *helmAPI {
	return &helmAPI{
		server:        shared,
		indexes:       helmindex.NewCache(),
		missedIndexes: cache.New[string](cachedNames, cache.One[struct{}]),
	}
}

// serveHelm answers /PATH/index.yaml, /PATH/NAME-VERSION.tgz and the .prov beside it.
func (h *helmAPI) serveHelm(w http.ResponseWriter, r *http.Request) error {
	_, file := path.Split(r.URL.Path)
	at := h.locator.folderOf(r)
	if at.repo != "" && !naming.Valid(at.repo) {
		return refuse(http.StatusNotFound, codeNameUnknown, "there is no chart repository at this path")
	}
	if file == indexFile {
		return h.serveIndex(w, r, at)
	}
	if stem, provenance, ok := chartFile(file); ok {
		return orNotFound(h.serveArchive(w, r, at, stem, provenance), codeManifestUnknown, "there is no %q%s", r.URL.Path, at.hint())
	}
	return refuse(http.StatusNotFound, codeNameUnknown, "there is nothing at this path; a chart repository answers PATH/index.yaml, and a file is at /HOST/PATH")
}

func (h *helmAPI) serveArchive(w http.ResponseWriter, r *http.Request, folder location, stem string, provenance bool) error {
	c, m, err := h.servedArchive(r, folder, stem)
	if err == nil {
		return h.sendArchive(w, r, c, m, provenance)
	}
	if !provenance && h.missesChart(r) {
		h.noteArchive(r, c, nil, err)
	}
	return err
}

// sendArchive sends the archive of the chart c, or its provenance, as its manifest m has it.
func (h *helmAPI) sendArchive(w http.ResponseWriter, r *http.Request, c reading, m *store.Manifest, provenance bool) error {
	h.store.Pulls.Note(c.at.repo, m.Digest)
	if provenance {
		return h.sendChartFile(w, r, c.at.repo, m.ChartProvenance().Digest, "text/plain; charset=utf-8")
	}
	h.noteArchive(r, c, m, nil)
	return h.sendChartFile(w, r, c.at.repo, m.ChartArchive().Digest, "application/gzip")
}

// servedArchive returns the manifest that this client gets for the chart whose file is called stem.
func (h *helmAPI) servedArchive(r *http.Request, folder location, stem string) (reading, *store.Manifest, error) {
	ctx := r.Context()
	c, d, err := h.findChart(r, folder, stem)
	if err != nil {
		return c, nil, err
	}
	original, err := h.verifiedChart(ctx, c.at.repo, d)
	if err != nil {
		return c, nil, err
	}
	m, err := h.servedManifest(ctx, c.at, original, c.version)
	return c, m, err
}

func (h *helmAPI) sendChartFile(w http.ResponseWriter, r *http.Request, repo string, d digest.Digest, mediaType string) error {
	content, ok := h.store.Unstored.Blob(repo, d)
	if !ok {
		return h.sendStored(w, r, repo, d, mediaType)
	}
	setBlobHeaders(w, d, mediaType)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	return nil
}

// findChart returns the chart whose file is called stem, from the store or else the upstream.
// With an error it returns the likeliest reading, if there is any.
func (h *helmAPI) findChart(r *http.Request, folder location, stem string) (reading, digest.Digest, error) {
	ctx := r.Context()
	candidates := auth.Pullable(auth.RightsOf(ctx), archiveReadings(folder, stem), func(c reading) string { return c.at.repo })
	for _, c := range candidates {
		contents, err := h.store.Contents(ctx, c.at.repo)
		if err != nil {
			return c, "", err
		}
		chart := contents.Chart(c.version)
		if err := contents.Unreadable[naming.Tag(c.version)]; chart == nil && errors.Is(err, store.ErrDamaged) {
			return c, "", err
		}
		if chart == nil {
			continue
		}
		d, err := h.bestManifest(ctx, c, chart)
		return c, d, err
	}
	if h.cfg.Offline && !h.missesChart(r) {
		return reading{}, "", store.ErrNotFound
	}
	h.pulled(folder, PullChart, false)
	var failure, absence error
	for _, c := range candidates {
		if !folder.mirrored || !naming.ValidTag(naming.Tag(c.version)) {
			continue
		}
		d, err := h.Upstream.Manifest(ctx, c.at.repo, naming.Tag(c.version))
		if err == nil {
			return c, d, nil
		} else if !errors.Is(err, store.ErrNotFound) {
			failure = cmp.Or(failure, err)
		}
		absence = cmp.Or(absence, err)
	}
	return cmp.Or(candidates...), "", cmp.Or(failure, absence, store.ErrNotFound)
}

// bestManifest returns that of a stored chart, unless the upstream has a better one by now, or its signature.
func (h *helmAPI) bestManifest(ctx context.Context, c reading, chart *store.Chart) (digest.Digest, error) {
	h.pulled(c.at, PullChart, true)
	if !chart.Record.Provisional() && !h.withheldChart(ctx, chart) {
		return chart.Manifest, nil
	}
	return h.resolve(ctx, c.at, naming.Tag(c.version))
}
