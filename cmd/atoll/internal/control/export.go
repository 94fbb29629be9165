package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

// The operations on the sending side of an air gap. Their paths are absolute.
var (
	Export    = Op[sync.ExportOptions, *sync.Exported]{name: "export", onlyReads: true, run: export}
	Inventory = Op[struct{}, sync.Inventory]{name: "inventory", run: inventory}
)

func export(ctx context.Context, j job, opts sync.ExportOptions) (*sync.Exported, error) {
	if j.Link != nil && opts.Wanted && !opts.DryRun {
		return nil, fmt.Errorf("--wanted stores what it fetches, and %w", store.ErrReadOnly)
	}
	opts.Progress, opts.Held = j.progress, j.Scheduler.Held(j.cfg)
	result, err := withMirror(ctx, j, func(ctx context.Context, m *mirror.Mirror) (*sync.Exported, error) {
		return sync.Export(ctx, m, opts)
	})
	if j.daemon.Load() != nil && (errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EROFS)) {
		err = fmt.Errorf("%w; the running daemon does this work, so name a path that it can reach and write to", err)
	}
	return result, err
}

func inventory(ctx context.Context, j job, _ struct{}) (sync.Inventory, error) {
	return withMirror(ctx, j, func(ctx context.Context, m *mirror.Mirror) (sync.Inventory, error) {
		return sync.TakeInventory(ctx, m, j.Wishes.List(ctx))
	})
}
