package selection

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// Where the store keeps a [Synced]. Its Kept lies apart, since that is as large as the store and few need it.
const (
	syncedState = "sources"
	keptState   = "sources-kept"
)

var errEmptied = problem.New("", "the file is empty, as a save that was cut short leaves it, so what it named is kept").
	Fix("restore it, or delete it")

// Synced is what the last sync learned from the sources, as far as no chart's record holds it.
type Synced struct {
	// Charts are the repositories whose versions the sources choose.
	Charts []string `json:"charts,omitempty"`
	// Gaps holds what the upstreams said of the sources' images that could not be stored, by reference.
	Gaps map[string]*problem.Error `json:"gaps,omitempty"`
	// Remotes has a digest of the name of each Git revision and file that was read, here or by an exporter.
	Remotes []digest.Digest `json:"remotes,omitempty"`

	// Kept has all that was synced since the last sync in which nothing was amiss.
	// It is what the sources are taken to name while they cannot be read.
	Kept []Kept `json:"-"`
	// Files are the sources' local files that had content.
	Files []string `json:"files,omitempty"`
}

// LoadSynced returns the [Synced] that s has kept, without its Kept.
func LoadSynced(ctx context.Context, s *store.Store) (synced Synced, err error) {
	err = loadState(ctx, s, syncedState, &synced)
	return synced, err
}

// LoadSyncedWithKept is [LoadSynced] with its Kept.
func LoadSyncedWithKept(ctx context.Context, s *store.Store) (Synced, error) {
	var kept []Kept
	keptErr := loadState(ctx, s, keptState, &kept)
	synced, err := LoadSynced(ctx, s)
	synced.Kept = kept
	if keptErr != nil && !errors.Is(keptErr, store.ErrDamaged) {
		return synced, keptErr
	}
	return synced, cmp.Or(err, keptErr)
}

// save writes Kept first, so that a kill leaves nothing out of it.
func (synced Synced) save(ctx context.Context, s *store.Store) error {
	if err := s.State.Save(ctx, keptState, synced.Kept); err != nil {
		return err
	}
	return s.State.Save(ctx, syncedState, synced)
}

// emptiedFiles returns the files that had content at the last sync, and have none now.
func (sel *Selection) emptiedFiles() []string {
	sizes := sel.LocalFiles().Sizes()
	return slices.DeleteFunc(slices.Clone(sel.Synced.Files), func(file string) bool {
		size, read := sizes[file]
		return !read || size > 0
	})
}

// MayBeIncomplete reports whether the sources may name more than following sel has found.
func (sel *Selection) MayBeIncomplete() bool {
	return len(sel.reading.Found().Unresolved) > 0 || len(sel.emptiedFiles()) > 0
}

// FoundCharts returns the repositories of the charts that sources and other charts install.
// A recording chooses no versions, or the next one could not be rehearsed.
func (sel *Selection) FoundCharts() (repos []string) {
	for _, e := range sel.Charts {
		if e.Found != nil && e.Own == nil && !e.Found.Recorded {
			repos = append(repos, e.Ref.Stored())
		}
	}
	slices.Sort(repos)
	return slices.Compact(repos)
}

// Save replaces the [Synced] that s has kept with the outcome of a sync of sel. next has the Gaps and Remotes of
// that sync. Earlier entries are removed only if this is the latest sync, and it has read the sources in full.
func (sel *Selection) Save(ctx context.Context, s *store.Store, next Synced, result *report.Report, latest bool) (Synced, error) {
	before, err := LoadSyncedWithKept(ctx, s)
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return before, err
	}
	sel.Synced = before
	next.Charts = sel.FoundCharts()
	if len(sel.Inputs)+len(sel.Files)+len(next.Charts)+len(next.Gaps)+len(next.Remotes) == 0 && latest && !sel.MayBeIncomplete() {
		if len(before.Kept) == 0 && err == nil {
			return before, nil
		}
		return Synced{}, cmp.Or(s.State.Delete(ctx, syncedState), s.State.Delete(ctx, keptState))
	}
	next.Kept = KeptOf(result)
	next.Files = sel.emptiedFiles()
	for file, size := range sel.LocalFiles().Sizes() {
		if size > 0 {
			next.Files = append(next.Files, file)
		}
	}
	if !latest || len(result.Failures) > 0 || sel.MayBeIncomplete() {
		next.Kept = union(next.Kept, before.Kept)
		next.Files = union(next.Files, before.Files)
	}
	if !latest || sel.MayBeIncomplete() {
		next.Charts = union(next.Charts, before.Charts)
	}
	if !latest {
		next.Gaps = before.Gaps
		next.Remotes = union(next.Remotes, before.Remotes)
	}
	slices.Sort(next.Files)
	slices.Sort(next.Remotes)
	return next, next.save(ctx, s)
}

func union[T comparable](first, second []T) (sum []T) {
	seen := map[T]bool{}
	for _, item := range slices.Concat(first, second) {
		if !seen[item] {
			seen[item] = true
			sum = append(sum, item)
		}
	}
	return sum
}

// AddImported adds the gaps and remotes of an exporter's sources to the [Synced] that s has kept.
func AddImported(ctx context.Context, s *store.Store, gaps map[string]*problem.Error, remotes []digest.Digest) error {
	synced, err := LoadSynced(ctx, s)
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return err
	}
	all := map[string]*problem.Error{}
	maps.Copy(all, synced.Gaps)
	maps.Copy(all, gaps)
	maps.DeleteFunc(all, func(_ string, gap *problem.Error) bool { return gap == nil })
	synced.Gaps = all
	synced.Remotes = union(synced.Remotes, remotes)
	return s.State.Save(ctx, syncedState, synced)
}
