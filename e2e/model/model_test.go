// Package model runs random sequences of steps over two stores, one on each side of an air
// gap, and checks each step against a small model of what the installs need.
//
// After each step, a client must be able to fetch all that the installs need if verify passes, gc and remove must
// have taken nothing reachable, and both sides must agree. The steps run one after another, on disk and against the
// scripted upstream. Locks, excuses, Carvel bundles and S3 have other tests.
package model

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/atoll/atoll/e2e/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first sequence; each further one adds 1")
	sequences = flag.Uint64("sequences", 12, "how many sequences to run")
	length    = flag.Int("steps", 14, "how many steps each sequence has")
)

// longRun is enough sequences for every outcome to come up.
const longRun = 500

// outcomes must each come up in a long run, as must every step, or it has proved little.
var outcomes = []string{
	"verify passed outside", "verify warned outside", "verify failed outside",
	"verify passed inside", "verify warned inside", "verify failed inside",
	"killed sync", "killed export", "killed import", "killed remove", "killed gc",
	"version withheld", "export refused", "full export", "delta export", "export of all",
	"import withheld", "tag stayed", "sides agreed", "sides agreed on a warning",
	"reviewed as new", "reviewed as moved", "reviewed as unchanged", "reviewed as kept", "reviewed as withheld",
	"removed", "removal refused", "gc evicted", "gc took blobs", "a keep rule took a name outside",
}

func TestVerifyPassesOnlyIfClientsGetAllThatTheInstallsNeed(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // the heap is small, and would be collected all the time
	r := newRun(t)
	passed := t.Run("workers", func(t *testing.T) {
		for i := range runtime.GOMAXPROCS(0) {
			t.Run(fmt.Sprint(i), r.work)
		}
	})
	if !passed {
		return
	}
	for _, what := range slices.Sorted(maps.Keys(r.counts)) {
		t.Logf("%7d %s", r.counts[what], what)
	}
	expected := slices.Clone(outcomes)
	for _, s := range steps {
		expected = append(expected, "step "+s.name)
	}
	for _, what := range expected {
		if *sequences >= longRun && r.counts[what] == 0 {
			t.Errorf("%q never came up in %d sequences", what, *sequences)
		}
	}
}

// run is what the sequences share.
type run struct {
	root   string
	begun  atomic.Uint64
	failed atomic.Bool

	mu     sync.Mutex
	counts map[string]int
}

func newRun(t *testing.T) *run {
	r := &run{root: harness.MemoryDir(t), counts: map[string]int{}}
	for _, folder := range sharedCaches {
		if err := os.Mkdir(filepath.Join(r.root, folder), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// work runs one sequence after another, until all have begun or one has failed.
func (r *run) work(t *testing.T) {
	t.Parallel()
	defer func() {
		if t.Failed() {
			r.failed.Store(true)
		}
	}()
	remote := startRemote(t)
	for !r.failed.Load() {
		i := r.begun.Add(1) - 1
		if i >= *sequences {
			return
		}
		newSequence(t, r, remote, *firstSeed+i).takeRandomSteps()
	}
}

func (r *run) count(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[what]++
}
