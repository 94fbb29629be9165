package registry

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/store"
)

func (h *museumAPI) uploadChart(w http.ResponseWriter, r *http.Request, asked museumRequest) error {
	var u uploaded
	defer u.close()
	if err := u.read(w, r, h.store.Disk); err != nil {
		return err
	}
	save := h.saveChart
	if u.archive == nil {
		save = h.saveProvenance
	}
	return answerSaved(w, save(r.Context(), asked, &u, forced(r)))
}

func (h *museumAPI) uploadProvenance(w http.ResponseWriter, r *http.Request, asked museumRequest) error {
	u := uploaded{exists: errFileExists}
	if err := u.readProvenance(body(w, r), r.ContentLength); err != nil {
		return err
	}
	return answerSaved(w, h.saveProvenance(r.Context(), asked, &u, forced(r)))
}

func answerSaved(w http.ResponseWriter, err error) error {
	if err == nil {
		writeMuseumAnswer(w, http.StatusCreated, map[string]bool{"saved": true})
	}
	return err
}

// forced differs from ChartMuseum, where even force=false overwrites.
func forced(r *http.Request) bool {
	query := r.URL.Query()
	on, err := strconv.ParseBool(query.Get("force"))
	return query.Has("force") && (on || err != nil)
}

func (h *museumAPI) saveChart(ctx context.Context, asked museumRequest, u *uploaded, force bool) error {
	wrapped, err := h.wrap(ctx, u.fromStart(), u)
	if err != nil {
		return err
	}
	version := wrapped.Metadata.Version
	repo, contents, release, err := h.lockRepository(ctx, asked, wrapped.Metadata.Name, version)
	if err != nil {
		return err
	}
	defer release()
	tag := store.Tag{Name: naming.Tag(version), Rule: store.IfFree}
	old := storedVersion(contents, version)
	switch {
	case contents.Tags[tag.Name] != "" && contents.ChartUnder(tag.Name) == nil && contents.Unreadable[tag.Name] == nil:
		return refuse(http.StatusConflict, codeDenied, "%s:%s is no chart, so no upload replaces it; choose another name or version", repo, tag.Name)
	case old != nil && old.Metadata.Version != version && force:
		return refuse(http.StatusConflict, codeDenied, "%s has this version as %s; upload it as that, or delete that first", repo, old.Metadata.Version)
	case force, old != nil && old.Record.VendoredFallback():
		tag.Rule = store.Always
	case old != nil, contents.Tags[tag.Name] != "":
		return u.exists
	}
	m := wrapped.Manifest
	defer h.store.Hold(m.Digests()...)()
	if err := h.publisher.putBlob(ctx, repo, m.ChartArchive(), u.fromStart()); err != nil {
		return err
	}
	if err := h.putSmallBlobs(ctx, repo, wrapped, u); err != nil {
		return err
	}
	if old != nil && addsNothing(&store.Chart{Archive: m.ChartArchive().Digest, Provenance: m.ChartProvenance().Digest}, old) {
		// The stored manifest may have a .prov file or a signature that this one would drop.
		if stored, err := h.store.Manifests.Get(ctx, repo, old.Manifest); err == nil {
			m = stored
		} else if !store.Lost(err) {
			return err
		}
	}
	return h.publishUpload(ctx, repo, m, tag, u)
}

// storedVersion returns the chart of a version, give or take a leading "v". To ChartMuseum, 1.0 is not 1.0.0.
func storedVersion(contents *store.Contents, version string) *store.Chart {
	c := contents.Chart(version)
	if c == nil || strings.TrimPrefix(c.Metadata.Version, "v") != strings.TrimPrefix(version, "v") {
		return nil
	}
	return c
}

