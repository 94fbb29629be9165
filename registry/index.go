package registry

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/internal/helmindex"
	"github.com/atoll/atoll/registry/store"
)

func (h *handler) serveIndex(w http.ResponseWriter, r *http.Request, at location) error {
	source, err := h.indexSource(r.Context(), at)
	if errors.Is(err, store.ErrNotFound) && h.awaitsCharts(r.Context(), at) {
		helmindex.Empty().ServeHTTP(w, r)
		return nil
	}
	if err != nil {
		h.missedIndexes.Put(strings.Clone(at.repo), struct{}{})
		return orNotFound(err, codeNameUnknown, "there are no charts directly under %s%s", at.repo, at.indexHint())
	}
	index, err := h.indexes.Get(at.repo, at.address.String(), source, func(c *store.Chart) (*store.Chart, error) { return h.servedChart(r.Context(), at, c) })
	if err != nil {
		return err
	}
	index.ServeHTTP(w, r)
	return nil
}

// awaitsCharts reports whether the caller could upload a folder's first chart. helm cm-push reads
// the index before it does, and helm repo add too. To anyone else an empty folder is more likely a typo.
func (h *handler) awaitsCharts(ctx context.Context, folder location) bool {
	return !folder.mirrored && h.takesPushes(folder) && auth.RightsOf(ctx).MayPushSomeUnder(folder.repo)
}

func (at location) indexHint() string {
	if at.mirrored {
		return at.hint() + "; a registry has no index, so its charts are listed only once they are stored"
	}
	return ""
}

// indexSource gathers what the index at a path lists.
func (h *handler) indexSource(ctx context.Context, at location) (source helmindex.Source, err error) {
	rights := auth.RightsOf(ctx)
	source.Readers = rights.KeyUnder(at.repo)
	if at.repo == "" {
		source.Charts, err = h.rootCharts(ctx)
		source.Charts = h.verifiedCharts(ctx, slices.DeleteFunc(source.Charts, h.unlisted))
		return source, err
	}
	upstreamErr := store.ErrNotFound
	if at.mirrored {
		var listing Listing
		if listing, upstreamErr = h.Upstream.Charts(ctx, at.repo); upstreamErr == nil {
			source.Offered = pullableListing{listing, at.repo, rights}
		} else if errors.Is(upstreamErr, ErrAskLeader) {
			return source, upstreamErr
		}
	}
	repos, err := h.repositoriesIn(ctx, at.repo)
	if err != nil {
		return source, err
	}
	if len(repos) == 0 && !h.configuresFolder(ctx, at.repo) && upstreamErr != nil {
		return source, upstreamErr
	}
	source.Charts, err = h.listedCharts(ctx, repos...)
	return source, err
}

// listedCharts returns the stored charts that an index lists of repos, each one's newest first.
func (h *handler) listedCharts(ctx context.Context, repos ...string) (charts []*store.Chart, err error) {
	for _, repo := range repos {
		contents, err := h.store.Contents(ctx, repo)
		if err != nil {
			return nil, err
		}
		charts = append(charts, contents.Without(h.unlisted).Charts...)
	}
	return h.verifiedCharts(ctx, charts), nil
}

// configuresFolder reports whether the config has a chart in folder that the caller may pull.
func (h *handler) configuresFolder(ctx context.Context, folder string) bool {
	return slices.ContainsFunc(h.cfg.RepoCharts(), func(c config.Chart) bool {
		return c.Repo.Name() == folder && auth.RightsOf(ctx).MayPull(c.Repo.ChartName(c.Name))
	})
}

// unlisted reports whether a client fetched c before the config took charge of its chart.
// Its images may be missing, so no range must lead to it.
func (h *handler) unlisted(c *store.Chart) bool {
	return c.Record.Origin == store.PulledThrough && h.cfg.ConfiguresChart(c.Repo)
}

// servedChart returns the copy of c that clients at this location get, or nil if it has none.
func (h *handler) servedChart(ctx context.Context, at location, c *store.Chart) (*store.Chart, error) {
	at.repo = c.Repo
	d, err := h.served(ctx, at, c.Identity())
	if err == nil && d != c.Manifest {
		c, err = h.store.Manifests.Chart(ctx, c.Repo, d)
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNotChart) {
		h.Log.Warn("a chart is left out of its index", "repository", at.repo, "error", err)
		return nil, nil
	}
	return c, err
}
