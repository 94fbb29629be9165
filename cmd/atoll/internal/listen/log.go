package listen

import (
	"log/slog"
	"sync"
	"time"
)

// logInterval is the least time between two warnings of one kind.
const logInterval = time.Minute

// limitedLog keeps a client that retries in a loop from filling the log.
type limitedLog struct {
	log *slog.Logger

	mu         sync.Mutex
	next       time.Time
	suppressed int
}

func (q *limitedLog) warn(message string, args ...any) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	if now.Before(q.next) {
		q.suppressed++
		return
	}
	if q.suppressed > 0 {
		args = append(args, "suppressed", q.suppressed)
	}
	q.log.Warn(message, args...)
	q.next = now.Add(logInterval)
	q.suppressed = 0
}