// saveProvenance moves a stored version to a manifest that has the .prov file too. One that comes before
// its chart is refused, since only a manifest could keep it.
func (h *museumAPI) saveProvenance(ctx context.Context, asked museumRequest, u *uploaded, force bool) error {
	version := u.provenance.Version
	repo, contents, release, err := h.lockRepository(ctx, asked, u.provenance.Name, version)
	if err != nil {
		return err
	}
	defer release()
	old := storedVersion(contents, version)
	switch {
	case old == nil:
		return refuse(http.StatusNotFound, codeManifestUnknown,
			"%s has no version %s for this .prov file; upload the chart first, or both in one form, as the fields chart and prov", repo, version)
	case old.Provenance != "" && !force:
		return u.exists
	}
	defer h.store.Hold(old.Archive)()
	archive, err := h.store.Blobs.Open(ctx, repo, old.Archive)
	if err != nil {
		return err
	}
	defer archive.Close()
	wrapped, err := h.wrap(ctx, archive, u)
	if err != nil {
		return err
	}
	defer h.store.Hold(wrapped.Manifest.Digests()...)()
	if err := h.putSmallBlobs(ctx, repo, wrapped, u); err != nil {
		return err
	}
	m := wrapped.Manifest
	if old.Provenance == m.ChartProvenance().Digest {
		return nil
	}
	return h.publishUpload(ctx, repo, m, store.Tag{Name: naming.Tag(version), Rule: store.IfAt, From: old.Manifest}, u)
}

// wrap checks an archive, and that the uploaded .prov file, if any, is that archive's.
func (h *museumAPI) wrap(ctx context.Context, archive io.Reader, u *uploaded) (*store.WrappedChart, error) {
	var provenance []byte
	if u.provenance != nil {
		provenance = u.provenance.Content
	}
	wrapped, err := h.Unpacker.WrapFrom(ctx, archive, provenance)
	if errors.Is(err, store.ErrNotChart) {
		return nil, refuse(http.StatusBadRequest, codeManifestInvalid, "%v", err)
	} else if err != nil {
		return nil, err
	}
	if d := wrapped.Manifest.ChartArchive().Digest; u.provenance != nil && !u.provenance.Covers(d) {
		return nil, refuse(http.StatusBadRequest, codeDigestInvalid,
			"the .prov file is not for this archive, whose sum is %s; upload the very archive that was signed, which helm cm-push does not, since it packs the chart anew", d)
	}
	return wrapped, nil
}

// lockRepository returns a chart's repository if the caller may push to it, and what that holds.
// Until release, no other request of this API changes it.
func (h *museumAPI) lockRepository(ctx context.Context, asked museumRequest, name, version string) (repo string, _ *store.Contents, release func(), err error) {
	repo, _, err = naming.ChartIn(asked.folder.repo, name, version)
	if err != nil {
		return "", nil, nil, refuse(http.StatusBadRequest, codeNameInvalid, "%v", err)
	}
	if err := auth.Require(ctx, auth.Push, repo); err != nil {
		return "", nil, nil, err
	}
	release, err = h.writing.Acquire(ctx, repo)
	if err != nil {
		return "", nil, nil, err
	}
	contents, err := h.store.Contents(ctx, repo)
	if err != nil {
		release()
		return "", nil, nil, err
	}
	return repo, contents, release, nil
}

// putSmallBlobs stores a chart's config and its .prov file.
func (h *museumAPI) putSmallBlobs(ctx context.Context, repo string, wrapped *store.WrappedChart, u *uploaded) error {
	err := h.publisher.putBlob(ctx, repo, wrapped.Manifest.ChartConfig(), bytes.NewReader(wrapped.Config))
	if err != nil || u.provenance == nil {
		return err
	}
	return h.publisher.putBlob(ctx, repo, wrapped.Manifest.ChartProvenance(), bytes.NewReader(u.provenance.Content))
}

func (h *museumAPI) publishUpload(ctx context.Context, repo string, m *store.Manifest, tag store.Tag, u *uploaded) error {
	outcome, err := h.publisher.publish(ctx, repo, m, []store.Tag{tag})
	if err != nil {
		return err
	}
	if len(outcome.Tags) > 0 && outcome.Tags[0].Kept != nil { // a push by the OCI API came between
		return u.exists
	}
	h.Log.Info("pushed", "repository", repo, "tag", tag.Name, "digest", m.Digest)
	return nil
}
