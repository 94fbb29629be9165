package registry

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/internal/transparent"
	"github.com/atoll/atoll/registry/store"
)

// referrersPerPage keeps a page of referrers well within the size of a manifest.
const referrersPerPage = 1000

func (h *ociAPI) listRepositories(w http.ResponseWriter, r *http.Request, _ location, _ string) error {
	names, err := h.store.Catalog.Listed(r.Context())
	if err != nil {
		return err
	}
	names = pullableNames(r.Context(), names)
	names, err = page(w, r, names, len(names))
	if err != nil {
		return err
	}
	return writeJSON(w, "application/json", struct {
		Repositories []string `json:"repositories"`
	}{names})
}

func (h *ociAPI) listTags(w http.ResponseWriter, r *http.Request, at location, _ string) error {
	tags, err := h.tags(r, at)
	if err != nil {
		return orNotFound(err, codeNameUnknown, "there is no repository %s%s", at.repo, at.hint())
	}
	tags, err = page(w, r, tags, len(tags))
	if err != nil {
		return err
	}
	route, _ := parseRoute(transparent.Path(r))
	return writeJSON(w, "application/json", struct {
		Name string   `json:"name"`
		Tags []string `json:"tags"`
	}{route.name, tags})
}

// tags returns the stored tags and, as far as it answers, the upstream's.
func (h *ociAPI) tags(r *http.Request, at location) ([]string, error) {
	var offered []string
	upstreamErr := store.ErrNotFound
	if at.mirrored {
		offered, upstreamErr = h.Upstream.Tags(r.Context(), at.repo)
	}
	stored, err := h.store.Catalog.Has(r.Context(), at.repo)
	if err != nil {
		return nil, err
	}
	contents, err := h.store.Contents(r.Context(), at.repo)
	if err != nil {
		return nil, err
	}
	if (!stored || contents.OnlyFiles()) && upstreamErr != nil {
		return nil, upstreamErr
	}
	listed := contents.Without(h.unlisted).ListedTags
	if h.Signatures.Applies(at.repo) {
		listed = without(listed, func(tag string) bool { return h.withheldTag(r.Context(), at.repo, tag) })
	}
	if len(offered) == 0 {
		return listed, nil
	}
	offered = slices.DeleteFunc(slices.Clone(offered), naming.FileTag)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(listed, offered)))), nil
}

func (h *ociAPI) listReferrers(w http.ResponseWriter, r *http.Request, at location, reference string) error {
	subject, err := parseDigest(reference)
	if err != nil {
		return err
	}
	var upstreamErr error
	if at.mirrored {
		upstreamErr = h.Upstream.Referrers(r.Context(), at.repo, subject)
	}
	referrers, err := h.store.Catalog.Referrers(r.Context(), at.repo, subject)
	if err != nil {
		return err
	}
	referrers = slices.Concat(referrers, h.store.Unstored.Referrers(store.Ref{Repo: at.repo, Digest: subject}))
	if len(referrers) == 0 && upstreamErr != nil && !errors.Is(upstreamErr, store.ErrNotFound) {
		return upstreamErr
	}

	only := r.URL.Query().Get("artifactType")
	if only != "" {
		w.Header().Set("OCI-Filters-Applied", "artifactType")
	}
	byDigest := map[string]ocispec.Descriptor{}
	for _, referrer := range referrers {
		if only == "" || referrer.ArtifactType == only {
			byDigest[referrer.Digest.String()] = referrer
		}
	}
	digests, err := page(w, r, slices.Sorted(maps.Keys(byDigest)), referrersPerPage)
	if err != nil {
		return err
	}
	index := ocispec.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageIndex, Manifests: []ocispec.Descriptor{}}
	for _, d := range digests {
		index.Manifests = append(index.Manifests, byDigest[d])
	}
	return writeJSON(w, index.MediaType, index)
}

// page returns the part of a sorted list that n and last ask for, and links to the next.
func page(w http.ResponseWriter, r *http.Request, sorted []string, size int) ([]string, error) {
	query := r.URL.Query()
	if text := query.Get("n"); text != "" {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 {
			return nil, refuse(http.StatusBadRequest, codeUnsupported, "n is %q; give a whole number", text)
		}
		size = min(size, n)
	}
	first, found := slices.BinarySearch(sorted, query.Get("last"))
	if found {
		first++
	}
	items := sorted[first:]
	if size == 0 || len(items) == 0 {
		return []string{}, nil
	}
	if len(items) > size {
		items = items[:size]
		query.Set("last", items[size-1])
		w.Header().Set("Link", fmt.Sprintf(`<%s>; rel="next"`, &url.URL{Path: transparent.Path(r), RawQuery: query.Encode()}))
	}
	return items, nil
}
