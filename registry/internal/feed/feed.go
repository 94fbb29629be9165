package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// format is the version of the heartbeat.
const format = 1

const (
	heartbeatInterval = time.Second
	heartbeatPause    = 100 * time.Millisecond // the least time between two heartbeats
	pollInterval      = 500 * time.Millisecond

	// A writer begins no write later than fenceTime after a heartbeat began. So once the heartbeat has
	// stood still for silenceTime, every change that was not published is in the bucket.
	fenceTime   = 2 * time.Second
	silenceTime = 3 * time.Second

	// A reader answers only within maxPollAge of a poll. With silenceTime, that bounds its lag.
	maxPollAge = 2 * time.Second

	// lateWriteTime is when a write that a dead writer had begun can no longer land.
	lateWriteTime = time.Minute

	// takeoverTime is how long the heartbeat must stand still before another may write.
	takeoverTime = 6 * time.Second

	// claimCheckDelay is how long a new writer waits to see whether another began at the same time.
	claimCheckDelay = 300 * time.Millisecond

	// The heartbeat lists the changes of this long, up to a number.
	changeLifetime = 10 * time.Second
	maxChanges     = 2000
)

// Change names something that readers must read again. The zero Change is everything.
type Change struct {
	Kind string `json:"kind,omitempty"`
	Repo string `json:"repo,omitempty"`
	Name string `json:"name,omitempty"`
}

// Position is a place in the feed.
type Position struct {
	Run string `json:"run"` // new each time that a writer starts
	Seq int64  `json:"seq"` // counts the run's changes
}

// Page is the changes that lead up to a position.
type Page struct {
	Position
	Changes []Change `json:"changes,omitempty"`
}

// after returns the changes that follow p, and false if the page does not reach back to it.
func (page Page) after(p Position) ([]Change, bool) {
	missed := max(page.Seq-p.Seq, 0)
	if page.Run != p.Run || missed > int64(len(page.Changes)) {
		return nil, false
	}
	return page.Changes[int64(len(page.Changes))-missed:], true
}

// Identity tells a writer that has restarted from another one.
type Identity struct {
	Host   string `json:"host"`
	Folder string `json:"folder"` // random, and kept in the data folder
}

type heartbeat struct {
	Format int `json:"format"`
	Identity
	Count  int64 `json:"count"`
	Closed bool  `json:"closed,omitempty"` // the writer has published every change, and left
	Page
}

func (b heartbeat) is(other heartbeat) bool { return b.Run == other.Run && b.Count == other.Count }

// Object is where the heartbeat is kept.
type Object interface {
	// Read returns nil if there is no object.
	Read(ctx context.Context) ([]byte, error)
	Write(ctx context.Context, content []byte) error
}

// read returns the zero heartbeat if there is none, or only a damaged one.
func read(ctx context.Context, object Object) (b heartbeat, err error) {
	content, err := object.Read(ctx)
	_ = json.Unmarshal(content, &b) // the writer's next heartbeat replaces a damaged one
	if b.Format > format {
		return b, fmt.Errorf("its writer uses format %d, and this Atoll reads up to %d; upgrade Atoll", b.Format, format)
	}
	return b, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
