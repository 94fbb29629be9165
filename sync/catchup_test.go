package sync

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// twoUpstreams is a scheduler with one upstream whose layers wait at a gate, and one that answers.
type twoUpstreams struct {
	*Scheduler
	t          *testing.T
	mirror     *mirror.Mirror
	slow, fast *upstream.Server
	gate       *upstream.Gate
}

func newTwoUpstreams(t *testing.T, settings string) *twoUpstreams {
	s := &twoUpstreams{t: t, slow: upstream.Start(t), fast: upstream.Start(t), gate: upstream.NewGate()}
	s.slow.Push("app", "1", upstream.Image{Seed: "slow"}.Build())
	s.slow.Script("GET */blobs/*", upstream.Always, s.gate.HoldAfter(10))
	s.fast.Push("app", "1", upstream.Image{Seed: "fast"}.Build())
	file := filepath.Join(t.TempDir(), "atoll.yaml")
	text := fmt.Sprintf("upstreams: {slow.example: {url: %q}, fast.example: {url: %[2]q}, pages.example: {url: %[2]q}}\n%s\n", s.slow.URL(), s.fast.URL(), settings)
	s.must(os.WriteFile(file, []byte(text), 0o600))
	cfg, err := config.Load(file)
	s.must(err)
	opened, err := store.Open(t.Context(), cfg)
	s.must(err)
	t.Cleanup(func() { s.must(opened.Close()) })
	s.Scheduler, err = LoadScheduler(t.Context(), opened, SchedulerOptions{})
	s.must(err)
	s.slowSync = 100 * time.Millisecond
	s.mirror = mirror.New(opened, cfg, mirror.Options{})
	return s
}

func (s *twoUpstreams) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// inBackground runs work until the test ends.
func (s *twoUpstreams) inBackground(work func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { work(s.t.Context()) })
	s.t.Cleanup(running.Wait)
}

func (s *twoUpstreams) follow() {
	s.inBackground(func(ctx context.Context) { s.Follow(ctx, s.mirror) })
	s.gate.Wait(s.t, 1)
}

// await waits for a tag, and fails if the slow upstream was given up first.
func (s *twoUpstreams) await(repo, tag string) {
	s.t.Helper()
	harness.Eventually(s.t, repo+":"+tag, func() bool {
		_, err := s.store.Tags.Resolve(s.t.Context(), repo, tag)
		return err == nil
	})
	if last := s.State().Last; last != nil && len(last.Failures) > 0 {
		s.t.Fatalf("%s:%s came only after %v", repo, tag, last.Failures)
	}
}

const oneImageEach = `images: ["slow.example/app:1", {repo: fast.example/app, tags: "."}]`

func TestASyncThatFallsDueDoesNotWaitForASlowUpstream(t *testing.T) {
	for why, c := range map[string]struct {
		schedule string
		ask      func(*twoUpstreams)
	}{
		"schedule": {"1s", func(*twoUpstreams) {}},
		"admin":    {"6h", func(s *twoUpstreams) { s.Wake() }},
		"command": {"6h", func(s *twoUpstreams) {
			s.inBackground(func(ctx context.Context) { _, _ = s.Sync(ctx, s.mirror, Options{}) })
		}},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			s := newTwoUpstreams(t, oneImageEach+"\nschedule: "+c.schedule)
			s.follow()
			s.await("fast.example/app", "1")
			s.fast.Push("app", "2", upstream.Image{Seed: "later"}.Build())
			c.ask(s)
			s.await("fast.example/app", "2")
			if got := s.slow.Count("*/manifests/1"); got != 1 {
				t.Errorf("the slow upstream was asked for its tag %d times", got)
			}

			s.gate.Release()
			s.await("slow.example/app", "1")
			if got := s.slow.Count("GET */blobs/*"); got != 2 {
				t.Errorf("its config and its layer took %d downloads", got)
			}
		})
	}
}

func TestAHostThatWasLeftOutGetsItsTurnOnceItIsFree(t *testing.T) {
	t.Parallel()
	s := newTwoUpstreams(t, oneImageEach)
	brief := upstream.NewGate()
	s.fast.Script("GET */blobs/*", 1, brief.Hold())
	s.follow()
	brief.Wait(t, 1)
	s.fast.Push("app", "2", upstream.Image{Seed: "later"}.Build())
	s.Wake()
	harness.Eventually(t, "a pass that leaves both out", func() bool { return s.passes.all()[0].overtaken.Load() && len(s.passes.all()) == 1 })
	brief.Release()
	s.await("fast.example/app", "2")
}

func TestAFailureIsTriedAgainBesideASlowUpstream(t *testing.T) {
	t.Parallel()
	s := newTwoUpstreams(t, oneImageEach)
	s.fast.Script("*/tags/list*", 1, upstream.Status(http.StatusServiceUnavailable, "Retry-After: 3600"))
	s.follow()
	s.await("fast.example/app", "1")
}

