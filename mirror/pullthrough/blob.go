package pullthrough

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/flight"
	"github.com/atoll/atoll/mirror/internal/relay"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// relays are the downloads under way.
type relays struct {
	mu    sync.Mutex
	byRef map[store.Ref]*relay.Blob
}

// Blob opens a blob as it arrives. All who ask for it meanwhile share the one download, if the
// disk has room for that.
func (p *Cache) Blob(ctx context.Context, repo string, want digest.Digest) (io.ReadSeekCloser, error) {
	if content, ok := p.store.Unstored.Blob(repo, want); ok {
		return store.InMemory(content), nil
	}
	g, err := p.permitByPattern(repo)
	if err != nil {
		return nil, err
	}
	known := p.noteBlob(ctx, g, want)
	blob, err := p.relay(ctx, g, known).Open(ctx)
	switch {
	case errors.Is(err, relay.ErrNothingRelayed):
		return p.store.Blobs.Open(ctx, repo, want)
	case noRoom(err):
		blob, err = p.stream(ctx, g, known)
	}
	return blob, forClient(err)
}

// BlobSize returns the size of a blob without fetching it.
func (p *Cache) BlobSize(ctx context.Context, repo string, want digest.Digest) (int64, error) {
	if content, ok := p.store.Unstored.Blob(repo, want); ok {
		return int64(len(content)), nil
	}
	g, err := p.permitByPattern(repo)
	if err != nil {
		return 0, err
	}
	if known := p.noteBlob(ctx, g, want); known.Size >= 0 {
		return known.Size, nil
	}
	key := store.Ref{Repo: repo, Digest: want}
	size, err := p.sizes.Get(ctx, key, flight.Forever, func(ctx context.Context) (int64, error) {
		return g.remote.BlobSize(ctx, want)
	})
	return size, forClient(err)
}

// relay returns the download of a blob, and starts it if none is under way.
func (p *Cache) relay(ctx context.Context, g permission, blob ocispec.Descriptor) *relay.Blob {
	return p.share(ctx, store.Ref{Repo: g.repo, Digest: blob.Digest}, func(ctx context.Context, r *relay.Blob) error {
		return p.fetchBlob(ctx, g, blob, r)
	})
}

// share returns the download under key, and starts fetch if none is under way.
func (p *Cache) share(ctx context.Context, key store.Ref, fetch func(context.Context, *relay.Blob) error) *relay.Blob {
	p.relays.mu.Lock()
	defer p.relays.mu.Unlock()
	if running, ok := p.relays.byRef[key]; ok {
		return running
	}
	r := relay.New()
	err := p.tasks.Go(ctx, func(ctx context.Context) {
		err := fetch(ctx, r)
		p.relays.mu.Lock()
		delete(p.relays.byRef, key)
		p.relays.mu.Unlock()
		r.Finish(err)
	})
	if err != nil {
		r.Finish(err)
		return r
	}
	if p.relays.byRef == nil {
		p.relays.byRef = map[store.Ref]*relay.Blob{}
	}
	p.relays.byRef[key] = r
	return r
}

func (p *Cache) fetchBlob(ctx context.Context, g permission, blob ocispec.Descriptor, r *relay.Blob) error {
	defer p.store.Hold(blob.Digest)()
	if err := p.reuseBlob(ctx, g.repo, blob.Digest); !store.Lost(err) {
		return err
	}
	key := store.Ref{Repo: g.repo, Digest: blob.Digest}
	if _, _, err := p.sizes.Peek(key); err != nil {
		return err // it was not found a moment ago
	}
	follower := &follower{cache: p, relay: r}
	defer follower.release()
	err := p.upstreams.FetchBlob(ctx, mirror.BlobRequest{From: g.remote, Repo: g.repo, Blob: blob, Follower: follower})
	if errors.Is(err, upstream.ErrNotFound) {
		p.sizes.Put(key, 0, err)
	}
	if err != nil {
		if follower.relayed && ctx.Err() == nil { // clients are only cut off, and cannot be told why
			p.log.Error("a blob was not kept", "repository", g.repo, "digest", blob.Digest, "error", err)
		}
		return err
	}
	return p.store.Blobs.Link(ctx, g.repo, store.AnyRepo, blob.Digest)
}

// reuseBlob lets repo serve a blob that the store has, or returns an error that is store.Lost.
func (p *Cache) reuseBlob(ctx context.Context, repo string, blob digest.Digest) error {
	// Another repository's copy will do, but not under any name that a client makes up.
	if known, _ := p.store.Catalog.Has(ctx, repo); known {
		return p.store.Blobs.Link(ctx, repo, p.upstreams.ReusableFrom(repo), blob)
	}
	_, err := p.store.Blobs.Size(ctx, repo, blob)
	return err
}
