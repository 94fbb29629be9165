package registry

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/registry/internal/helmindex"
	"github.com/atoll/atoll/registry/store"
)

// parallelLists bounds the lists that are being made. Unlike an index, each is made anew.
const parallelLists = 4

func (h *museumAPI) listCharts(w http.ResponseWriter, r *http.Request, asked museumRequest) error {
	ctx := r.Context()
	offset, err := queryNumber(r, "offset", 0, 0)
	if err != nil {
		return err
	}
	limit, err := queryNumber(r, "limit", 1, math.MaxInt)
	if err != nil {
		return err
	}
	list, err := h.encodeList(ctx, asked, offset, limit)
	if err == nil {
		writeBody(w, "application/json", list)
	}
	return err
}

func (h *museumAPI) encodeList(ctx context.Context, asked museumRequest, offset, limit int) ([]byte, error) {
	if err := h.listing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer h.listing.Release(1)
	repos, err := h.repositoriesIn(ctx, asked.folder.repo)
	if err != nil {
		return nil, err
	}
	charts, err := h.listedCharts(ctx, repos...)
	if err != nil {
		return nil, err
	}
	byName := map[string][]*store.Chart{}
	for _, c := range charts {
		name := helmindex.NameOf(c)
		byName[name] = append(byName[name], c)
	}
	names := slices.Sorted(maps.Keys(byName))
	names = names[min(offset, len(names)):]
	page := map[string][]helmindex.Entry{}
	for _, name := range names[:min(limit, len(names))] {
		entries, err := h.museumEntries(ctx, asked, byName[name]...)
		if err != nil {
			return nil, err
		}
		if len(entries) > 0 {
			page[name] = entries
		}
	}
	return json.Marshal(page)
}

func queryNumber(r *http.Request, key string, least, absent int) (int, error) {
	query := r.URL.Query()
	if !query.Has(key) {
		return absent, nil
	}
	n, err := strconv.Atoi(query.Get(key))
	if err != nil || n < least {
		return 0, refuse(http.StatusBadRequest, codeUnsupported, "%s is %.40q; give a whole number of at least %d", key, query.Get(key), least)
	}
	return n, nil
}

func (h *museumAPI) listVersions(w http.ResponseWriter, r *http.Request, asked museumRequest) error {
	charts, err := h.listedCharts(r.Context(), asked.repo())
	if err != nil {
		return err
	}
	entries, err := h.museumEntries(r.Context(), asked, charts...)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return errNoChart
	}
	return writeJSON(w, "application/json", entries)
}

func (h *museumAPI) getVersion(w http.ResponseWriter, r *http.Request, asked museumRequest) error {
	c, err := h.askedVersion(r.Context(), asked)
	if err != nil {
		return err
	}
	entries, err := h.museumEntries(r.Context(), asked, c)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return asked.noSuchVersion()
	}
	return writeJSON(w, "application/json", entries[0])
}

func (h *museumAPI) getValues(w http.ResponseWriter, r *http.Request, asked museumRequest) error {
	c, err := h.askedVersion(r.Context(), asked)
	if err != nil {
		return err
	}
	values, err := h.Unpacker.Values(r.Context(), c)
	if err != nil {
		return orUnprocessable(err)
	}
	if values == nil {
		return refuse(http.StatusNotFound, codeBlobUnknown, "%s %s has no values.yaml", c.Repo, c.Metadata.Version)
	}
	writeBody(w, "application/yaml", values)
	return nil
}

func (h *museumAPI) getTemplates(w http.ResponseWriter, r *http.Request, asked museumRequest) error {
	c, err := h.askedVersion(r.Context(), asked)
	if err != nil {
		return err
	}
	templates, values, err := h.Unpacker.Templates(r.Context(), c)
	if err != nil {
		return orUnprocessable(err)
	}
	return writeJSON(w, "application/json", struct {
		Templates []*chart.File   `json:"templates"`
		Values    json.RawMessage `json:"values"`
	}{templates, values})
}

// orUnprocessable keeps a chart's own faults from counting as the server's.
func orUnprocessable(err error) error {
	if errors.Is(err, store.ErrNotChart) {
		return refuse(http.StatusUnprocessableEntity, codeManifestInvalid, "%v", err)
	}
	return err
}

// askedVersion returns the listed chart that Helm would take for a version or a range. For latest,
// that is the newest that is no prerelease.
func (h *museumAPI) askedVersion(ctx context.Context, asked museumRequest) (*store.Chart, error) {
	contents, err := h.store.Contents(ctx, asked.repo())
	if err != nil {
		return nil, err
	}
	versions := asked.Version
	if versions == "latest" {
		versions = "*"
	}
	if err := contents.UnreadableWithin(versions); err != nil {
		return nil, err
	}
	c := contents.Without(func(c *store.Chart) bool { return h.unlisted(c) || h.withheldChart(ctx, c) }).Within(versions)
	if c == nil || c.Record.VendoredFallback() {
		return nil, asked.noSuchVersion()
	}
	return c, nil
}

func (m museumRequest) noSuchVersion() error {
	return refuse(http.StatusNotFound, codeManifestUnknown, "%.300s has no version %.140q", m.repo(), m.Version)
}

// museumEntries returns the index's entries of charts, with URLs that start at the repository's own.
func (h *museumAPI) museumEntries(ctx context.Context, asked museumRequest, charts ...*store.Chart) ([]helmindex.Entry, error) {
	var entries []helmindex.Entry
	for _, c := range charts {
		form, err := h.servedChart(ctx, asked.folder, c)
		if err != nil {
			return nil, err
		}
		if form != nil {
			entries = append(entries, helmindex.EntryOf(c, form, asked.Path == ""))
		}
	}
	return entries, nil
}
