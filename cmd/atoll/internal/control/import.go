package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/atoll/atoll/sync/airgap"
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
