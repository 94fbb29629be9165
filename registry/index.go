package registry

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/internal/helmindex"
	"github.com/atoll/atoll/registry/store"
)

func (h *helmAPI) serveIndex(w http.ResponseWriter, r *http.Request, at location) error {
	source, err := h.indexSource(r.Context(), at)
	if errors.Is(err, store.ErrNotFound) && h.awaitsCharts(r.Context(), at) {
		helmindex.Empty().ServeHTTP(w, r)
		return nil
	}
	if err != nil {
		h.missedIndexes.Put(strings.Clone(at.repo), struct{}{})
		return orNotFound(err, codeNameUnknown, "there are no charts directly under %s%s", at.repo, at.indexHint())
	}
	served := func(c *store.Chart) (*store.Chart, error) { return h.servedChart(r.Context(), at, c) }
	index, err := h.indexes.Get(at.repo, at.address.String(), source, served)
	if err != nil {
		return err
	}
	index.ServeHTTP(w, r)
	return nil
}

// awaitsCharts reports whether the caller could upload a folder's first chart. helm cm-push reads
// the index before it does, and helm repo add too. To anyone else an empty folder is more likely a typo.
func (h *helmAPI) awaitsCharts(ctx context.Context, folder location) bool {
	return !folder.mirrored && h.locator.takesPushes(folder) && auth.RightsOf(ctx).MayPushSomeUnder(folder.repo)
}

func (at location) indexHint() string {
	if at.mirrored {
		return at.hint() + "; a registry has no index, so its charts are listed only once they are stored"
	}
	return ""
}

// indexSource gathers what the index at a path lists.
func (h *helmAPI) indexSource(ctx context.Context, at location) (source helmindex.Source, err error) {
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
		listing, upstreamErr = h.Upstream.Charts(ctx, at.repo)
		if upstreamErr == nil {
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
