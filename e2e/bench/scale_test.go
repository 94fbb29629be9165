package bench

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
)

var scaleTags = flag.Int("scale", 10_000, "the tags of the smaller store in the Scale rows; the larger has ten times as many")

// inodesPerTag counts the files and folders of an imported image, with its share of the charts.
const inodesPerTag = 24

// cost is what one run of a command took.
type cost struct{ seconds, peak float64 }

// BenchmarkScale has no baseline: an older release cannot read the records that fill its stores.
func BenchmarkScale(b *testing.B) {
	inMemory(b)
	needInodes(b, 11**scaleTags*inodesPerTag)
	gaps := []*gap{newGap(b, *scaleTags, 2**rounds), newGap(b, 10**scaleTags, 2**rounds)}
	// The small store is cheap to measure, and its figures vary the most.
	slow := func(work string, measure func(*gap) cost) {
		small := medianCosts(min(*rounds, 3), gaps[:1], measure)
		large := medianCosts(1, gaps[1:], measure)
		reportScale(work, small[0], large[0])
	}
	quick := func(work string, measure func(*gap) cost) {
		costs := medianCosts(*rounds, gaps, measure)
		reportScale(work, costs[0], costs[1])
	}
	outside := func(args ...string) func(*gap) cost {
		return func(g *gap) cost { return costOf(b, g.outside, args...) }
	}
	exportOne := func(g *gap) cost { return g.exportOne(b) }
	importOne := func(g *gap) cost { return g.importOne(b) }
	withDaemons := func(side func(*gap) *Atoll, work string, measure func(*gap) cost) {
		for _, g := range gaps {
			defer side(g).Start().Stop()
			side(g).Status() // so that it has read the whole store
		}
		quick(work, measure)
	}

	quick("start to ready", func(g *gap) cost { return startCost(b, g.outside) })
	slow("`status`", outside("status"))
	slow("`verify`", outside("verify"))
	slow("`gc`", outside("gc"))
	slow("`export` of all", outside("export", "all.tar"))
	quick("`export` of one chart", exportOne)
	withDaemons(func(g *gap) *Atoll { return g.outside }, "the same, by a daemon", exportOne)

	for _, g := range gaps {
		removeData(b, g.outside) // to make room
	}
	slow("`import` of all", func(g *gap) cost {
		removeData(b, g.inside)
		return costOf(b, g.inside, "import", filepath.Join(g.outside.Dir, "all.tar"))
	})
	quick("`import` of one chart", importOne)
	withDaemons(func(g *gap) *Atoll { return g.inside }, "the same, by a daemon", importOne)
}

// needInodes fails early, since a tmpfs runs out of those long before it does of memory.
func needInodes(b *testing.B, count int) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(os.TempDir(), &stat); err != nil {
		b.Fatal(err)
	}
	if stat.Files > 0 && stat.Ffree < uint64(count) {
		b.Fatalf("%s has room for %d files, and these stores need %d; empty it, or raise its nr_inodes", os.TempDir(), stat.Ffree, count)
	}
}

func (g *gap) exportOne(b *testing.B) cost {
	config := g.singles[0]
	g.singles = g.singles[1:]
	bundle := config + ".tar"
	g.exported = append(g.exported, bundle)
	return costOf(b, g.outside, "export", bundle, "--config", config)
}

func (g *gap) importOne(b *testing.B) cost {
	bundle := g.exported[0]
	g.exported = g.exported[1:]
	return costOf(b, g.inside, "import", bundle)
}

func removeData(b *testing.B, a *Atoll) {
	if err := os.RemoveAll(a.Data()); err != nil {
		b.Fatal(err)
	}
}

// medianCosts lets the stores take turns.
func medianCosts(rounds int, gaps []*gap, measure func(*gap) cost) []cost {
	var trials []trial
	peaks := make([][]float64, len(gaps))
	for i, g := range gaps {
		trials = append(trials, func() float64 {
			c := measure(g)
			peaks[i] = append(peaks[i], c.peak)
			return c.seconds
		})
	}
	var costs []cost
	for i, took := range medians(rounds, trials...) {
		costs = append(costs, cost{took, slices.Max(peaks[i])})
	}
	return costs
}

func startCost(b *testing.B, a *Atoll) cost {
	defer a.Stop()
	took := (&site{Atoll: a}).startToReady(b)
	return cost{took, float64(a.Daemon.PeakMemory(b))}
}

// costOf runs a command. The peak is that of the process which does the work: the daemon's since it began, if one runs.
func costOf(b *testing.B, a *Atoll, args ...string) (c cost) {
	var output bytes.Buffer
	cmd := a.Command(b.Context(), args...)
	cmd.Stdout = &output
	cmd.Stderr = &output
	c.seconds = timed(func() {
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		ended := make(chan error)
		go func() { ended <- cmd.Wait() }()
		for {
			select {
			case err := <-ended:
				if err != nil {
					b.Fatalf("atoll %s: %v\n%.2000s", strings.Join(args, " "), err, &output)
				}
				return
			case <-time.After(2 * time.Millisecond):
				c.peak = max(c.peak, float64(PeakMemoryOf(cmd.Process.Pid)))
			}
		}
	})
	if a.Daemon != nil && !a.Daemon.Ended() {
		c.peak = float64(a.Daemon.PeakMemory(b))
	}
	return c
}

func reportScale(work string, small, large cost) {
	scaleRows = append(scaleRows, row(work,
		seconds.format(small.seconds), seconds.format(large.seconds), fmt.Sprintf("%.1f", large.seconds/small.seconds),
		residentBytes.format(small.peak), residentBytes.format(large.peak), fmt.Sprintf("%.1f", large.peak/small.peak)))
}
