package pullthrough

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// No request says which platform a client is after. A kubelet shows it by the one
// manifest of an index that it reads. ctr reads every platform's, so there the layers
// that it asks for decide.

const (
	// readingPause is the time without a new read after which a client has read all that it wants of an index.
	readingPause = time.Second

	rememberedDigests = 50_000
)

// pullHistory works out from clients' requests which images they want.
type pullHistory struct {
	indexOf *lru.Cache[store.Ref, digest.Digest] // by child manifest
	blobs   *lru.Cache[store.Ref, knownBlob]

	mu    sync.Mutex
	reads map[store.Ref][]digest.Digest // the children just read, by index
}

// knownBlob is a blob that a served manifest refers to.
type knownBlob struct {
	size    int64
	layerOf digest.Digest // "" for a config, or a layer that several manifests share
}

func (i *pullHistory) init() {
	// These fail only for a size below 1.
	i.indexOf, _ = lru.New[store.Ref, digest.Digest](rememberedDigests)
	i.blobs, _ = lru.New[store.Ref, knownBlob](rememberedDigests)
	i.reads = map[store.Ref][]digest.Digest{}
}

// noteManifest sees to the completion of a manifest that a client is given.
func (p *Cache) noteManifest(ctx context.Context, repo string, served digest.Digest) {
	g, err := p.permitByPattern(repo)
	if err != nil {
		return
	}
	m, err := p.store.Manifests.Get(ctx, repo, served)
	if err != nil {
		if unstored, ok := p.store.Unstored.Manifest(repo, served); ok {
			p.history.learn(repo, unstored) // for the sizes of its blobs
		}
		return
	}
	key := store.Ref{Repo: repo, Digest: served}
	index, inIndex := p.history.indexOf.Get(key)
	fetchesNothing := !m.IsIndex() && p.knownComplete(key)
	if fetchesNothing && !inIndex {
		return
	}
	if record, _ := p.store.Manifests.Record(ctx, repo, served); !record.Origin.Mirrored() {
		return
	}
	if !fetchesNothing {
		p.history.learn(repo, m)
	}
	if m.IsIndex() || !inIndex {
		p.complete(ctx, g, served)
	} else {
		p.noteRead(ctx, g, index, served)
	}
}

func (i *pullHistory) learn(repo string, m *store.Manifest) {
	for _, child := range m.Children {
		i.indexOf.Add(store.Ref{Repo: repo, Digest: child.Digest}, m.Digest)
	}
	for _, blob := range m.Blobs() {
		key := store.Ref{Repo: repo, Digest: blob.Digest}
		known := knownBlob{size: blob.Size}
		other, shared := i.blobs.Peek(key)
		isLayer := !m.IsIndex() && blob.Digest != m.Config.Digest
		if isLayer && (!shared || other.layerOf == m.Digest) {
			known.layerOf = m.Digest
		}
		i.blobs.Add(key, known)
	}
}

// forgetBlobs frees the memory of what was learnt of a manifest that is now complete.
func (i *pullHistory) forgetBlobs(repo string, m *store.Manifest) {
	for _, blob := range m.Blobs() {
		i.blobs.Remove(store.Ref{Repo: repo, Digest: blob.Digest})
	}
}

// noteBlob sees to the completion of the image whose layer a client asks for. It
// returns the blob's descriptor, with a negative size if that is not known.
func (p *Cache) noteBlob(ctx context.Context, g permission, blob digest.Digest) ocispec.Descriptor {
	known, ok := p.history.blobs.Get(store.Ref{Repo: g.repo, Digest: blob})
	if !ok {
		return ocispec.Descriptor{Digest: blob, Size: -1}
	}
	if known.layerOf != "" {
		p.complete(ctx, g, known.layerOf)
	}
	return ocispec.Descriptor{Digest: blob, Size: known.size}
}

func (p *Cache) noteRead(ctx context.Context, g permission, index, child digest.Digest) {
	i := &p.history
	key := store.Ref{Repo: g.repo, Digest: index}
	i.mu.Lock()
	defer i.mu.Unlock()
	read, watched := i.reads[key]
	watch := func(ctx context.Context) {
		for _, wanted := range p.wanted(ctx, key, i.awaitReads(ctx, key)) {
			p.complete(ctx, g, wanted)
		}
	}
	if slices.Contains(read, child) {
		return
	}
	if !watched {
		if err := p.tasks.Go(ctx, watch); err != nil {
			return // the next pull tries again
		}
	}
	i.reads[key] = append(read, child)
}

// awaitReads returns the children of index that were read, once no more are.
func (i *pullHistory) awaitReads(ctx context.Context, index store.Ref) []digest.Digest {
	seen := 1
	for {
		select {
		case <-time.After(readingPause):
		case <-ctx.Done():
			return nil
		}
		i.mu.Lock()
		read := i.reads[index]
		if len(read) == seen {
			delete(i.reads, index)
			i.mu.Unlock()
			return read
		}
		seen = len(read)
		i.mu.Unlock()
	}
}

// wanted returns the manifests that clients want, to judge by those of index that they read.
func (p *Cache) wanted(ctx context.Context, index store.Ref, read []digest.Digest) (wanted []digest.Digest) {
	images, complete, err := p.storedImages(ctx, index)
	unread := func(image graph.Part) bool { return !slices.Contains(read, image.Digest) }
	if err != nil || len(images) <= 1 || slices.ContainsFunc(images, unread) {
		return read
	}
	begun := func(image graph.Part) bool {
		return p.completions.has(storedTag{Ref: store.Ref{Repo: index.Repo, Digest: image.Digest}})
	}
	if len(complete) > 0 || slices.ContainsFunc(images, begun) {
		return nil
	}
	// The client read everything and had every layer: its platform is likely our own.
	platforms := p.cfg.Platforms
	if len(platforms) == 0 {
		platforms = []ocispec.Platform{{OS: "linux", Architecture: runtime.GOARCH}}
	}
	for _, image := range graph.RunOn(platforms, images) {
		wanted = append(wanted, image.Digest)
	}
	return wanted
}
