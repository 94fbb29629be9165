package registry

import (
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

func (h *ociAPI) putManifest(w http.ResponseWriter, r *http.Request, at location, reference string) error {
	ctx := r.Context()
	want, tags, err := pushedNames(r, reference)
	if err != nil {
		return err
	}
	m, err := readManifest(w, r, want)
	if err != nil {
		return err
	}
	if _, isFile := m.File(); (isFile || at.mirrored) && slices.ContainsFunc(tags, naming.FileTag) {
		return refuse(http.StatusForbidden, codeDenied, "such a tag stands for a plain file, which no client may push; list the file under files in the config, or choose another tag")
	}
	var names []store.Tag
	for _, tag := range tags {
		names = append(names, store.Tag{Name: tag})
	}
	outcome, err := h.publisher.publish(ctx, at.repo, m, names)
	if err != nil {
		return err
	}
	h.notePush(r, at.repo, m.Digest, tags)
	for _, tag := range outcome.Tags {
		w.Header().Add("OCI-Tag", tag.Name)
		h.Log.Info("pushed", "repository", at.repo, "tag", tag.Name, "digest", m.Digest)
	}
	if m.Subject != nil {
		w.Header().Set("OCI-Subject", m.Subject.Digest.String())
	}
	created(w, "/v2/"+at.repo+"/manifests/", m.Digest)
	return nil
}

func created(w http.ResponseWriter, folder string, d digest.Digest) {
	w.Header().Set("Location", folder+d.String())
	w.Header().Set("Docker-Content-Digest", d.String())
	w.WriteHeader(http.StatusCreated)
}

// pushedNames returns the digest that a pushed manifest must have, if any, and its tags.
func pushedNames(r *http.Request, reference string) (want digest.Digest, tags []string, err error) {
	tags = r.URL.Query()["tag"]
	if naming.IsDigest(reference) {
		want, err = parseDigest(reference)
	} else {
		tags = append(tags, reference)
	}
	for _, tag := range tags {
		if !naming.ValidTag(tag) {
			return "", nil, refuse(http.StatusBadRequest, codeManifestInvalid,
				"%q is not a tag; use up to 128 letters, digits, dots, dashes and underscores", tag)
		}
	}
	return want, tags, err
}

func readManifest(w http.ResponseWriter, r *http.Request, want digest.Digest) (*store.Manifest, error) {
	content, err := limitTo(body(w, r), r.ContentLength, store.MaxManifestSize, "the manifest")
	if err != nil {
		return nil, err
	}
	raw, err := io.ReadAll(content)
	if err != nil {
		return nil, err
	}
	m, err := store.ParseManifest(raw, want)
	if err != nil && !errors.Is(err, store.ErrMismatch) {
		return nil, refuse(http.StatusBadRequest, codeManifestInvalid, "%v", err)
	}
	return m, err
}
