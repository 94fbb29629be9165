package mirror

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/mirror/internal/filecache"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// hostLookups is what one session knows and learns of a host.
type hostLookups struct {
	cache filecache.Dir[savedLookups]
	key   string
	began time.Time

	fresh      askedTimes // as of began
	sample     []store.Ref
	nextSample int
	lists      parallel.Once[string, struct{}]

	mu      sync.Mutex
	schemes []attachmentScheme
	// These hold only what this [Session] has done, which save adds to the file.
	asked  askedTimes
	failed []store.Ref
}

// loadHostLookups returns those of a session that begins now. With askAll, no image counts as fresh.
func loadHostLookups(cache filecache.Dir[savedLookups], key string, askAll bool) *hostLookups {
	h := &hostLookups{cache: cache, key: key, began: time.Now(), asked: askedTimes{}}
	saved := h.read()
	h.schemes = saved.Schemes
	h.sample, h.nextSample = saved.Asked.sample(saved.NextSample)
	if !askAll {
		h.fresh = saved.Asked
	}
	return h
}

func (h *hostLookups) read() savedLookups {
	saved, entry := h.cache.Open(h.key)
	if entry == nil {
		return savedLookups{Asked: askedTimes{}}
	}
	defer entry.Close()
	_, err := io.Copy(io.Discard, entry) // the checksum is at its end
	if err != nil || saved.Asked == nil {
		return savedLookups{Asked: askedTimes{}}
	}
	saved.Asked.expire(time.Now())
	return saved
}

// savingLookups has sessions save in turn. No other process has the data folder open.
var savingLookups sync.Mutex

// save adds to what is saved, since another session may have run beside this one.
func (h *hostLookups) save() {
	savingLookups.Lock()
	defer savingLookups.Unlock()
	h.mu.Lock()
	defer h.mu.Unlock()
	saved := h.read()
	saved.Schemes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(saved.Schemes, h.schemes))))
	saved.NextSample = h.nextSample
	for repo, images := range h.asked {
		for top, at := range images {
			saved.Asked.set(repo, top, at)
		}
	}
	for _, image := range h.failed {
		delete(saved.Asked[image.Repo], image.Digest)
	}
	h.cache.Create(h.key, saved).Close(true)
}

func (h *hostLookups) isFresh(repo string, top digest.Digest) bool {
	return h.fresh[repo][top] != 0
}

func (h *hostLookups) isSampled(repo string, top digest.Digest) bool {
	return slices.Contains(h.sample, store.Ref{Repo: repo, Digest: top})
}

func (h *hostLookups) noteAsked(repo string, top digest.Digest) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.asked.set(repo, top, h.began.Unix())
}

// noteFailed has the next sync make every lookup of an image.
func (h *hostLookups) noteFailed(repo string, top digest.Digest) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failed = append(h.failed, store.Ref{Repo: repo, Digest: top})
}

func (h *hostLookups) has(scheme attachmentScheme) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Contains(h.schemes, scheme)
}

// learn saves a new scheme at once, so that no attachment is stored that a later sync would not look after.
func (h *hostLookups) learn(scheme attachmentScheme) {
	h.mu.Lock()
	isNew := !slices.Contains(h.schemes, scheme)
	if isNew {
		h.schemes = append(h.schemes, scheme)
	}
	h.mu.Unlock()
	if isNew {
		h.save()
	}
}

func (h *hostLookups) learnFrom(tags []string) {
	for _, scheme := range schemesAmong(tags) {
		h.learn(scheme)
	}
}

// noteTags takes the whole list of a repository, which was fetched for another reason.
func (h *hostLookups) noteTags(repo string, tags []string) {
	h.learnFrom(tags)
	_, _ = h.lists.Do(repo, func() (struct{}, error) { return struct{}{}, nil })
}

// listTags learns from a repository's tags, once. It fails unless it has seen them all.
// It reads a page for each image at most, which is a third of the lookups that the list stands for.
func (h *hostLookups) listTags(ctx context.Context, repo string, remote *Remote) error {
	_, err := h.lists.Do(repo, func() (struct{}, error) {
		tags, err := remote.cheapTags(ctx, len(h.fresh[repo]))
		h.learnFrom(tags)
		return struct{}{}, err
	})
	return err
}
