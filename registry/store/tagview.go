package store

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/parallel"
)

// tagView keeps a repository's [tagTable] in step with storage.
type tagView struct {
	staleTags      changes[string]
	staleManifests changes[digest.Digest]
	metDamage      atomic.Bool // some tag may be a chart again once its parts are back

	mu       sync.Mutex
	table    *tagTable // nil if all must be read
	earlier  *tagTable // the one that was forgotten, which still knows what is no chart
	contents *Contents // nil if it must be made anew of the table
}

func (v *tagView) wasRead() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.table != nil
}

// forget has the next reader read every tag again.
func (v *tagView) forget() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.earlier = cmp.Or(v.table, v.earlier)
	v.table = nil
	v.contents = nil
	v.metDamage.Store(false)
}

// askTags calls ask with the current view of repo, which is locked meanwhile. It returns the zero value for an unknown one.
func askTags[T any](ctx context.Context, c *Catalog, repo string, ask func(*tagView) T) (answer T, err error) {
	cached, err := c.cacheOf(ctx, repo)
	if cached == nil {
		return answer, err
	}
	v := &cached.tags
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.refresh(ctx, c, repo); err != nil {
		v.table = nil
		return answer, err
	}
	return ask(v), nil
}

func (v *tagView) allContents() *Contents {
	if v.contents == nil {
		v.contents = v.table.contents()
	}
	return v.contents
}

func (v *tagView) refresh(ctx context.Context, c *Catalog, repo string) (err error) {
	stale := v.staleTags.take()
	manifests := v.staleManifests.take()
	if v.table == nil {
		v.table = newTagTable()
		v.contents = nil
		stale, err = c.files.list(ctx, tagsPath(repo))
		if err != nil {
			return err
		}
	} else {
		for _, d := range manifests {
			stale = append(stale, v.table.targets[d].tags...)
		}
	}
	earlier := cmp.Or(v.earlier, &noTags)
	v.earlier = nil
	if len(stale) == 0 {
		return nil
	}
	v.contents = nil
	var mu sync.Mutex
	return parallel.Try(ctx, parallelIO, stale, func(ctx context.Context, tag string) error {
		found, err := c.readTag(ctx, repo, tag, earlier)
		if found.manifest != "" && err != nil && !errors.Is(err, ErrNotChart) {
			v.metDamage.Store(true)
		}
		mu.Lock()
		defer mu.Unlock()
		v.table.set(tag, found, err)
		return ignoreUnreadable(err) // what is damaged or malformed is no chart, and so breaks no index
	})
}

var noTags tagTable

// readTag returns a tag's manifest even if that cannot be read as a chart or a file.
func (c *Catalog) readTag(ctx context.Context, repo, tag string, earlier *tagTable) (tagged, error) {
	d, err := c.tags.Resolve(ctx, repo, tag)
	if err != nil {
		return tagged{}, err
	}
	if naming.FileTag(tag) {
		file, err := c.readFile(ctx, repo, tag, d)
		return tagged{manifest: d, file: file}, err
	}
	if earlier.targets[d].notChart {
		return tagged{manifest: d, notChart: true}, nil
	}
	get := c.manifests.getIfChart
	if earlier.charts[tag] != nil {
		get = c.manifests.Get
	}
	m, err := get(ctx, repo, d)
	if m == nil {
		return tagged{manifest: d, notChart: err == nil}, err
	}
	chart, err := c.manifests.chartOf(ctx, repo, m)
	if err != nil {
		return tagged{manifest: d}, err
	}
	return tagged{manifest: d, chart: chart.Under(tag)}, nil
}
