package registry

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/store"
)

func (h *ociAPI) startUpload(w http.ResponseWriter, r *http.Request, at location, _ string) error {
	query := r.URL.Query()
	if d := digest.Digest(query.Get("mount")); d != "" && h.mount(r, at.repo, query.Get("from"), d) {
		created(w, "/v2/"+at.repo+"/blobs/", d)
		return nil
	}
	if query.Has("digest") {
		return h.uploadAtOnce(w, r, at, query.Get("digest"))
	}
	upload, err := h.store.Uploads.Start(r.Context(), at.repo)
	if err != nil {
		return err
	}
	return pauseUpload(w, at, upload, http.StatusAccepted)
}

// mount links a stored blob into repo. If it cannot, the client is to upload the blob.
func (h *ociAPI) mount(r *http.Request, repo, from string, d digest.Digest) bool {
	if d.Validate() != nil {
		return false
	}
	rights := auth.RightsOf(r.Context())
	if from == "" {
		return rights.MayPullAll() && h.store.Blobs.Link(r.Context(), repo, store.AnyRepo, d) == nil
	}
	from = naming.Canonical(from)
	return naming.Valid(from) && rights.MayPull(from) && h.store.Blobs.Link(r.Context(), repo, from, d) == nil
}

func (h *ociAPI) uploadAtOnce(w http.ResponseWriter, r *http.Request, at location, want string) error {
	d, err := parseDigest(want)
	if err != nil {
		return err
	}
	defer h.store.Hold(d)()
	if err := h.publisher.putBlob(r.Context(), at.repo, ocispec.Descriptor{Digest: d, Size: r.ContentLength}, body(w, r)); err != nil {
		return err
	}
	created(w, "/v2/"+at.repo+"/blobs/", d)
	return nil
}

func (h *ociAPI) continueUpload(w http.ResponseWriter, r *http.Request, at location, id string) error {
	upload, err := h.store.Uploads.Resume(r.Context(), at.repo, id)
	if err != nil {
		return orNotFound(err, codeUploadUnknown, "%s has no such upload; start it again", at.repo)
	}
	defer upload.Close()
	switch r.Method {
	case http.MethodPatch:
		if err := appendChunk(w, r, upload); err != nil {
			return err
		}
		return pauseUpload(w, at, upload, http.StatusAccepted)
	case http.MethodPut:
		return finishUpload(w, r, at, upload)
	case http.MethodDelete:
		if err := upload.Cancel(r.Context()); err != nil {
			return err
		}
		w.WriteHeader(http.StatusNoContent)
		return nil
	default:
		return pauseUpload(w, at, upload, http.StatusNoContent)
	}
}

func appendChunk(w http.ResponseWriter, r *http.Request, upload *store.Upload) error {
	if given := r.Header.Get("Content-Range"); given != "" {
		var first, last int64
		if _, err := fmt.Sscanf(given, "%d-%d", &first, &last); err != nil || first != upload.Size() {
			setUploadRange(w, upload)
			return refuse(http.StatusRequestedRangeNotSatisfiable, codeUploadInvalid, "the next part begins at byte %d, not at %q", upload.Size(), given)
		}
		if r.ContentLength >= 0 && r.ContentLength != last-first+1 {
			return refuse(http.StatusBadRequest, codeSizeInvalid, "Content-Range %q does not match the Content-Length of %d", given, r.ContentLength)
		}
	}
	err := upload.Append(body(w, r))
	if errors.Is(err, store.ErrFull) {
		_ = upload.Cancel(r.Context()) // gives the room back
	}
	return err
}

func finishUpload(w http.ResponseWriter, r *http.Request, at location, upload *store.Upload) error {
	d, err := parseDigest(r.URL.Query().Get("digest"))
	if err != nil {
		return err
	}
	if err := appendChunk(w, r, upload); err != nil {
		return err
	}
	if err := upload.Commit(r.Context(), d); err != nil {
		return err
	}
	created(w, "/v2/"+at.repo+"/blobs/", d)
	return nil
}

// pauseUpload saves the upload, and tells the client where it goes on.
func pauseUpload(w http.ResponseWriter, at location, upload *store.Upload, status int) error {
	if err := upload.Close(); err != nil {
		return err
	}
	w.Header().Set("Location", "/v2/"+at.repo+"/blobs/uploads/"+upload.ID())
	w.Header().Set("Docker-Upload-Uuid", upload.ID())
	setUploadRange(w, upload)
	w.WriteHeader(status)
	return nil
}

func setUploadRange(w http.ResponseWriter, upload *store.Upload) {
	w.Header().Set("Range", fmt.Sprintf("0-%d", max(upload.Size()-1, 0)))
}
