package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap"
	"github.com/atoll/atoll/sync/report"
)

// Review is the dry run of [Import]. It runs where that would, and so with the same keys and files.
var Review = Op[airgap.ImportOptions, *airgap.Review]{name: "review", run: review, unopened: reviewUnopened, file: Import.file}

func review(ctx context.Context, j job, opts airgap.ImportOptions) (*airgap.Review, error) {
	m, release := j.mirror()
	defer release()
	result, err := j.Importer.Review(ctx, m, j.importOptions(opts))
	return result, j.explainImport(err)
}

func reviewUnopened(ctx context.Context, cfg *config.Config, opts airgap.ImportOptions, progress func(report.Event)) (*airgap.Review, error) {
	rehearsal, err := store.OpenRehearsal(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer rehearsal.Close()
	if err := store.CheckOwner(cfg.Data, os.Geteuid()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("data folder %s: %w", cfg.Data, err)
	}
	opts.Progress = progress
	m := mirror.New(rehearsal.Store, cfg, mirror.Options{})
	defer m.Close()
	return airgap.ReviewImport(ctx, rehearsal, m, opts)
}
