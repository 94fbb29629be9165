package flight

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var errDown = errors.New("down")

// oracle answers with the number of times that it was asked, after a delay.
type oracle struct {
	*Memo[string, int]
	t     *testing.T
	asked atomic.Int32
}

// withOracle runs test with a Memo of two questions, whose good answers hold for a minute.
func withOracle(t *testing.T, test func(o *oracle)) {
	synctest.Test(t, func(t *testing.T) {
		tasks := NewTasks(t.Context())
		defer tasks.Wait()
		test(&oracle{t: t, Memo: NewMemo[string, int](tasks, 2, func(err error) time.Duration {
			if err != nil {
				return 0
			}
			return time.Minute
		})})
	})
}

func (o *oracle) after(delay time.Duration, err error) func(context.Context) (int, error) {
	return func(ctx context.Context) (int, error) {
		n := o.asked.Add(1)
		time.Sleep(delay)
		return int(n), errors.Join(err, ctx.Err())
	}
}

type outcome struct {
	value int
	err   error
	took  time.Duration
}

func (o *oracle) want(timeout time.Duration, ask func(context.Context) (int, error), want outcome) {
	o.t.Helper()
	start := time.Now()
	value, err := o.Get(o.t.Context(), "a", timeout, ask)
	if got := (outcome{value, err, time.Since(start)}); !errors.Is(err, want.err) || got.took != want.took || err == nil && value != want.value {
		o.t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCallersShareOneCallAndItsAnswerUntilThatExpires(t *testing.T) {
	withOracle(t, func(o *oracle) {
		ask := o.after(time.Second, nil)
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() { o.want(Forever, ask, outcome{value: 1, took: time.Second}) })
		}
		callers.Wait()
		time.Sleep(time.Minute - time.Nanosecond)
		o.want(0, ask, outcome{value: 1})
		time.Sleep(time.Nanosecond)
		o.want(Forever, ask, outcome{value: 2, took: time.Second})
	})
}

func TestACallerThatLeavesCancelsNothing(t *testing.T) {
	withOracle(t, func(o *oracle) {
		ask := o.after(3*time.Second, nil)
		ctx, cancel := context.WithTimeout(o.t.Context(), time.Second)
		defer cancel()
		if _, err := o.Get(ctx, "a", Forever, ask); !errors.Is(err, context.DeadlineExceeded) {
			o.t.Errorf("got %v, want the caller's own error", err)
		}
		o.want(Forever, ask, outcome{value: 1, took: 2 * time.Second})
	})
}

func TestAHangingQuestionCostsOneTimeoutInAll(t *testing.T) {
	withOracle(t, func(o *oracle) {
		hang := o.after(time.Minute, errDown)
		o.want(time.Second, hang, outcome{err: ErrTimeout, took: time.Second})
		o.want(time.Second, hang, outcome{err: ErrTimeout})
		time.Sleep(time.Hour)
		o.want(time.Second, hang, outcome{err: ErrTimeout})
		o.want(Forever, hang, outcome{err: errDown, took: time.Minute})
		o.want(Forever, o.after(0, nil), outcome{value: 3})
	})
}

func TestAnExpiredAnswerServesUntilTheNextOneComesOrFails(t *testing.T) {
	withOracle(t, func(o *oracle) {
		o.Put("a", 7, nil)
		time.Sleep(time.Minute)
		slow := o.after(10*time.Second, errDown)
		o.want(time.Second, slow, outcome{value: 7, took: time.Second})
		o.want(time.Second, slow, outcome{value: 7})
		time.Sleep(time.Minute)
		o.want(time.Second, slow, outcome{err: ErrTimeout})
	})
}

func TestPeekSeesOnlyAnswersThatHold(t *testing.T) {
	withOracle(t, func(o *oracle) {
		wantHeld := func(key string, want bool) {
			if value, holds, _ := o.Peek(key); holds != want || holds && value != 7 {
				o.t.Errorf("%s: got %d and %t, want it held: %t", key, value, holds, want)
			}
		}
		for _, key := range []string{"evicted", "forgotten", "kept"} {
			o.Put(key, 7, nil)
		}
		o.Forget("forgotten")
		wantHeld("evicted", false)
		wantHeld("forgotten", false)
		wantHeld("kept", true)
		time.Sleep(time.Minute)
		wantHeld("kept", false)
	})
}

func TestTasksAreBoundedAndEndTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		tasks := NewTasks(ctx)
		var ended atomic.Int32
		task := func(ctx context.Context) {
			<-ctx.Done()
			ended.Add(1)
		}
		for range maxTasks {
			if err := tasks.Go(t.Context(), task); err != nil {
				t.Fatal(err)
			}
		}
		memo := NewMemo[string, int](tasks, 1, func(error) time.Duration { return time.Hour })
		ask := func(context.Context) (int, error) { return 1, nil }
		if _, err := memo.Get(t.Context(), "a", Forever, ask); !errors.Is(err, errBusy) {
			t.Errorf("got %v, want %v", err, errBusy)
		}
		cancel()
		tasks.Wait()
		if got := ended.Load(); got != maxTasks {
			t.Errorf("%d tasks have ended, want %d", got, maxTasks)
		}
		if _, err := memo.Get(t.Context(), "a", Forever, ask); err != nil {
			t.Errorf("the refusal was remembered: %v", err)
		}
	})
}
