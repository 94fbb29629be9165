package registry

import (
	"net/http"

	"github.com/opencontainers/go-digest"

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

func (h *ociAPI) getManifest(w http.ResponseWriter, r *http.Request, at location, reference string) error {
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
func (h *ociAPI) findManifest(r *http.Request, at location, reference string) (*store.Manifest, error) {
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

func checkReference(reference string) (err error) {
	if naming.IsDigest(reference) {
		_, err = parseDigest(reference)
	} else if !naming.ValidTag(reference) {
		err = store.ErrNotFound
	}
	return err
}
