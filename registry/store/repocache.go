package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/parallel"
)

// repoCache holds what is derived from one repository. Writers only note what they
// changed; the next reader reads that from storage again, so there is one source of
// truth and a writer never waits for a reader.
type repoCache struct {
	tags      tagView
	referrers referrerView
	// noFileTag is set while it is known that no tag is a plain file's.
	noFileTag atomic.Bool
	// revision moves on once the views know of a change.
	revision atomic.Uint64
}

// forget has the next readers read everything again.
func (s *repoCache) forget() {
	s.noFileTag.Store(false)

	s.tags.mu.Lock()
	s.tags.tags = nil
	s.tags.metDamage.Store(false)
	s.tags.mu.Unlock()

	s.referrers.mu.Lock()
	s.referrers.subjectOf = nil
	s.referrers.mu.Unlock()

	s.revision.Add(1)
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

// stop has it collect nothing until the next take.
func (c *changes[K]) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keys = nil
}

// tagView is a repository's tags, and the charts and plain files among them.
type tagView struct {
	staleTags      changes[string]
	staleManifests changes[digest.Digest]
	metDamage      atomic.Bool // some tag may be a chart again once its parts are back

	mu         sync.Mutex
	contents   *Contents                // nil if it must be made anew of the rest
	tags       map[string]digest.Digest // nil if all must be read
	charts     map[string]*Chart
	files      map[string]*StoredFile
	unreadable map[string]error
}

func (v *tagView) wasRead() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.tags != nil
}

func (v *tagView) current(ctx context.Context, c *Catalog, repo string) (*Contents, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.refresh(ctx, c, repo); err != nil {
		return nil, err
	}
	if v.contents == nil {
		v.contents = newContents(v.tags, v.charts, v.files)
		v.contents.Unreadable = maps.Clone(v.unreadable)
	}
	return v.contents, nil
}

// currentTagsOf is [Contents.TagsOf] without the cost of new contents, which a run of removals would pay for each.
func (v *tagView) currentTagsOf(ctx context.Context, c *Catalog, ref Ref) ([]string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.refresh(ctx, c, ref.Repo); err != nil {
		return nil, err
	}
	return slices.Sorted(slices.Values(v.tagsOf([]digest.Digest{ref.Digest}))), nil
}

func (v *tagView) refresh(ctx context.Context, c *Catalog, repo string) (err error) {
	defer func() {
		if err != nil {
			v.tags = nil
		}
	}()
	stale := v.staleTags.take()
	stale = append(stale, v.tagsOf(v.staleManifests.take())...)
	if v.tags == nil {
		v.tags = map[string]digest.Digest{}
		v.charts = map[string]*Chart{}
		v.files = map[string]*StoredFile{}
		v.unreadable = map[string]error{}
		if stale, err = c.files.list(ctx, tagsPath(repo)); err != nil {
			return err
		}
	} else if len(stale) == 0 {
		return nil
	}

	v.contents = nil
	var mu sync.Mutex
	return parallel.Try(ctx, parallelIO, stale, func(ctx context.Context, tag string) error {
		found, err := c.readTag(ctx, repo, tag)
		mu.Lock()
		defer mu.Unlock()
		v.set(tag, found, err)
		return ignoreUnreadable(err) // what is damaged or malformed is no chart, and so breaks no index
	})
}

// set notes what [Catalog.readTag] returned.
func (v *tagView) set(tag string, found tagged, err error) {
	delete(v.tags, tag)
	delete(v.charts, tag)
	delete(v.files, tag)
	delete(v.unreadable, tag)
	if found.manifest == "" {
		return
	}
	v.tags[tag] = found.manifest
	if err != nil && !errors.Is(err, ErrNotChart) {
		v.metDamage.Store(true)
	}
	if Lost(err) && naming.AnyVersion(tag) {
		v.unreadable[tag] = err
	}
	if found.chart != nil {
		v.charts[tag] = found.chart
	}
	if found.file != nil {
		v.files[tag] = found.file
	}
}

// tagsOf returns the tags that point at any of manifests.
func (v *tagView) tagsOf(manifests []digest.Digest) (tags []string) {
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

// tagged is what a tag points at.
type tagged struct {
	manifest digest.Digest
	chart    *Chart
	file     *StoredFile
}

// readTag returns a tag's manifest even if that cannot be read as a chart or a file.
func (c *Catalog) readTag(ctx context.Context, repo, tag string) (tagged, error) {
	d, err := c.tags.Resolve(ctx, repo, tag)
	if err != nil {
		return tagged{}, err
	}
	if naming.FileTag(tag) {
		file, err := c.readFile(ctx, repo, tag, d)
		return tagged{manifest: d, file: file}, err
	}
	chart, err := c.manifests.Chart(ctx, repo, d)
	if err != nil {
		return tagged{manifest: d}, err
	}
	return tagged{manifest: d, chart: chart.Under(tag)}, nil
}
