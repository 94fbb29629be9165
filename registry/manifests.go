package registry

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

func parseDigest(text string) (digest.Digest, error) {
	d := digest.Digest(text)
	if err := store.ValidateDigest(d); err != nil {
		return "", refuse(http.StatusBadRequest, codeDigestInvalid, "%q is not a digest: %v", text, err)
	}
	return d, nil
}

func (h *handler) getManifest(w http.ResponseWriter, r *http.Request, at location, reference string) error {
	m, err := h.findManifest(r, at, reference)
	h.noteManifest(r, at, reference, m, err)
	if err != nil {
		return orNotFound(err, codeManifestUnknown, "%s has no manifest %s%s", at.repo, reference, at.hint())
	}
	etag := setDigest(w, m.Digest)
	if r.Header.Get("If-None-Match") == etag {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	writeBody(w, m.MediaType, m.Raw)
	return nil
}

// findManifest returns the manifest that this client gets for a tag or a digest.
func (h *handler) findManifest(r *http.Request, at location, reference string) (*store.Manifest, error) {
	ctx := r.Context()
	if err := checkReference(reference); err != nil {
		return nil, err
	}
	h.pullingManifest(ctx, at, reference)
	d, err := h.resolve(ctx, at, reference)
	if err != nil {
		return nil, err
	}
	m, err := h.store.ServedManifest(ctx, at.repo, d)
	if err == nil {
		m, err = h.verifiedManifest(r, at, reference, m)
	}
	if err == nil && (at.mirrored || len(h.cfg.GC.Keep) > 0) {
		h.store.Pulls.Note(at.repo, m.Digest)
	}
	if err != nil || naming.IsDigest(reference) || !m.IsChart() {
		return m, err
	}
	return h.servedManifest(ctx, at, m, naming.Version(reference))
}

// servedManifest is served for the chart m, which a client has asked for as version.
func (h *handler) servedManifest(ctx context.Context, at location, m *store.Manifest, version string) (*store.Manifest, error) {
	d, err := h.served(ctx, at, config.ChartVersion{Version: version, Manifest: m.Digest, Archive: m.ChartArchive().Digest})
	if err != nil {
		return nil, err
	}
	if d == m.Digest {
		return m, nil
	}
	return h.store.ServedManifest(ctx, at.repo, d)
}

func checkReference(reference string) (err error) {
	if naming.IsDigest(reference) {
		_, err = parseDigest(reference)
	} else if !naming.ValidTag(reference) {
		err = store.ErrNotFound
	}
	return err
}

// resolve returns the stored manifest that a valid reference stands for, before any rewriting.
func (h *handler) resolve(ctx context.Context, at location, reference string) (digest.Digest, error) {
	if !at.mirrored || naming.FileTag(reference) { // no registry has a say in what a file holds
		return h.resolveStored(ctx, at, reference)
	}
	d, upstreamErr := h.Upstream.Manifest(ctx, at.repo, reference)
	if !errors.Is(upstreamErr, store.ErrNotFound) {
		return d, upstreamErr
	}
	d, err := h.resolveStored(ctx, at, reference)
	if errors.Is(err, store.ErrNotFound) {
		return "", upstreamErr // which says whether it may exist
	}
	return d, err
}

func (h *handler) resolveStored(ctx context.Context, at location, reference string) (digest.Digest, error) {
	if naming.IsDigest(reference) {
		_, err := h.store.ServedManifest(ctx, at.repo, digest.Digest(reference))
		return digest.Digest(reference), err
	}
	return h.store.Catalog.Resolve(ctx, at.repo, reference)
}

// served returns the manifest that stands for the chart v at this location.
func (h *handler) served(ctx context.Context, at location, v config.ChartVersion) (digest.Digest, error) {
	d := v.Manifest
	if at.address == (config.Address{}) {
		return d, nil
	}
	record, err := h.store.Manifests.Record(ctx, at.repo, d)
	if err != nil {
		return d, err
	}
	target := record.Style(h.cfg, at.repo, v).Target(at.address)
	if target == "" {
		return d, nil
	}
	if !record.Rewritten() {
		variant, _ := h.store.Unstored.Variant(store.Ref{Repo: at.repo, Digest: d}, target)
		return cmp.Or(variant, d), nil
	}
	if rewritten, ok := record.Chart.Variants[target]; ok {
		return rewritten, nil
	}
	// The original would be cached by name and version, and never fetched again.
	if h.Archives == nil {
		return "", store.ErrNotFound
	}
	chart, err := h.store.Manifests.Chart(ctx, at.repo, d)
	if err != nil {
		return "", err
	}
	return h.Archives.Variant(ctx, chart, target)
}
