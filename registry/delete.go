package registry

import (
	"context"
	"net/http"

	"github.com/atoll/atoll/config/naming"
)

func (h *handler) deleteManifest(w http.ResponseWriter, r *http.Request, at location, reference string) error {
	if err := h.unpublish(r.Context(), at.repo, reference); err != nil {
		return orNotFound(err, codeManifestUnknown, "%s has no manifest %s", at.repo, reference)
	}
	h.Log.Info("deleted", "repository", at.repo, "reference", reference)
	w.WriteHeader(http.StatusAccepted)
	return nil
}

// unpublish is the one way for a client to remove a tag, or by its digest a manifest with all its tags.
func (h *handler) unpublish(ctx context.Context, repo, reference string) error {
	immutables, unlock := h.lockImmutables(repo)
	defer unlock()
	if !naming.IsDigest(reference) {
		if err := immutables.checkUntag(ctx, reference); err != nil {
			return err
		}
		return h.store.Untag(ctx, repo, reference)
	}
	d, err := parseDigest(reference)
	if err != nil {
		return err
	}
	if err := immutables.checkDelete(ctx, d); err != nil {
		return err
	}
	return h.store.DeleteManifest(ctx, repo, d)
}

func (h *handler) deleteBlob(w http.ResponseWriter, r *http.Request, at location, reference string) error {
	d, err := parseDigest(reference)
	if err != nil {
		return err
	}
	immutables, unlock := h.lockImmutables(at.repo)
	defer unlock()
	if err := immutables.checkDelete(r.Context(), d); err != nil {
		return err
	}
	if err := h.store.Blobs.Unlink(r.Context(), at.repo, d); err != nil {
		return orNotFound(err, codeBlobUnknown, "%s has no blob %s", at.repo, d)
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}
