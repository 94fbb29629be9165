package registry

import (
	"context"
	"errors"
	"net/http"
	"path"
	"slices"

	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/store"
)

// servePath answers all that is outside /v2/. A path that ends in index.yaml, .tgz or .tgz.prov can be
// a chart repository's or a plain file's. It is first taken as the former, unless such a file is known.
func (h *fileAPI) servePath(w http.ResponseWriter, r *http.Request) error {
	file, ok := h.locator.fileOf(r)
	if !ok || !auth.RightsOf(r.Context()).MayPull(file.repo) {
		return h.helm.serveHelm(w, r)
	}
	chart, err := h.chartByURL(r, file)
	switch {
	case err != nil:
		return err
	case chart != nil:
		return h.helm.serveChartByURL(w, r, chart)
	case file.likeChart && !h.knowsQuery(r, file):
		return h.helm.serveHelm(w, r)
	case !file.likeChart || h.outranksCharts(r, file):
		return h.serveFile(w, r, file)
	}
	err = h.helm.serveHelm(w, r)
	if !isNotFound(err) && !errors.Is(err, errUpstreamDenied) && !errors.Is(err, errUpstreamFailed) {
		return err
	}
	if h.cfg.Offline && h.helm.missesChart(r) && !h.storesFile(r.Context(), file) {
		return err
	}
	fileErr := h.serveFile(w, r, file)
	switch {
	case !isNotFound(fileErr):
		return fileErr
	case isNotFound(err) && file.mirrored:
		return refuse(http.StatusNotFound, codeNameUnknown, "%v\nas a plain file: %v", err, fileErr)
	default:
		return err
	}
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*refusal](err)
	return ok && refusal.status == http.StatusNotFound
}

func (h *fileAPI) storesFile(ctx context.Context, file askedFile) bool {
	_, err := h.storedFile(ctx, file)
	return err == nil
}

// outranksCharts reports whether a file is served in place of what a chart repository would have at its
// path. What the config or an import brought outranks what clients pulled through. Where both are such,
// an archive is the file, whose sum is promised, and an index is Atoll's, without which no chart is found.
func (h *fileAPI) outranksCharts(r *http.Request, file askedFile) bool {
	ctx := r.Context()
	stored, err := h.storedFile(ctx, file)
	_, listed := h.cfg.FileAt(file.name)
	if err != nil && !errors.Is(err, store.ErrDamaged) && !listed {
		return false
	}
	pulledThrough := !listed && err == nil && stored.Origin == store.PulledThrough
	if path.Base(r.URL.Path) == indexFile {
		return !pulledThrough && (file.original || !h.helm.mirrorsCharts(ctx, h.locator.folderOf(r).repo))
	}
	return !pulledThrough || !slices.ContainsFunc(ChartsAt(file.name), func(c ChartVersion) bool { return c.Stored(ctx, h.store) })
}

// mirrorsCharts reports whether folder has charts other than those that clients pulled through.
func (h *helmAPI) mirrorsCharts(ctx context.Context, folder string) bool {
	repos, _ := h.repositoriesIn(ctx, folder) // whichever is served meets the failure too
	return h.configuresFolder(ctx, folder) || slices.ContainsFunc(repos, func(repo string) bool {
		contents, err := h.store.Contents(ctx, repo)
		return err == nil && slices.ContainsFunc(contents.Charts, func(c *store.Chart) bool { return c.Record.Origin != store.PulledThrough })
	})
}

// missesChart says whether a request that gets nothing is remembered as one for a chart, or else for a file.
func (h *helmAPI) missesChart(r *http.Request) bool {
	folder := h.locator.folderOf(r)
	name := path.Base(r.URL.Path)
	if name == indexFile {
		return true
	}
	stem, _, _ := chartFile(name)
	repos, _ := h.repositoriesIn(r.Context(), folder.repo)
	_, indexMissed := h.missedIndexes.Peek(folder.repo)
	ofCharts := len(repos) > 0 || indexMissed || h.configuresFolder(r.Context(), folder.repo) || fromHelm(r)
	return ofCharts && len(readings(folder, stem)) > 0
}
