package control

import (
	"context"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync"
)

// Diff compares two versions of a chart.
var Diff = Op[sync.DiffOptions, *sync.Difference]{name: "diff", run: diff}

func diff(ctx context.Context, j job, opts sync.DiffOptions) (*sync.Difference, error) {
	if host := opts.Target.Host(); host != "" {
		j.cfg = j.cfg.WithHost(host)
	}
	return withMirror(ctx, j, func(ctx context.Context, m *mirror.Mirror) (*sync.Difference, error) {
		return sync.Diff(ctx, m, opts)
	})
}
