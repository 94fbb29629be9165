package control

import (
	"context"

	"github.com/atoll/atoll/sync/airgap/push"
)

// The operations that fill another registry. They do not count as asking an upstream, and so also run offline.
var (
	Push = Op[push.Options, *push.Result]{name: "push", run: pushStore, file: func(opts *push.Options) *string { return &opts.CAFile }}

	// PushTo returns the outcome of the pushes that follow a sync or an import, one for each entry of pushTo.
	PushTo = Op[struct{}, []*push.Result]{name: "push-to", run: pushTo}
)

func pushStore(ctx context.Context, j job, opts push.Options) (*push.Result, error) {
	opts.Progress = j.progress
	m, release := j.mirror()
	defer release()
	return j.Pusher.Push(ctx, m.Archives, opts)
}

func pushTo(ctx context.Context, j job, _ struct{}) ([]*push.Result, error) {
	m, release := j.mirror()
	defer release()
	results := []*push.Result{}
	for _, to := range j.cfg.PushTo {
		result, err := j.Pusher.CatchUp(ctx, m.Archives, push.Options{To: to, Progress: j.progress})
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}
