package registry

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/transparent"
	"github.com/atoll/atoll/registry/store"
)

// layerType is the media type of all that the OCI API sends as a blob.
const layerType = "application/octet-stream"

func (h *ociAPI) getBlob(w http.ResponseWriter, r *http.Request, at location, reference string) error {
	d, err := parseDigest(reference)
	if err != nil {
		return err
	}
	send := h.sendBlob
	if r.Method == http.MethodHead {
		send = h.describeBlob
	}
	err = h.checkBlob(r, at, d)
	if err == nil {
		err = send(w, r, at, d)
	}
	if errors.Is(err, store.ErrDamaged) && r.Method == http.MethodHead {
		err = store.ErrNotFound // so that a push sends it again
	}
	return orNotFound(err, codeBlobUnknown, "%s has no blob %s%s", at.repo, d, at.blobHint())
}

func (at location) blobHint() string {
	if at.mirrored {
		return "; if it is a layer for another platform, add that to platforms in the config that syncs it"
	}
	return ""
}

func (h *ociAPI) describeBlob(w http.ResponseWriter, r *http.Request, at location, d digest.Digest) error {
	size, err := h.store.Blobs.Size(r.Context(), at.repo, d)
	// Where the client may be about to push, the upstream must not answer, or the
	// client would leave out a blob that the store does not have.
	if store.Lost(err) && at.mirrored && !at.fallback && h.locator.checkWrite(at.repo, at.repo) != nil {
		size, err = h.Upstream.BlobSize(r.Context(), at.repo, d)
	}
	if err != nil {
		return err
	}
	setBlobHeaders(w, d, layerType)
	w.Header()["Accept-Ranges"] = byteRanges
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	return nil
}

func (h *ociAPI) sendBlob(w http.ResponseWriter, r *http.Request, at location, d digest.Digest) error {
	var err error
	// A chart's files are not redirected, since only Atoll checks their bytes. A client of the
	// transparent proxy would ask that for the bucket too, and be refused.
	if h.cfg.Storage.Redirect && h.store.Bucket != nil && !h.store.Blobs.OfChart(d) && !transparent.Is(r) {
		err = h.redirect(w, r, at.repo, d)
	} else {
		err = h.sendStored(w, r, at.repo, d, layerType)
	}
	h.pulled(at, PullBlob, err == nil)
	if !store.Lost(err) || !at.mirrored {
		return err
	}
	arriving, failure := h.Upstream.Blob(r.Context(), at.repo, d)
	if errors.Is(failure, store.ErrNotFound) {
		return err // which says if it is damaged
	} else if failure != nil {
		return failure
	}
	defer arriving.Close()
	setBlobHeaders(w, d, layerType)
	sendArriving(w, r, arriving)
	return nil
}

// sendStored checks a chart's files before it sends the first byte, since Helm does not. Any other
// blob is asked for by its digest, which the client checks.
func (s *server) sendStored(w http.ResponseWriter, r *http.Request, repo string, d digest.Digest, mediaType string) error {
	if content, ok := s.smallBlob(r, repo, d); ok {
		setDigest(w, d)
		w.Header()["Accept-Ranges"] = byteRanges
		writeBody(w, mediaType, content)
		return nil
	}
	open := s.store.Blobs.Open
	if mediaType != layerType || s.store.Blobs.OfChart(d) {
		open = s.store.Blobs.OpenVerified
	}
	blob, err := open(r.Context(), repo, d)
	if err != nil {
		return err
	}
	defer blob.Close()
	setBlobHeaders(w, d, mediaType)
	http.ServeContent(w, r, "", time.Time{}, blob)
	return nil
}

func (h *ociAPI) redirect(w http.ResponseWriter, r *http.Request, repo string, d digest.Digest) error {
	url, err := h.store.Blobs.URL(r, repo, d)
	if err == nil {
		w.Header().Set("Location", url)
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
	return err
}

// smallBlob returns a blob from memory, unless the request has something for ServeContent to weigh.
func (s *server) smallBlob(r *http.Request, repo string, d digest.Digest) ([]byte, bool) {
	if r.Header["Range"] != nil || r.Header["If-None-Match"] != nil || r.Header["If-Match"] != nil {
		return nil, false
	}
	return s.store.Blobs.Cached(r.Context(), repo, d)
}

func setBlobHeaders(w http.ResponseWriter, d digest.Digest, mediaType string) {
	w.Header().Set("Content-Type", mediaType)
	setDigest(w, d)
}
