package registry

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// publisher makes the changes that clients ask for, by whichever API.
type publisher struct {
	store    *store.Store
	cfg      *config.Config
	locator  *locator
	archives Archives // nil if pushed charts are taken on trust
}

// publish is the one way in for a client's manifest, whose blobs repo must serve already.
func (p *publisher) publish(ctx context.Context, repo string, m *store.Manifest, tags []store.Tag) (store.Outcome, error) {
	immutables, unlock := p.lockImmutables(repo)
	defer unlock()
	defer p.store.Hold(m.Digests()...)()
	if err := p.checkParts(ctx, repo, m); err != nil {
		return store.Outcome{}, err
	}
	if err := p.checkChart(ctx, repo, m); err != nil {
		return store.Outcome{}, err
	}
	tags, err := immutables.admit(ctx, m, tags)
	if err != nil {
		return store.Outcome{}, err
	}
	return p.store.Commit(ctx, store.Publication{Repo: repo, Manifest: m, Tags: tags, Origin: store.Pushed, OwnBlobsOnly: !auth.RightsOf(ctx).MayPullAll()})
}

// unpublish is the one way for a client to remove a tag, or by its digest a manifest with all its tags.
func (p *publisher) unpublish(ctx context.Context, repo, reference string) error {
	immutables, unlock := p.lockImmutables(repo)
	defer unlock()
	if !naming.IsDigest(reference) {
		if err := immutables.checkUntag(ctx, reference); err != nil {
			return err
		}
		return p.store.Untag(ctx, repo, reference)
	}
	d, err := parseDigest(reference)
	if err != nil {
		return err
	}
	if err := immutables.checkDelete(ctx, d); err != nil {
		return err
	}
	return p.store.DeleteManifest(ctx, repo, d)
}

// putBlob stores a client's blob, which the caller holds, and lets repo serve it.
func (p *publisher) putBlob(ctx context.Context, repo string, blob ocispec.Descriptor, content io.Reader) error {
	if err := p.store.PutBlob(ctx, blob, content); err != nil {
		return err
	}
	return p.store.Blobs.Link(ctx, repo, store.AnyRepo, blob.Digest)
}

// checkParts makes sure that all that m refers to was pushed first.
func (p *publisher) checkParts(ctx context.Context, repo string, m *store.Manifest) error {
	for _, blob := range m.Blobs() {
		size, err := p.pushedBlobSize(ctx, repo, blob.Digest)
		if errors.Is(err, store.ErrNotFound) && store.Foreign(blob) {
			continue
		}
		if err := checkPart(blob, size, err); err != nil {
			return err
		}
	}
	for _, child := range m.Children {
		var size int64
		found, err := p.store.Manifests.Get(ctx, repo, child.Digest)
		if err == nil {
			size = int64(len(found.Raw))
		} else if errors.Is(err, store.ErrNotFound) && !isManifestType(child.MediaType) {
			size, err = p.pushedBlobSize(ctx, repo, child.Digest) // BuildKit's cache is an index of blobs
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

func (p *publisher) pushedBlobSize(ctx context.Context, repo string, d digest.Digest) (int64, error) {
	size, err := p.store.Blobs.Size(ctx, repo, d)
	if !errors.Is(err, store.ErrNotFound) || p.cfg.DefaultUpstream == "" || !auth.RightsOf(ctx).MayPull(p.locator.underDefaultUpstream(repo)) {
		return size, err
	}
	// Until its first manifest, a bare name led to the default upstream's repository,
	// where the client may have found the blob and so left it out.
	if err := p.store.Blobs.Link(ctx, repo, p.locator.underDefaultUpstream(repo), d); err != nil {
		return 0, err
	}
	return p.store.Blobs.Size(ctx, repo, d)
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
func (p *publisher) checkChart(ctx context.Context, repo string, m *store.Manifest) error {
	if !m.IsChart() || p.archives == nil {
		return nil
	}
	_, err := p.archives.Validate(ctx, graph.StoredRepository{Store: p.store, Name: repo}, m)
	if errors.Is(err, store.ErrNotChart) {
		return refuse(http.StatusBadRequest, codeManifestInvalid, "%s: %v", repo, err)
	}
	return err
}
