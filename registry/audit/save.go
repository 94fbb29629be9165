package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
)

// overhead is the part of the bound that is left for the head and the reserve.
const overhead = 4*segmentSize + reserveSize

// maxDrops keeps a bound that was lowered from holding up one write for long.
const maxDrops = 16

// save makes more lines durable, with how all earlier changes have ended. The caller has the turn.
func (l *Log) save(ctx context.Context, b *batch) (err error) {
	more := b.entries
	if l.head == nil {
		l.head, err = loadHead(ctx, l.folder)
		if err != nil {
			return err
		}
	}
	if err := l.head.judge(ctx, l.resolve); err != nil {
		return err
	}
	for _, e := range more {
		e.Time = l.head.nextTime()
	}
	if len(more) > 0 || l.head.stale || len(l.head.pending()) > 0 {
		err = l.saveFiles(ctx, more)
	}
	if problem.KindOf(err) == problem.Full && b.makesRoom() && l.reserve.spend(ctx) {
		err = l.saveFiles(ctx, more)
	}
	if err == nil {
		l.reserve.restore(ctx)
	}
	return err
}

// makesRoom reports whether the write may be needed for something to be removed.
func (b *batch) makesRoom() bool {
	return b.settles || slices.ContainsFunc(b.entries, func(e *entry) bool { return e.New == "" })
}

// saveFiles writes in the order that a kill can interrupt anywhere: a line is in its segment before
// it leaves the head, and the head says that a segment is gone before it is.
func (l *Log) saveFiles(ctx context.Context, more []*entry) error {
	h := l.head
	for _, class := range classes {
		if err := h.seal(ctx, class); err != nil {
			return err
		}
	}
	maxSize := max(cmp.Or(l.maxSize.Load(), config.DefaultAuditSize), config.MinAuditSize)
	excess := h.segments.excess(int((maxSize - overhead) / segmentSize))
	excess = excess[:min(len(excess), maxDrops)]
	for _, s := range excess {
		if h.Dropped == nil {
			h.Dropped = map[Class]time.Time{}
		}
		h.Dropped[s.class] = later(h.Dropped[s.class], s.last)
	}
	if err := h.write(ctx, more); err != nil {
		return err
	}
	for _, s := range excess {
		if l.folder.Remove(ctx, s.name()) != nil {
			break // the next write tries again
		}
		h.segments[s.class] = h.segments[s.class][1:]
	}
	return nil //nolint:nilerr // the lines are durable
}
