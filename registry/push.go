package registry

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

func (h *handler) putManifest(w http.ResponseWriter, r *http.Request, at location, reference string) error {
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
	outcome, err := h.publish(ctx, at.repo, m, names)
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

// publish is the one way in for a client's manifest, whose blobs repo must serve already.
func (h *handler) publish(ctx context.Context, repo string, m *store.Manifest, tags []store.Tag) (store.Outcome, error) {
	immutables, unlock := h.lockImmutables(repo)
	defer unlock()
	defer h.store.Hold(m.Digests()...)()
	if err := h.checkParts(ctx, repo, m); err != nil {
		return store.Outcome{}, err
	}
	if err := h.checkChart(ctx, repo, m); err != nil {
		return store.Outcome{}, err
	}
	tags, err := immutables.admit(ctx, m, tags)
	if err != nil {
		return store.Outcome{}, err
	}
	return h.store.Commit(ctx, store.Publication{Repo: repo, Manifest: m, Tags: tags, Origin: store.Pushed, OwnBlobsOnly: !auth.RightsOf(ctx).MayPullAll()})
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

// checkParts makes sure that all that m refers to was pushed first.
func (h *handler) checkParts(ctx context.Context, repo string, m *store.Manifest) error {
	for _, blob := range m.Blobs() {
		size, err := h.pushedBlobSize(ctx, repo, blob.Digest)
		if errors.Is(err, store.ErrNotFound) && store.Foreign(blob) {
			continue
		}
		if err := checkPart(blob, size, err); err != nil {
			return err
		}
	}
	for _, child := range m.Children {
		var size int64
		found, err := h.store.Manifests.Get(ctx, repo, child.Digest)
		if err == nil {
			size = int64(len(found.Raw))
		} else if errors.Is(err, store.ErrNotFound) && !isManifestType(child.MediaType) {
			size, err = h.pushedBlobSize(ctx, repo, child.Digest) // BuildKit's cache is an index of blobs
		}
		if err := checkPart(child, size, err); err != nil {
			return err
		}
	}
	return nil
}

func isManifestType(mediaType string) bool {
	return strings.Contains(mediaType, ".manifest.") || mediaType == ocispec.MediaTypeImageIndex
}

func (h *handler) pushedBlobSize(ctx context.Context, repo string, d digest.Digest) (int64, error) {
	size, err := h.store.Blobs.Size(ctx, repo, d)
	if !errors.Is(err, store.ErrNotFound) || h.cfg.DefaultUpstream == "" || !auth.RightsOf(ctx).MayPull(h.underDefaultUpstream(repo)) {
		return size, err
	}
	// Until its first manifest, a bare name led to the default upstream's repository,
	// where the client may have found the blob and so left it out.
	if err := h.store.Blobs.Link(ctx, repo, h.underDefaultUpstream(repo), d); err != nil {
		return 0, err
	}
	return h.store.Blobs.Size(ctx, repo, d)
}

func checkPart(part ocispec.Descriptor, size int64, err error) error {
	switch {
	case store.Lost(err):
		return refuse(http.StatusBadRequest, codeManifestBlobUnknown, "the manifest refers to %s, which is not in this repository; push it first", part.Digest)
	case err == nil && size != part.Size:
		return refuse(http.StatusBadRequest, codeManifestInvalid,
			"the manifest gives %s a size of %d, but it has %d bytes; if the manifest is right, run atoll check --repair and push again", part.Digest, part.Size, size)
	default:
		return err
	}
}

// checkChart refuses a chart that Helm could not install.
func (h *handler) checkChart(ctx context.Context, repo string, m *store.Manifest) error {
	if !m.IsChart() || h.Archives == nil {
		return nil
	}
	_, err := h.Archives.Validate(ctx, graph.StoredRepository{Store: h.store, Name: repo}, m)
	if errors.Is(err, store.ErrNotChart) {
		return refuse(http.StatusBadRequest, codeManifestInvalid, "%s: %v", repo, err)
	}
	return err
}
