package control

import (
	"context"
	"time"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/record"
)

// replicaReportDelay is enough for every replica to report the pulls that came before a command.
const replicaReportDelay = 1500 * time.Millisecond

// The two steps of atoll record, between which the command writes the file.
var (
	Record   = Op[record.Options, *record.Seen]{name: "record", run: gather}
	Recorded = Op[record.Written, struct{}]{name: "recorded", run: func(ctx context.Context, j job, w record.Written) (struct{}, error) {
		return struct{}{}, record.Remember(ctx, j.Store, w)
	}}
)

func gather(ctx context.Context, j job, opts record.Options) (*record.Seen, error) {
	if j.Store.Bucket != nil && j.daemon.Load() != nil {
		select {
		case <-time.After(replicaReportDelay):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return withMirror(ctx, j, func(ctx context.Context, m *mirror.Mirror) (*record.Seen, error) {
		return record.Gather(ctx, m, j.Misses.List(ctx), opts)
	})
}
