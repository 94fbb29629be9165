package audit

import (
	"context"
	"crypto/rand"
	"slices"
)

const (
	reserveName = "reserve"
	// reserveSize is room for a second copy of the head, and for the segments that it fills.
	reserveSize = 8 * segmentSize
)

// reserve is a file that gives way on a full disk, so that a removal can have its line.
type reserve struct {
	folder Folder
	wanted bool
	held   bool
}

// spend reports whether there may be room now.
func (r *reserve) spend(ctx context.Context) bool {
	r.held = false
	return r.wanted && r.folder.Remove(ctx, reserveName) == nil
}

// restore leaves it to the next call if there is no room.
func (r *reserve) restore(ctx context.Context) {
	if !r.wanted || r.held {
		return
	}
	names, _ := r.folder.List(ctx) // or it is written again
	r.held = slices.Contains(names, reserveName)
	if !r.held {
		noise := make([]byte, reserveSize) // which no file system can compress
		_, _ = rand.Read(noise)
		r.held = r.folder.Write(ctx, reserveName, noise) == nil
	}
}

// KeepReserve is for a log on a disk. Call it before the first write.
func (l *Log) KeepReserve() { l.reserve.wanted = true }

// RestoreReserve takes back the room that removals on a full disk have used, before other writes fill it.
func (l *Log) RestoreReserve(ctx context.Context) {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	l.reserve.restore(ctx)
}
