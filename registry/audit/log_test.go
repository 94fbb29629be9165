package audit

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
)

var (
	image    = digest.FromString("image")
	pushing  = Cause{Action: Push, Actor: Actor{Kind: Client}}
	bringing = Cause{Action: Import, Actor: Actor{Kind: Inbox}, Bundle: Bundle{Name: "site.tar"}}
)

func made(cause Cause, tag int) Line {
	return Line{Cause: cause, Repo: "app", Tag: strconv.Itoa(tag), New: image}
}

// long fills a segment with few lines.
func long(line Line) Line {
	line.Repo = strings.Repeat("r", maxName)
	line.File.URL = line.Repo
	return line
}

func tagsOf(lines []Line) (tags []string) {
	for _, line := range lines {
		tags = append(tags, line.Tag)
	}
	return tags
}

func expectTags(t *testing.T, l *Log, want string) *Page {
	t.Helper()
	page := readAll(t, l, Query{})
	if got := strings.Join(tagsOf(page.Lines), " "); got != want {
		t.Errorf("the log has %q, want %q", got, want)
	}
	return page
}

func TestLinesThatWaitShareOneWriteAndAreReadInPages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		l := w.open(t)
		l.SetMaxSize(0)
		writes := 0
		w.written = func(name string) {
			if name == headName {
				writes++
			}
			time.Sleep(time.Millisecond)
		}
		const count = 2*pageSize + 1
		var all sync.WaitGroup
		for i := range count {
			all.Go(func() { must(t, w.record(t, l, made([]Cause{pushing, bringing}[i%2], i))) })
		}
		all.Wait()
		if writes > 2 {
			t.Errorf("the head was written %d times", writes)
		}
		time.Sleep(2 * settleTime)
		synctest.Wait()
		if bytes.Contains(w.files[headName], []byte("pending")) {
			t.Error("lines stay pending")
		}
		must(t, w.record(t, l, made(pushing, count)))
		tags := tagsOf(readAll(t, l, Query{}).Lines)
		if distinct := slices.Compact(slices.Sorted(slices.Values(tags))); len(tags) != count+1 || len(distinct) != len(tags) {
			t.Errorf("%d lines tell of %d tags", len(tags), len(distinct))
		}

		w.reads = 0
		recent := readAll(t, l, Query{After: time.Now().Add(-time.Second)})
		if len(recent.Lines) != 1 || w.reads != 1 {
			t.Errorf("the last second has %d lines, and took %d reads", len(recent.Lines), w.reads)
		}
		if got := len(readAll(t, l, Query{Text: "site.t"}).Lines); got != pageSize {
			t.Errorf("%d lines name the bundle", got)
		}
	})
}

func TestAFloodOfPushesKeepsToTheBoundAndSparesTheImports(t *testing.T) {
	t.Parallel()
	w := newWorld()
	l := w.open(t)
	const imports, all = 60, 600
	for i := range all {
		cause := pushing
		if i < imports {
			cause = bringing
		}
		must(t, w.record(t, l, long(made(cause, i))))
		if w.size() > config.MinAuditSize {
			t.Fatalf("the log takes %d bytes", w.size())
		}
	}
	page := readAll(t, l, Query{})
	gone := all - len(page.Lines)
	for i, line := range page.Lines {
		want := i
		if i >= imports {
			want += gone
		}
		if line.Tag != strconv.Itoa(want) {
			t.Fatalf("line %d has the tag %s, want %d", i, line.Tag, want)
		}
	}
	if gone == 0 || len(page.Dropped) != 1 || page.CompleteSince != page.Dropped[OfClients] ||
		!page.CompleteSince.After(page.Lines[imports-1].Time) || !page.CompleteSince.Before(page.Lines[imports].Time) {
		t.Errorf("with %d lines gone, the log says %+v", gone, page.Extent)
	}
}

