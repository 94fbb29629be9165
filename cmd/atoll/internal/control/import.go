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
	opts.Progress = j.progress
	d := j.daemon.Load()
	if d != nil { // naming another config is no way around them
		opts.TrustedKeys = d.Mirror.Config().TrustedKeys
	}
	m, release := j.mirror()
	defer release()
	result, err := j.Importer.Import(ctx, m.Archives, opts)
	if d != nil && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) {
		err = fmt.Errorf("%w; it is the daemon that reads the file, so put it where that can, such as its inbox", err)
	}
	return result, err
}
