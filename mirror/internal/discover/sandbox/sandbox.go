package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"
)

// marker is the environment variable that tells a process which job to serve.
const marker = "ATOLL_SANDBOX"

// Limits bounds one call. Every field must be set.
type Limits struct {
	CPU    time.Duration // processor time of one step, which a busy machine does not use up
	Wall   time.Duration // elapsed time, not counting the wait for a turn
	Memory uint64        // bytes that the Go runtime holds
	Stack  uint64        // bytes of one goroutine's stack
	Output uint64        // bytes of the encoded answer
}

// LimitError reports that a call was stopped at one of its [Limits].
type LimitError struct {
	Limit string // "memory"
	Value string // "512 MiB"
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("met the %s limit of %s", e.Limit, e.Value)
}

// Func is the work of a [Job]. In and Out travel as JSON, and an error as its text.
// Work in several steps calls nextStep before each, to renew its processor time.
type Func[In, Out any] func(in In, nextStep func()) (Out, error)

// Job is a function that runs in child processes, at most GOMAXPROCS at once.
type Job[In, Out any] struct {
	name  string
	work  Func[In, Out]
	turns *semaphore.Weighted
	idle  *idleChildren
}

type request[In any] struct {
	Limits Limits
	In     In
}

type answer[Out any] struct {
	Out   Out
	Error string
}

// New defines a job, whose name is unique in the binary. The caller must call
// [Job.Serve] from an init function.
func New[In, Out any](name string, work Func[In, Out]) *Job[In, Out] {
	return &Job[In, Out]{
		name:  name,
		work:  work,
		turns: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
		idle:  &idleChildren{expected: map[string]int{}},
	}
}

// Run waits for a turn, and calls the job's function in a new child, or in one of the same series: see [Job.Expect].
func (j *Job[In, Out]) Run(ctx context.Context, series string, limits Limits, in In) (out Out, err error) {
	if err := j.turns.Acquire(ctx, 1); err != nil {
		return out, err
	}
	defer j.turns.Release(1)
	input, err := json.Marshal(request[In]{limits, in})
	if err != nil {
		return out, err
	}
	c, output, err := j.call(ctx, series, limits, input)
	if err != nil {
		return out, err
	}
	var got answer[Out]
	err = json.Unmarshal(output, &got)
	if err != nil {
		err = fmt.Errorf("the answer of the %s process is unreadable: %w", j.name, err)
	} else if got.Error != "" {
		err = errors.New(got.Error)
	}
	if err != nil || !j.idle.keep(c) { // work that failed may have left anything behind
		c.end()
	}
	return got.Out, err
}

// call tries a new child if a used one ends for a reason that its earlier calls may have a part in.
func (j *Job[In, Out]) call(ctx context.Context, series string, limits Limits, input []byte) (*child, []byte, error) {
	if used := j.idle.take(series, limits); used != nil {
		output, err := used.call(ctx, input)
		limit, isLimit := errors.AsType[*LimitError](err)
		if err == nil || ctx.Err() != nil || isLimit && limit.Limit != "memory" {
			return used, output, err
		}
	}
	c, err := start(j.name, series, limits)
	if err != nil {
		return nil, nil, err
	}
	output, err := c.call(ctx, input)
	return c, output, err
}
