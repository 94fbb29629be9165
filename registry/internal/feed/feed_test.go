package feed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// bound is the lag that the docs promise.
const bound = 5 * time.Second

var errDown = errors.New("down")

// bucket holds the heartbeat, and a value that a reader caches.
type bucket struct {
	heartbeat atomic.Pointer[[]byte]
	value     atomic.Int64
}

// door is one instance's way to the bucket.
type door struct {
	*bucket
	shut    atomic.Bool
	delay   atomic.Int64 // of the next write
	flushes atomic.Int64 // of a writer's own caches
}

func (d *door) Read(context.Context) ([]byte, error) {
	if time.Sleep(20 * time.Millisecond); d.shut.Load() {
		return nil, errDown
	} else if content := d.heartbeat.Load(); content != nil {
		return *content, nil
	}
	return nil, nil
}

func (d *door) Write(_ context.Context, content []byte) error {
	if time.Sleep(20*time.Millisecond + time.Duration(d.delay.Swap(0))); d.shut.Load() {
		return errDown
	}
	d.heartbeat.Store(&content)
	return nil
}

// claim returns a writer, and its door: to shut that is to kill it.
func claim(t *testing.T, b *bucket, host string) (*Writer, *door, error) {
	d := &door{bucket: b}
	w, err := Claim(t.Context(), d, Identity{Host: host}, func() { d.flushes.Add(1) })
	if err == nil {
		t.Cleanup(func() { w.Close() })
	}
	return w, d, err
}

func mustClaim(t *testing.T, b *bucket, host string) (*Writer, *door) {
	t.Helper()
	w, d, err := claim(t, b, host)
	if err != nil {
		t.Fatal(err)
	}
	return w, d
}

// replica caches the bucket's value.
type replica struct {
	*Reader
	door    *door
	cached  atomic.Int64
	flushes atomic.Int64
}

func follow(t *testing.T, b *bucket) *replica {
	r := &replica{door: &door{bucket: b}}
	var err error
	r.Reader, err = Follow(t.Context(), r.door, func(c Change) {
		if c == (Change{}) {
			r.flushes.Add(1)
		}
		if c.Kind != "other" {
			r.cached.Store(b.value.Load())
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func TestNoAnswerLagsPastTheBoundWhateverFails(t *testing.T) {
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			random, b := rand.New(rand.NewPCG(seed, 0)), &bucket{}
			w, writersDoor := mustClaim(t, b, "a")
			r := follow(t, b)
			var written []time.Time
			for step := range 400 {
				switch n := random.IntN(100); {
				case n < 12 && !writersDoor.shut.Load() && w.Permit(t.Context()) == nil:
					written = append(written, time.Now())
					b.value.Add(1)
					w.Publish(Change{Kind: "value"})
					writersDoor.shut.Store(n < 3) // killed before it could tell
					for i := 0; n == 3 && seed == 0 && i <= maxChanges; i++ {
						w.Publish(Change{Kind: "other"})
					}
				case n == 12 || n == 13:
					w.Close()
					w, writersDoor = mustClaim(t, b, "a")
				case n == 14 || n > 94 && r.door.shut.Load():
					r.door.shut.Store(!r.door.shut.Load())
				}
				time.Sleep(time.Duration(random.IntN(600)) * time.Millisecond)
				asked := time.Now()
				if err := r.Fresh(t.Context()); err != nil {
					if !r.door.shut.Load() {
						t.Fatal(err)
					}
				} else if have := int(r.cached.Load()); have < len(written) && asked.Sub(written[have]) > bound {
					t.Fatalf("seed %d, step %d: a write of %v ago does not show", seed, step, asked.Sub(written[have]))
				}
			}
		})
	}
}

func TestAReaderKeepsItsCachesUnlessItMustNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &bucket{}
		w, writersDoor := mustClaim(t, b, "a")
		r := follow(t, b)
		expect := func(when string, least, most int64) {
			if time.Sleep(2 * lateWriteTime); r.flushes.Load() < least || r.flushes.Load() > most {
				t.Errorf("%s, it forgot all %d times", when, r.flushes.Load())
			}
			r.flushes.Store(0)
		}
		r.flushes.Store(0)
		for range 200 {
			w.Publish(Change{Kind: "value"})
			time.Sleep(30 * time.Millisecond)
		}
		expect("with a busy writer and then an idle one", 0, 0)
		writersDoor.shut.Store(true)
		expect("after a crash", 2, 3)
		w.Close()
		w, _ = mustClaim(t, b, "a")
		expect("after a restart", 2, 3)
		w.Close()
		expect("after a clean stop", 0, 0)
	})
}

