package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/parallel"
)

// repoCache holds what is derived from one repository. Writers only note what they
// changed; the next reader reads that from storage again, so there is one source of
// truth and a writer never waits for a reader.
type repoCache struct {
	tags      tagView
	referrers referrerView
}

// forget has the next readers read everything again.
func (s *repoCache) forget() {
	s.tags.mu.Lock()
	s.tags.contents = nil
	s.tags.metDamage.Store(false)
	s.tags.mu.Unlock()

	s.referrers.mu.Lock()
	s.referrers.subjectOf = nil
	s.referrers.mu.Unlock()
}

// changes is a set of things to read again. It collects nothing before the first take,
// when all is yet to be read.
type changes[K comparable] struct {
	mu   sync.Mutex
	keys map[K]bool
}

func (c *changes[K]) add(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keys != nil {
		c.keys[key] = true
	}
}

func (c *changes[K]) take() []K {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keys == nil {
		c.keys = map[K]bool{}
	}
	keys := slices.Collect(maps.Keys(c.keys))
	clear(c.keys)
	return keys
}

// tagView is a repository's tags, and the charts among them.
type tagView struct {
	staleTags      changes[string]
	staleManifests changes[digest.Digest]
	metDamage      atomic.Bool // some tag may be a chart again once its parts are back

	mu         sync.Mutex
	contents   *Contents // nil if all must be read
	tags       map[string]digest.Digest
	charts     map[string]*Chart
	unreadable map[string]error
}

func (v *tagView) wasRead() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.contents != nil
}

func (v *tagView) current(ctx context.Context, c *Catalog, repo string) (*Contents, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	stale := v.staleTags.take()
	stale = append(stale, v.chartTagsOf(v.staleManifests.take())...)
	if v.contents == nil {
		v.tags = map[string]digest.Digest{}
		v.charts = map[string]*Chart{}
		v.unreadable = map[string]error{}
		var err error
		if stale, err = c.files.list(ctx, tagsPath(repo)); err != nil {
			return nil, err
		}
	} else if len(stale) == 0 {
		return v.contents, nil
	}

	v.contents = nil
	var mu sync.Mutex
	err := parallel.Try(ctx, parallelIO, stale, func(ctx context.Context, tag string) error {
		d, chart, err := c.readTag(ctx, repo, tag)
		if d != "" && err != nil && !errors.Is(err, ErrNotChart) {
			v.metDamage.Store(true)
		}
		mu.Lock()
		defer mu.Unlock()
		delete(v.tags, tag)
		delete(v.charts, tag)
		delete(v.unreadable, tag)
		if d != "" && Lost(err) && naming.AnyVersion(tag) {
			v.unreadable[tag] = err
		}
		if d != "" {
			v.tags[tag] = d
		}
		if chart != nil {
			v.charts[tag] = chart
		}
		return ignoreUnreadable(err) // what is damaged or malformed is no chart, and so breaks no index
	})
	if err != nil {
		return nil, err
	}
	v.contents = newContents(v.tags, v.charts)
	v.contents.Unreadable = maps.Clone(v.unreadable)
	return v.contents, nil
}

// chartTagsOf returns the tags whose chart may have changed with these manifests.
func (v *tagView) chartTagsOf(manifests []digest.Digest) (tags []string) {
	if len(manifests) == 0 {
		return nil
	}
	slices.Sort(manifests)
	for tag, d := range v.tags {
		if _, found := slices.BinarySearch(manifests, d); found {
			tags = append(tags, tag)
		}
	}
	return tags
}

// readTag returns what a tag points at, even if that cannot be read as a chart.
func (c *Catalog) readTag(ctx context.Context, repo, tag string) (digest.Digest, *Chart, error) {
	d, err := c.tags.Resolve(ctx, repo, tag)
	if err != nil {
		return "", nil, err
	}
	chart, err := c.manifests.Chart(ctx, repo, d)
	if err != nil {
		return d, nil, err
	}
	return d, chart.Under(tag), nil
}

// referrerView is the manifests in a repository that have a subject.
type referrerView struct {
	stale changes[digest.Digest]

	mu        sync.Mutex
	subjectOf map[digest.Digest]digest.Digest // nil if all must be read
}

func (v *referrerView) of(ctx context.Context, ms *Manifests, repo string, subject digest.Digest) ([]ocispec.Descriptor, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.refresh(ctx, ms, repo); err != nil {
		v.subjectOf = nil
		return nil, err
	}
	var referrers []ocispec.Descriptor
	for d, its := range v.subjectOf {
		if its != subject {
			continue
		}
		if m, err := ms.Get(ctx, repo, d); err == nil {
			referrers = append(referrers, m.Descriptor())
		} else if ignoreUnreadable(err) != nil {
			return nil, err
		}
	}
	slices.SortFunc(referrers, func(a, b ocispec.Descriptor) int { return cmp.Compare(a.Digest, b.Digest) })
	return referrers, nil
}

func (v *referrerView) refresh(ctx context.Context, ms *Manifests, repo string) (err error) {
	stale := v.stale.take()
	if v.subjectOf == nil {
		v.subjectOf = map[digest.Digest]digest.Digest{}
		if stale, err = ms.Revisions(ctx, repo); err != nil {
			return err
		}
	}
	var mu sync.Mutex
	return parallel.Try(ctx, parallelIO, stale, func(ctx context.Context, d digest.Digest) error {
		m, err := ms.Get(ctx, repo, d)
		mu.Lock()
		defer mu.Unlock()
		delete(v.subjectOf, d)
		if err == nil && m.Subject != nil {
			v.subjectOf[d] = m.Subject.Digest
		}
		return ignoreUnreadable(err)
	})
}
