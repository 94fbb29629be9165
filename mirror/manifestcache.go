package mirror

import (
	"context"

	"github.com/atoll/atoll/mirror/internal/filecache"
	"github.com/atoll/atoll/registry/store"
)

// keptManifests holds the manifests that were pulled and are not served yet, so that the next
// sync does not spend a pull on them again.
type keptManifests struct{ cache filecache.Dir[[]byte] }

// KeepPulls hands what a temporary store has pulled from a quota to the data folder at dir.
func KeepPulls(temporary *store.Store, dir string) {
	_ = temporary.Disk.CopyCache(manifestsFolder, dir) // the sync can pull them again
}

func keptIn(s *store.Store) keptManifests {
	return keptManifests{cacheIn[[]byte](s, manifestsFolder)}
}

// get returns nil if there is none.
func (k keptManifests) get(ref store.Ref) *store.Manifest {
	raw, entry := k.cache.Open(ref.String())
	if entry == nil {
		return nil
	}
	defer entry.Close()
	m, _ := store.ParseManifest(raw, ref.Digest) // a damaged one is pulled again
	return m
}

func (k keptManifests) put(repo string, m *store.Manifest) {
	k.cache.Create(store.Ref{Repo: repo, Digest: m.Digest}.String(), m.Raw).Close(true)
}

func (k keptManifests) drop(ref store.Ref) { k.cache.Remove(ref.String()) }

// keeping says which of the manifests that a [Registry] pulls are kept.
type keeping int

const (
	keepNone    keeping = iota
	keepCounted         // those that cost a part of a quota
	keepAll
)

func (r *Registry) keep(ctx context.Context, m *store.Manifest) {
	counted, _ := r.Remote.likelyHolder().Quota(ctx)
	if r.keeps == keepAll || r.keeps == keepCounted && counted {
		keptIn(r.stored.Store).put(r.stored.Name, m)
	}
}
