package sync

import (
	"context"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
)

const (
	keptRenders = 256

	// renderTimeout is how long a caller waits. The render goes on without it.
	renderTimeout = 3 * time.Second

	// A render may have failed only because the machine was busy.
	failedRenderLife = 10 * time.Minute
)

var errRendering = errors.New("the chart is still being rendered")

// renders runs one render at a time for the entries of one config, and keeps the outcomes in memory.
type renders struct {
	archives *mirror.Archives
	kept     *lru.Cache[string, render]
	running  singleflight.Group
	turn     chan struct{}
}

type render struct {
	found mirror.Discovery
	err   error
	ended time.Time
}

func newRenders(a *mirror.Archives) *renders {
	kept, _ := lru.New[string, render](keptRenders) // the size is positive
	return &renders{archives: a, kept: kept, turn: make(chan struct{}, 1)}
}

func (r *renders) get(ctx context.Context, n *graph.Node, rendering mirror.Rendering) (mirror.Discovery, error) {
	_, key, err := r.archives.RenderInputs(ctx, n, rendering)
	if err != nil {
		return mirror.Discovery{}, err
	}
	if kept, ok := r.kept.Get(key); ok && (kept.err == nil || time.Since(kept.ended) < failedRenderLife) {
		return kept.found, kept.err
	}
	outcome := r.running.DoChan(key, func() (any, error) {
		select {
		case r.turn <- struct{}{}:
			defer func() { <-r.turn }()
		case <-time.After(renderTimeout):
			return mirror.Discovery{}, errRendering // so that no queue builds up
		}
		found, err := r.archives.Render(context.WithoutCancel(ctx), n, rendering)
		r.kept.Add(key, render{found, err, time.Now()})
		return found, err
	})
	select {
	case result := <-outcome:
		return result.Val.(mirror.Discovery), result.Err
	case <-time.After(renderTimeout):
		return mirror.Discovery{}, errRendering
	case <-ctx.Done():
		return mirror.Discovery{}, context.Cause(ctx)
	}
}
