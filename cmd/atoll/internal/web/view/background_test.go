package view

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// counting returns work that takes so long, and gives the number of its run.
func counting(took time.Duration) (*background[int64], *atomic.Int64) {
	runs := new(atomic.Int64)
	return &background[int64]{work: func() (int64, error) {
		time.Sleep(took)
		return runs.Add(1), nil
	}}, runs
}

func TestOnlyARunThatBeganAfterTheRequestIsCurrent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := counting(100 * time.Millisecond)
		if _, current := b.get(t.Context(), time.Now(), false); current {
			t.Error("there is an outcome before any run")
		}
		time.Sleep(time.Millisecond)
		if last, current := b.get(t.Context(), time.Now(), true); !current || last.value != 2 {
			t.Errorf("got run %d, current %v", last.value, current)
		}
	})
}

func TestAnOpenPageAlwaysHasARecentOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := counting(100 * time.Millisecond)
		opened := time.Now()
		for range 100 {
			last, current := b.get(t.Context(), opened, time.Now().Equal(opened))
			if !current || time.Since(last.finished) > 2*minLife {
				t.Fatalf("after %v it is %v old, current %v", time.Since(opened), time.Since(last.finished), current)
			}
			time.Sleep(5 * time.Second)
		}
		time.Sleep(time.Hour)
		if _, current := b.get(t.Context(), opened, false); current {
			t.Error("an outcome that is an hour old is current")
		}
		time.Sleep(time.Second)
	})
}

func TestEndlessRequestsKeepTheWorkToItsShareOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const took = 3 * time.Second
		b, runs := counting(took)
		for range 3600 {
			b.get(t.Context(), time.Now(), false)
			time.Sleep(time.Second)
		}
		time.Sleep(took)
		if share := time.Duration(runs.Load()) * took; share < 2*time.Minute || share > 4*time.Minute {
			t.Errorf("it ran for %v of an hour", share)
		}
	})
}
