package view

import (
	"context"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

const shownReasons = 20

// reasons says why a manifest is here.
func (v *Views) reasons(ctx context.Context, repo string, d digest.Digest) (Some[sync.Reason], error) {
	reasons, err := v.inspector.Reasons(ctx, store.Ref{Repo: repo, Digest: d}, v.service.Scheduler.State().Last)
	return v.shown(ctx, reasons), err
}

func (v *Views) shown(ctx context.Context, reasons []sync.Reason) Some[sync.Reason] {
	reasons = filter(reasons, func(reason sync.Reason) bool { return v.mayKnow(ctx, reason) })
	for i := range reasons {
		reasons[i].Config = v.local(reasons[i].Config)
	}
	return someOf(reasons, shownReasons)
}
