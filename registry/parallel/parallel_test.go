package parallel

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func TestMapKeepsTheOrderAndWorksAtItsLimit(t *testing.T) {
	const limit = 3
	var running atomic.Int32
	var together sync.WaitGroup
	together.Add(limit)
	got := Map(limit, []int{0, 1, 2, 3, 4, 5, 6}, func(i int) int {
		defer running.Add(-1)
		if running.Add(1) > limit {
			t.Errorf("more than %d run at once", limit)
		}
		if i < limit { // which hangs unless that many run at once
			together.Done()
			together.Wait()
		}
		return i * i
	})
	if want := []int{0, 1, 4, 9, 16, 25, 36}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTryReturnsTheFirstErrorAndBeginsNothingAfterIt(t *testing.T) {
	failure := errors.New("failure")
	var begun atomic.Int32
	err := Try(t.Context(), 2, []int{0, 1, 2, 3}, func(ctx context.Context, i int) error {
		begun.Add(1)
		if i == 1 {
			return failure
		}
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, failure) || begun.Load() > 2 {
		t.Errorf("it returned %v after beginning %d items", err, begun.Load())
	}
}