func TestAKillWhileLinesMoveToASegmentOrGoLosesAndRepeatsNone(t *testing.T) {
	t.Parallel()
	w := newWorld()
	l := w.open(t)
	var kills []*world
	next := 0
	for ; len(kills) < 3; next++ {
		w.written = func(name string) {
			// The bound allows 18 segments, and the next brings about all three steps.
			if len(kills) > 0 || name != headName && len(w.files) > 2+18 {
				kills = append(kills, w.killed())
			}
		}
		must(t, w.record(t, l, long(made(pushing, next))))
	}
	w.written = nil
	for i, left := range kills {
		seen := readAll(t, left.reader(), Query{})
		survivor := left.open(t)
		must(t, left.record(t, survivor, made(pushing, next-1)))
		for end, page := range map[int]*Page{next - 1: seen, next: readAll(t, survivor, Query{})} {
			first := end - len(page.Lines)
			for n, line := range page.Lines {
				if line.Tag != strconv.Itoa(first+n) {
					t.Fatalf("after kill %d, the log has %v", i, tagsOf(page.Lines))
				}
			}
			if (first > 0) != (len(page.Dropped) > 0) || len(page.Damaged) > 0 {
				t.Errorf("after kill %d, %d lines are gone, and the log says %+v, %v", i, first, page.Extent, page.Damaged)
			}
		}
	}
}

func TestOnAFullDiskOnlyARemovalGetsItsLine(t *testing.T) {
	t.Parallel()
	w := newWorld()
	l := w.open(t)
	for i := range 30 {
		must(t, w.record(t, l, long(made(pushing, i))))
	}
	w.room = w.size()
	if err := w.record(t, l, made(pushing, 30)); problem.KindOf(err) != problem.Full || w.tags["30"] != "" {
		t.Errorf("a push gives %v", err)
	}
	for i := range 30 {
		must(t, w.record(t, l, long(Line{Tag: strconv.Itoa(i), Old: image})))
	}
	w.room *= 2
	l.RestoreReserve(t.Context())
	if got := len(readAll(t, l, Query{}).Lines); got != 60 || len(w.files[reserveName]) != reserveSize {
		t.Errorf("the log has %d lines and a reserve of %d", got, len(w.files[reserveName]))
	}
}

func TestATornLineLosesNoOtherAndIsReported(t *testing.T) {
	t.Parallel()
	w := newWorld()
	l := w.open(t)
	for i := range 3 {
		must(t, w.record(t, l, made(pushing, i)))
	}
	w = w.killed()
	w.files[headName] = w.files[headName][:len(w.files[headName])-20]
	expectTags(t, w.reader(), "0 1")
	l = w.open(t)
	must(t, w.record(t, l, made(pushing, 3)))
	if page := expectTags(t, l, "0 1 3"); fmt.Sprint(page.Damaged) != "[head.jsonl]" {
		t.Errorf("the damage is in %v", page.Damaged)
	}
}

func TestAPendingLineWhoseTagAnotherProgramMovedIsUnconfirmed(t *testing.T) {
	t.Parallel()
	w := newWorld()
	must(t, w.record(t, w.open(t), made(pushing, 1)))
	w = w.killed()
	w.tags["1"] = digest.FromString("other")
	for _, l := range []*Log{w.killed().reader(), w.open(t)} {
		if !expectTags(t, l, "1").Lines[0].Unconfirmed {
			t.Error("the line is taken for true")
		}
	}
}

func TestTimesStayInOrderWhenTheClockStepsBack(t *testing.T) {
	w := newWorld()
	for i, wait := range []time.Duration{time.Hour, 0} {
		synctest.Test(t, func(t *testing.T) { // each begins at the same time
			time.Sleep(wait)
			must(t, w.record(t, w.open(t), made(pushing, i)))
		})
	}
	if lines := expectTags(t, w.reader(), "0 1").Lines; !lines[1].Time.After(lines[0].Time) {
		t.Errorf("got %v", lines)
	}
}

func TestALogInANewerFormatIsLeftAloneAndStopsChanges(t *testing.T) {
	t.Parallel()
	const newer = `{"format":2,"started":7}`
	w := newWorld()
	w.files[headName] = []byte(newer)
	l := w.open(t)
	_, readErr := l.Read(t.Context(), Query{})
	for _, err := range []error{readErr, w.record(t, l, made(pushing, 1))} {
		if !strings.HasSuffix(fmt.Sprint(err), "upgrade Atoll") || string(w.files[headName]) != newer || len(w.tags) > 0 {
			t.Errorf("got %v", err)
		}
	}
}
