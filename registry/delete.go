package registry

import "net/http"

func (h *ociAPI) deleteManifest(w http.ResponseWriter, r *http.Request, at location, reference string) error {
	if err := h.publisher.unpublish(r.Context(), at.repo, reference); err != nil {
		return orNotFound(err, codeManifestUnknown, "%s has no manifest %s", at.repo, reference)
	}
	h.Log.Info("deleted", "repository", at.repo, "reference", reference)
	w.WriteHeader(http.StatusAccepted)
	return nil
}

func (h *ociAPI) deleteBlob(w http.ResponseWriter, r *http.Request, at location, reference string) error {
	d, err := parseDigest(reference)
	if err != nil {
		return err
	}
	immutables, unlock := h.publisher.lockImmutables(at.repo)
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