func TestManyImagesOfASlowUpstreamTakeNoTurnFromAnother(t *testing.T) {
	t.Parallel()
	var images []string
	for i := range 3 * parallelItems {
		images = append(images, fmt.Sprintf(`"slow.example/app:%d"`, i))
	}
	s := newTwoUpstreams(t, "images: ["+strings.Join(images, ", ")+`, "fast.example/app:1"]`)
	for i := range images {
		s.slow.Push("app", fmt.Sprint(i), upstream.Image{Seed: "slow"}.Build())
	}
	s.follow()
	s.await("fast.example/app", "1")
}

func TestAnOvertakenSyncDoesNotHideWhatALaterOneWithheld(t *testing.T) {
	t.Parallel()
	s := newTwoUpstreams(t, oneImageEach)
	done := make(chan struct{})
	s.inBackground(func(ctx context.Context) {
		defer close(done)
		_, _ = s.Sync(ctx, s.mirror, Options{})
	})
	s.gate.Wait(t, 1)
	s.await("fast.example/app", "1")
	harness.Eventually(t, "its end at the fast upstream", func() bool { return !anyWaitsFor(s.passes.all(), "fast.example") })
	s.fast.Push("app", "2", upstream.Image{Seed: "broken"}.Build())
	s.fast.Script("*/manifests/2", upstream.Always, upstream.Status(http.StatusServiceUnavailable, "Retry-After: 3600"))
	s.beginCatchUp(t.Context(), s.mirror, "")()
	s.gate.Release()
	<-done

	verdict, err := Verify(t.Context(), s.mirror, Target{})
	s.must(err)
	if len(verdict.Failures) != 1 || verdict.Failures[0].Subject != "image fast.example/app:2" {
		t.Errorf("verify finds %v", verdict.Failures)
	}
}

func TestASyncThatWaitsForACatchUpsDownloadHoldsUpNoOtherUpstream(t *testing.T) {
	t.Parallel()
	s := newTwoUpstreams(t, `images: [{repo: slow.example/app, tags: "."}, {repo: fast.example/app, tags: "."}]`+"\nschedule: 1s")
	s.follow()
	s.await("fast.example/app", "1")

	// The two change places while a pass is catching up.
	second := upstream.NewGate()
	s.fast.Script("GET */blobs/*", upstream.Always, second.HoldAfter(10))
	s.fast.Push("app", "2", upstream.Image{Seed: "held"}.Build())
	second.Wait(t, 1)
	s.gate.Release()
	harness.Eventually(t, "the first sync to end", func() bool { return s.State().Last != nil })
	harness.Eventually(t, "the next to wait", func() bool {
		running := s.passes.all()
		return len(running) > 1 && !running[1].catchesUp && running[1].session.Calls.WaitsFor("fast.example") && !running[1].session.Calls.WaitsFor("slow.example")
	})
	s.slow.Push("app", "2", upstream.Image{Seed: "later"}.Build())
	s.await("slow.example/app", "2")
}

func TestACatchUpDoesNotUndoWhatALaterSyncHasStored(t *testing.T) {
	t.Parallel()
	s := newTwoUpstreams(t, `images: ["slow.example/app:1"]`)
	catchUp := s.beginCatchUp(t.Context(), s.mirror, "")
	var lingering sync.WaitGroup
	lingering.Go(func() { catchUp() })
	s.gate.Wait(t, 1)
	s.slow.ClearScript()
	later := s.slow.Push("app", "1", upstream.Image{Seed: "later"}.Build())
	_, err := s.Sync(t.Context(), s.mirror, Options{})
	s.must(err)
	s.gate.Release()
	lingering.Wait()
	if d, err := s.store.Tags.Resolve(t.Context(), "slow.example/app", "1"); d != later.Digest() {
		t.Errorf("the tag is at %s (%v)", d, err)
	}
}

func TestChartsFromASlowHostOfAnIndexHoldUpNoOtherUpstream(t *testing.T) {
	t.Parallel()
	s := newTwoUpstreams(t, `charts: [{repo: "https://pages.example", name: web, versions: "*", images: none}]
images: [{repo: fast.example/app, tags: "."}]
schedule: 1s`)
	s.slow.Script("GET *.tgz", upstream.Always, s.gate.Hold())
	for i := range 12 {
		s.fast.AddChart("", upstream.Chart{Name: "web", Version: fmt.Sprintf("1.%d.0", i)}.Archive(), func(e *upstream.Entry) {
			e.URLs = []string{fmt.Sprintf("https://slow.example/web-1.%d.0.tgz", i)}
		})
	}
	s.follow()
	for _, tag := range []string{"2", "3"} {
		s.fast.Push("app", tag, upstream.Image{Seed: tag}.Build())
		s.await("fast.example/app", tag)
	}
}
