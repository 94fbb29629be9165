package mirror

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// Registry is a repository of an upstream registry, for one piece of work. It takes from the
// store what that has, and asks for each other manifest once.
type Registry struct {
	Remote *Remote

	stored    graph.StoredRepository
	keeps     keeping
	manifests parallel.Once[digest.Digest, *store.Manifest]
	referrers parallel.Once[digest.Digest, []graph.Found]
	tags      parallel.Once[struct{}, []string]
	lookups   *imageLookups // may be nil
	// needsSignature means that a signatures rule is for it.
	needsSignature bool
	// carvel holds the repositories of the Carvel bundles around an image, outermost first.
	carvel []*Remote
}

// Manifest returns the manifest with digest d.
func (r *Registry) Manifest(ctx context.Context, d digest.Digest) (*store.Manifest, error) {
	return r.manifestFrom(ctx, r.Remote, d)
}

func (r *Registry) manifestFrom(ctx context.Context, remote *Remote, d digest.Digest) (*store.Manifest, error) {
	return r.manifests.Do(d, func() (*store.Manifest, error) {
		m, err := r.local(ctx, d)
		if store.Lost(err) {
			return r.download(ctx, remote, d.String())
		}
		return m, err
	})
}

// local returns a manifest that takes no pull, or an error that is store.Lost.
func (r *Registry) local(ctx context.Context, d digest.Digest) (*store.Manifest, error) {
	m, err := r.stored.Manifest(ctx, d)
	if !store.Lost(err) || r.keeps == keepNone {
		return m, err
	}
	if kept := keptIn(r.stored.Store).get(store.Ref{Repo: r.stored.Name, Digest: d}); kept != nil {
		return kept, nil
	}
	return nil, err
}

func (r *Registry) has(ctx context.Context, d digest.Digest) bool {
	_, err := r.local(ctx, d)
	return err == nil
}

// Fetch asks the upstream for a tag or a digest.
func (r *Registry) Fetch(ctx context.Context, reference string) (*store.Manifest, error) {
	m, err := r.download(ctx, r.Remote, reference)
	if err != nil {
		return nil, err
	}
	return r.manifests.Do(m.Digest, func() (*store.Manifest, error) { return m, nil })
}

func (r *Registry) download(ctx context.Context, remote *Remote, reference string) (*store.Manifest, error) {
	desc, raw, err := remote.Manifest(ctx, reference)
	if err != nil {
		return nil, err
	}
	m, err := store.ParseManifest(raw, desc.Digest)
	if err == nil && r.keeps != keepNone {
		r.keep(ctx, m)
	}
	return m, err
}

// Tagged gets a tag for a waiting client: with one request, unless the registry counts pulls.
func (r *Registry) Tagged(ctx context.Context, tag string) (*store.Manifest, error) {
	if counted, _ := r.Remote.likelyHolder().Quota(ctx); counted {
		return r.manifestByHead(ctx, tag)
	}
	return r.Fetch(ctx, tag)
}

// Current returns what a tag points at upstream. It spends no pull on a manifest that is here.
func (r *Registry) Current(ctx context.Context, tag string) (*store.Manifest, error) {
	m, err := r.current(ctx, tag)
	if upstream.Forbidden(err) && r.unlisted(ctx, tag) {
		return nil, problem.New("", "%w, which forbids it and does not list it", upstream.ErrNotFound)
	}
	return m, err
}

func (r *Registry) current(ctx context.Context, tag string) (*store.Manifest, error) {
	_, err := r.stored.Store.Tags.Resolve(ctx, r.stored.Name, tag)
	counted, known := r.Remote.likelyHolder().Quota(ctx)
	if store.Lost(err) && known && !counted {
		return r.Fetch(ctx, tag)
	}
	if err != nil && !store.Lost(err) {
		return nil, err
	}
	m, err := r.manifestByHead(ctx, tag)
	if errors.Is(err, upstream.ErrNotFound) {
		return r.Fetch(ctx, tag) // Nexus can answer HEAD with 404
	}
	return m, err
}

// unlisted reports whether the repository can be read, and has no such tag. That tells
// Artifactory's 403 for a missing tag from a refusal.
func (r *Registry) unlisted(ctx context.Context, tag string) bool {
	tags, err := r.tags.Do(struct{}{}, func() ([]string, error) { return r.Remote.Tags(ctx) })
	return err == nil && !slices.Contains(tags, tag)
}

// manifestByHead returns the manifest that a HEAD of tag names. Docker Hub counts a GET as a pull.
func (r *Registry) manifestByHead(ctx context.Context, tag string) (*store.Manifest, error) {
	desc, err := r.Remote.Resolve(ctx, tag)
	if err != nil {
		return nil, err
	}
	return r.manifestOfTag(ctx, tag, desc.Digest)
}

// manifestOfTag returns the manifest d, which the upstream has named for tag.
func (r *Registry) manifestOfTag(ctx context.Context, tag string, d digest.Digest) (*store.Manifest, error) {
	m, err := r.local(ctx, d)
	if store.Lost(err) {
		m, err = r.download(ctx, r.Remote, d.String())
	}
	if graph.Absent(err) {
		// Proxies can name a digest that they do not serve. registry.k8s.io sends a signature's
		// tag to the one region that has it, and a digest to the nearest.
		return r.Fetch(ctx, tag)
	}
	if err != nil {
		return nil, err
	}
	return r.manifests.Do(m.Digest, func() (*store.Manifest, error) { return m, nil })
}

// Record returns an empty record, since an upstream keeps none.
func (r *Registry) Record(context.Context, digest.Digest) (store.Record, error) {
	return store.Record{}, nil
}

// Blob opens a blob.
func (r *Registry) Blob(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, int64, error) {
	if r.stores(ctx, blob) {
		return r.stored.Blob(ctx, blob)
	}
	response, err := r.Remote.Blob(ctx, upstream.BlobRequest{Digest: blob.Digest, Size: blob.Size})
	if err != nil {
		return nil, 0, withoutSubject(err)
	}
	return response.Body, response.Size, nil
}

func (r *Registry) stores(ctx context.Context, blob ocispec.Descriptor) bool {
	_, err := r.stored.Store.Blobs.Check(ctx, r.stored.Name, blob)
	return err == nil
}

func (r *Registry) remote() *Remote { return r.Remote }
