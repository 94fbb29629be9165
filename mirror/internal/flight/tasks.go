// Package flight runs work on behalf of clients, apart from any one of them: a client
// that leaves cancels nothing, and many that ask alike cost one call. Unlike
// with singleflight, the calls are bounded, can be waited for, and leave their answers.
package flight

import (
	"context"
	"fmt"
	"sync"

	"github.com/atoll/atoll/registry/audit"
)

// maxTasks bounds the work that clients can leave behind them.
const maxTasks = 4096

// errBusy means that a task was refused.
var errBusy = fmt.Errorf("%d fetches are under way, which is the limit; try again later", maxTasks)

// Tasks is a set of goroutines that end together.
type Tasks struct {
	ctx context.Context

	mu      sync.Mutex
	running int
	idle    chan struct{} // closed when running falls to 0
}

// NewTasks returns an empty set, whose tasks are cancelled when ctx ends.
func NewTasks(ctx context.Context) *Tasks { return &Tasks{ctx: ctx} }

// Go runs task in the background, or returns errBusy. Of the caller's context it keeps only
// who asked, for the audit log.
func (t *Tasks) Go(caller context.Context, task func(context.Context)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running == maxTasks {
		return errBusy
	}
	t.running++
	if t.running == 1 {
		t.idle = make(chan struct{})
	}
	go func() {
		defer t.done()
		task(audit.WithCause(t.ctx, audit.CauseOf(caller)))
	}()
	return nil
}

func (t *Tasks) done() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running--
	if t.running == 0 {
		close(t.idle)
	}
}

// Wait returns once no task is running. Unlike with a WaitGroup, tasks may be added meanwhile.
func (t *Tasks) Wait() {
	t.mu.Lock()
	idle := t.idle
	t.mu.Unlock()
	if idle != nil {
		<-idle
	}
}
