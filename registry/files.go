package registry

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"path"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

// fileAPI serves plain files, and leaves to helm the paths that are a chart repository's.
type fileAPI struct {
	*server
	helm *helmAPI
}

func (h *fileAPI) storedFile(ctx context.Context, file askedFile) (*store.StoredFile, error) {
	known, err := h.store.Catalog.Has(ctx, file.repo)
	switch {
	case err != nil:
		return nil, err
	case !known:
		return nil, store.ErrNotFound
	default:
		return h.store.Catalog.File(ctx, file.name)
	}
}

// knowsQuery reports whether r has no query, or the very one with which its file was fetched.
func (h *fileAPI) knowsQuery(r *http.Request, file askedFile) bool {
	if r.URL.RawQuery == "" {
		return true
	}
	stored, err := h.storedFile(r.Context(), file)
	return err == nil && stored.Query == file.name.WithQuery(r.URL.RawQuery).QueryHash()
}

func (h *fileAPI) serveFile(w http.ResponseWriter, r *http.Request, file askedFile) error {
	if !h.knowsQuery(r, file) {
		return refuse(http.StatusNotFound, codeNameUnknown,
			"Atoll has no file that was fetched with this query, and another may give other content; list the whole URL under files in the config")
	}
	if h.Pulled != nil {
		h.pulled(file.location, PullFile, h.storesFile(r.Context(), file))
	}
	err := h.sendFile(w, r, file)
	if errors.Is(err, store.ErrDamaged) { // it is on record now, so the upstream may give it again
		err = h.sendFile(w, r, file)
	}
	if err != nil {
		h.noteFile(r, file, err)
	}
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusNotFound, codeNameUnknown, "there is no file %q; %s", r.URL.Path, h.fileRemedy(file, err))
	}
	return err
}

func (h *fileAPI) sendFile(w http.ResponseWriter, r *http.Request, file askedFile) error {
	if err := h.checkFile(file.name, ""); err != nil {
		return err
	}
	absence := store.ErrNotFound
	if file.mirrored {
		arriving, err := h.Upstream.File(r.Context(), file.name)
		switch {
		case errors.Is(err, store.ErrNotFound):
			absence = err // which says why
		case err != nil:
			return err
		case arriving != nil:
			defer arriving.Close()
			h.beginFile(w, r, file)
			sendArriving(w, r, arriving)
			return nil
		}
	}
	stored, err := h.storedFile(r.Context(), file)
	if errors.Is(err, store.ErrNotFound) {
		return absence
	} else if err != nil {
		return err
	}
	return h.sendStoredFile(w, r, file, stored)
}

func (h *fileAPI) sendStoredFile(w http.ResponseWriter, r *http.Request, asked askedFile, file *store.StoredFile) error {
	entry, _ := h.cfg.FileAt(file.Name)
	if file.Origin == store.PulledThrough && entry.Digest != "" && entry.Digest != file.Digest {
		return ErrUnpinned
	}
	if err := h.checkFile(file.Name, file.Digest); err != nil {
		return err
	}
	content, err := h.store.Blobs.OpenChecked(r.Context(), asked.repo, file.Blob())
	if errors.Is(err, store.ErrNotFound) {
		return problem.New(problem.Damaged, "the file's content is missing from the store").Fix("run atoll check --repair")
	} else if err != nil {
		return err
	}
	defer content.Close()
	h.store.Pulls.Note(asked.repo, file.Manifest)
	asked.name = file.Name // with its own scheme
	h.beginFile(w, r, asked)
	w.Header().Set("Etag", `"`+file.Digest.String()+`"`)
	err = sendChecked(w, r, file.Modified, content)
	if errors.Is(err, store.ErrDamaged) {
		h.Log.Error("a damaged file was broken off", "file", file.Name, "error", err)
	}
	if err != nil {
		abortResponse()
	}
	return nil
}

// beginFile notes a file that a client is given. Its headers keep a browser from showing
// or running it, for it would have the rights of Atoll's pages.
func (h *fileAPI) beginFile(w http.ResponseWriter, r *http.Request, file askedFile) {
	h.noteFile(r, file, nil)
	header := w.Header()
	header.Set("Content-Type", layerType)
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(file.name.Path())}))
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("Cache-Control", "no-cache") // or caches would guess a lifetime from Last-Modified
}

// fileRemedy says how to get a file that is not stored.
func (h *fileAPI) fileRemedy(file askedFile, upstreamErr error) string {
	_, listed := h.cfg.FileAt(file.name)
	remedy := problem.Of(upstreamErr).Remedy
	switch {
	case !file.mirrored:
		return "a file is at /HOST/PATH, with its upstream's host in front, and a chart repository answers PATH/index.yaml"
	case h.cfg.Offline:
		return "Atoll is offline, so list its URL under files on the connected side, and import a bundle from there"
	case listed:
		return "the config lists it, but no sync has stored it: run atoll sync, which says why"
	case remedy != "":
		return remedy
	default:
		return "check its spelling, and list its URL under files in the config, or its folder under onDemand"
	}
}