func TestALateWriteOfAKilledWriterShowsThoughItRestartsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &bucket{}
		_, killed := mustClaim(t, b, "a")
		r := follow(t, b)
		killed.shut.Store(true)
		w, restarted := mustClaim(t, b, "a")
		time.Sleep(lateWriteTime / 2)
		b.value.Add(1)
		if time.Sleep(lateWriteTime/2 + bound); r.cached.Load() != 1 || restarted.flushes.Load() != 1 {
			t.Errorf("the replica has %d, and the writer forgot all %d times", r.cached.Load(), restarted.flushes.Load())
		}
		w.Close()
		_, next := mustClaim(t, b, "a")
		if time.Sleep(2 * lateWriteTime); next.flushes.Load() != 0 {
			t.Error("the writer forgot all after a clean stop")
		}
	})
}

func TestWhoMayWriteNextAndHowSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &bucket{}
		first, firstDoor := mustClaim(t, b, "a")
		if _, _, err := claim(t, b, "b"); !errors.Is(err, ErrOtherWriter) || first.Permit(t.Context()) != nil {
			t.Fatalf("beside a live writer: %v", err)
		}
		within := func(least, most time.Duration, host string) (*Writer, *door) {
			start := time.Now()
			w, d := mustClaim(t, b, host)
			if took := time.Since(start); took < least || took > most {
				t.Errorf("%s began after %v", host, took)
			}
			return w, d
		}
		firstDoor.shut.Store(true)
		second, secondDoor := within(0, heartbeatPause, "a")
		secondDoor.shut.Store(true)
		third, _ := within(takeoverTime, takeoverTime+time.Second, "b")

		secondDoor.shut.Store(false) // it was only cut off
		if err := second.Permit(t.Context()); !errors.Is(err, ErrOtherWriter) || third.Permit(t.Context()) != nil {
			t.Errorf("the deposed writer gets %v", err)
		}
		third.Close()
		within(0, time.Second, "c")
	})
}

func TestAWriterThatWakesInMidBeatYieldsToItsSuccessor(t *testing.T) {
	for frozen := 3 * takeoverTime; frozen < 3*takeoverTime+heartbeatInterval; frozen += heartbeatPause {
		synctest.Test(t, func(t *testing.T) {
			b := &bucket{}
			old, oldDoor := mustClaim(t, b, "a")
			oldDoor.delay.Store(int64(frozen))
			time.Sleep(2 * heartbeatInterval)
			successor, _ := mustClaim(t, b, "b")
			err := old.Permit(t.Context())
			if time.Sleep(takeoverTime); !errors.Is(err, ErrOtherWriter) || successor.Permit(t.Context()) != nil {
				t.Errorf("after %v, the old writer gets %v, and its successor %v", frozen, err, successor.Permit(t.Context()))
			}
		})
	}
}

func TestOfWritersThatStartTogetherOneStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int64
		var starting sync.WaitGroup
		b := &bucket{}
		for i := range 4 {
			starting.Go(func() {
				time.Sleep(time.Duration(i) * 7 * time.Millisecond)
				if _, _, err := claim(t, b, fmt.Sprint(i)); err == nil {
					started.Add(1)
				}
			})
		}
		if starting.Wait(); started.Load() != 1 {
			t.Errorf("%d writers started", started.Load())
		}
	})
}

func TestADamagedBeatStopsNobodyAndANewerOneAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for content, refused := range map[string]bool{"": false, "{": false, `{"seq": "x"}`: false, `{"format": 2}`: true} {
			b := &bucket{}
			b.heartbeat.Store(new([]byte(content)))
			if _, _, err := claim(t, b, "a"); (err != nil) != refused {
				t.Errorf("%q gives %v", content, err)
			}
		}
	})
}
