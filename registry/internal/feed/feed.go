// Package feed keeps the caches of a bucket's readers right, and its writer single.
//
// Both rest on one object, the heartbeat. The writer replaces it every second, and soon after
// each change, with a list of what has lately changed. Readers poll it and forget what it
// names. Whenever they cannot be sure that they have seen every change, they forget all.
// No clock is compared with another machine's.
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

	// A writer begins no write later than fence after a heartbeat began. So once the heartbeat has
	// stood still for silence, whatever went untold is in the bucket.
	fence   = 2 * time.Second
	silence = 3 * time.Second

	// A reader answers only within freshness of a poll. With silence, that bounds its lag.
	freshness = 2 * time.Second

	// stragglers is when a write that a dead writer had begun can no longer land.
	stragglers = time.Minute

	// takeover is how long the heartbeat must stand still before another may write.
	takeover = 6 * time.Second

	// contest is how long a new writer waits to see whether another began at the same time.
	contest = 300 * time.Millisecond

	// The heartbeat lists the changes of this long, up to a number.
	memory     = 10 * time.Second
	maxChanges = 2000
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
	Closed bool  `json:"closed,omitempty"` // the writer has told all, and left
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
	if json.Unmarshal(content, &b); b.Format > format { //nolint:errcheck // the writer's next heartbeat mends it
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
