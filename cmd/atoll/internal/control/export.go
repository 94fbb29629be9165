package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap"
)

// The operations on the sending side of an air gap. Their paths are absolute.
var (
	Export    = Op[airgap.ExportOptions, Exported]{name: "export", onlyReads: true, run: export}
	Inventory = Op[struct{}, airgap.Inventory]{name: "inventory", run: inventory}
)

// Exported is the result of [Export]. The command writes the SBOM, but does not print it.
type Exported struct {
	*airgap.Exported
	SBOM []byte `json:"sbom,omitempty"`
}

func export(ctx context.Context, j job, opts airgap.ExportOptions) (Exported, error) {
	if j.Link != nil && opts.Wanted && !opts.DryRun {
		return Exported{}, fmt.Errorf("--wanted stores what it fetches, and %w", store.ErrReadOnly)
	}
	opts.Progress = j.progress
	opts.Held = j.Scheduler.Held(j.cfg)
	result, err := withMirror(ctx, j, func(ctx context.Context, m *mirror.Mirror) (*airgap.Exported, error) {
		return airgap.Export(ctx, m, opts)
	})
	if j.daemon.Load() != nil && (errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EROFS)) {
		err = problem.Of(err).Fix("the running daemon does this work, so name a path that it can reach and write to")
	}
	if err != nil {
		return Exported{}, err
	}
	return Exported{Exported: result, SBOM: result.SBOM}, nil
}

func inventory(ctx context.Context, j job, _ struct{}) (airgap.Inventory, error) {
	return airgap.TakeInventory(ctx, j.Store, j.Misses.List(ctx))
}
