package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/imagetree"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// parallelBlobs bounds the downloads for one image.
const parallelBlobs = 8

// source pairs a repository of the store with the upstream repository that fills it.
// Its reads take from the store what is there.
type source struct {
	*core
	repo   string
	remote *upstream.Repository // nil if only the store may be asked
}

func (s *Session) source(image naming.Image, namedBy string) source {
	src := source{core: s.core, repo: s.cfg.RepositoryOf(image)}
	if s.mode != Local && !s.cfg.IsAddress(image.Host) && (s.confinedTo == nil || s.confinedTo(src.repo)) {
		src.remote = s.pool.Repository(image.Host, image.Path, s.via(namedBy))
	}
	return src
}

// manifest returns the manifest with digest d.
func (src source) manifest(ctx context.Context, d digest.Digest) (*store.Manifest, error) {
	m, err := src.store.Manifest(ctx, src.repo, d)
	if errors.Is(err, store.ErrNotFound) {
		return src.fetchManifest(ctx, d.String())
	}
	return m, err
}

// fetchManifest asks the upstream for a tag or a digest.
func (src source) fetchManifest(ctx context.Context, reference string) (*store.Manifest, error) {
	if src.remote == nil {
		return nil, ErrMissing
	}
	desc, raw, err := src.remote.Manifest(ctx, reference)
	if err != nil {
		return nil, err
	}
	return store.ParseManifest(raw, desc.Digest)
}

// current returns what a tag points at upstream. It downloads no manifest that is stored.
func (src source) current(ctx context.Context, tag string) (*store.Manifest, error) {
	d, err := src.store.Resolve(ctx, src.repo, tag)
	if errors.Is(err, store.ErrNotFound) {
		return src.fetchManifest(ctx, tag)
	} else if err != nil {
		return nil, err
	}
	if src.remote == nil {
		return src.manifest(ctx, d)
	}
	m, err := src.headed(ctx, tag)
	if errors.Is(err, upstream.ErrNotFound) {
		// Nexus can answer HEAD with 404, and proxies can name a digest that they do not serve.
		return src.fetchManifest(ctx, tag)
	}
	return m, err
}

// headed returns the manifest that a HEAD of tag names. Docker Hub counts a GET as a pull.
func (src source) headed(ctx context.Context, tag string) (*store.Manifest, error) {
	desc, err := src.remote.Resolve(ctx, tag)
	if err != nil {
		return nil, err
	}
	return src.manifest(ctx, desc.Digest)
}

// tree loads all the manifests under top. Those that neither the store nor the
// upstream has are left out, since a registry may hold only some platforms of an index.
func (src source) tree(ctx context.Context, top *store.Manifest) (*imagetree.Node, error) {
	return imagetree.Load(ctx, top, func(ctx context.Context, child ocispec.Descriptor) (*store.Manifest, error) {
		m, err := src.manifest(ctx, child.Digest)
		if errors.Is(err, ErrMissing) || errors.Is(err, upstream.ErrNotFound) {
			return nil, nil
		}
		return m, err
	})
}

// read returns a small blob, verified.
func (src source) read(ctx context.Context, blob ocispec.Descriptor, limit int64) ([]byte, error) {
	if blob.Size > limit {
		return nil, fmt.Errorf("it has %d bytes, past the limit of %d MiB", blob.Size, limit>>20)
	}
	content, err := src.store.ReadBlob(ctx, src.repo, blob.Digest, limit)
	if !errors.Is(err, store.ErrNotFound) {
		return content, err
	}
	if src.remote == nil {
		return nil, ErrMissing
	}
	body, _, err := src.remote.Blob(ctx, blob.Digest)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if content, err = io.ReadAll(io.LimitReader(body, limit)); err != nil {
		return nil, err
	}
	if got := blob.Digest.Algorithm().FromBytes(content); got != blob.Digest {
		return nil, corrupt(fmt.Errorf("%w: expected %s, got %s", store.ErrMismatch, blob.Digest, got))
	}
	return content, nil
}

// corrupt adds the remedy to an error that may say that the upstream sent wrong bytes.
func corrupt(err error) error {
	if !errors.Is(err, store.ErrMismatch) {
		return err
	}
	return fmt.Errorf("%w; if the next sync fails too, the upstream's copy is damaged and its owner must push it again", err)
}

// unserved returns those of blobs that the repository does not serve.
func (src source) unserved(ctx context.Context, blobs []ocispec.Descriptor) ([]ocispec.Descriptor, error) {
	var missing []ocispec.Descriptor
	for _, blob := range blobs {
		if _, err := src.store.BlobSize(ctx, src.repo, blob.Digest); errors.Is(err, store.ErrNotFound) {
			missing = append(missing, blob)
		} else if err != nil {
			return nil, err
		}
	}
	return missing, nil
}

// download stores a blob, unless the store has it for any repository. It calls
// received, if set, with each count of bytes.
func (src source) download(ctx context.Context, blob ocispec.Descriptor, received func(int64)) error {
	release, err := src.downloading.take(ctx, blob.Digest)
	if err != nil {
		return err
	}
	defer release()
	if has, err := src.store.HasBlob(ctx, blob.Digest); has || err != nil {
		return err
	}
	if inlined(blob) {
		return src.putBytes(ctx, blob.Digest, blob.Data)
	}
	body, size, err := src.remote.Blob(ctx, blob.Digest)
	if err != nil {
		return err
	}
	defer body.Close()
	if size >= 0 {
		blob.Size = size // some builders write a wrong one, and Docker goes by the digest alone
	}
	return corrupt(src.store.PutBlob(ctx, blob, countingReader{body, received}))
}

// inlined reports whether a descriptor holds its blob's bytes itself.
func inlined(blob ocispec.Descriptor) bool {
	return blob.Data != nil && blob.Digest.Algorithm().FromBytes(blob.Data) == blob.Digest
}

type countingReader struct {
	io.Reader
	count func(int64)
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.count != nil {
		r.count(int64(n))
	}
	return n, err
}

// copy stores a tree: its wanted blobs, each by fetch, then its manifests from the
// bottom up.
func (src source) copy(ctx context.Context, tree *imagetree.Node, origin store.Origin, fetch func(ocispec.Descriptor) error) error {
	var digests []digest.Digest
	for node := range tree.All() {
		if node.Manifest != nil {
			digests = append(digests, node.Manifest.Digests()...)
		}
	}
	defer src.store.Hold(digests...)()

	missing, err := src.unserved(ctx, tree.Blobs())
	if err != nil {
		return err
	}
	if err := each(missing, parallelBlobs, fetch); err != nil {
		return err
	}
	return src.putManifests(ctx, tree, origin)
}

func (src source) putManifests(ctx context.Context, node *imagetree.Node, origin store.Origin) error {
	if node.Manifest == nil {
		return nil
	}
	err := each(node.Children, parallelBlobs, func(child *imagetree.Node) error { return src.putManifests(ctx, child, origin) })
	if err != nil {
		return err
	}
	return src.store.PutManifest(ctx, src.repo, node.Manifest, origin)
}

// copyWhole stores top with all its platforms.
func (src source) copyWhole(ctx context.Context, top *store.Manifest, origin store.Origin) error {
	tree, err := src.tree(ctx, top)
	if err != nil {
		return err
	}
	return src.copy(ctx, tree, origin, func(blob ocispec.Descriptor) error { return src.download(ctx, blob, nil) })
}
