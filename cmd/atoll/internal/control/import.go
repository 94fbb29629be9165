package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap"
	"github.com/atoll/atoll/sync/report"
)

// Import takes the file by its absolute path.
var Import = Op[airgap.ImportOptions, *airgap.Imported]{name: "import", creates: true, run: importFile,
	file: func(opts *airgap.ImportOptions) *string { return &opts.File }}

// Abandon gives up the unfinished imports.
var Abandon = Op[struct{}, []string]{name: "abandon", run: func(ctx context.Context, j job, _ struct{}) ([]string, error) {
	return j.Importer.Abandon(ctx)
}}

func importFile(ctx context.Context, j job, opts airgap.ImportOptions) (*airgap.Imported, error) {
	m, release := j.mirror()
	defer release()
	result, err := j.Importer.Import(ctx, m.Archives, j.importOptions(opts))
	return result, j.explainImport(err)
}

func (j job) importOptions(opts airgap.ImportOptions) airgap.ImportOptions {
	opts.Progress = j.progress
	if d := j.daemon.Load(); d != nil { // naming another config is no way around them
		opts.TrustedKeys = d.Mirror.Config().TrustedKeys.Keys()
	}
	return opts
}

func (j job) explainImport(err error) error {
	if j.daemon.Load() != nil && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) {
		return fmt.Errorf("%w; it is the daemon that reads the file, so put it where that can, such as its inbox", err)
	}
	return err
}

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
	if err := checkOwner(cfg.Data); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	opts.Progress = progress
	m := mirror.New(rehearsal.Store, cfg, mirror.Options{})
	defer m.Close()
	return airgap.ReviewImport(ctx, rehearsal, m, opts)
}
