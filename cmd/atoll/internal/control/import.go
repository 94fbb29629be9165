package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/atoll/atoll/sync"
)

// Import takes the file by its absolute path.
var Import = Op[sync.ImportOptions, *sync.Imported]{name: "import", creates: true, run: importFile,
	file: func(opts *sync.ImportOptions) *string { return &opts.File }}

func importFile(ctx context.Context, j job, opts sync.ImportOptions) (*sync.Imported, error) {
	opts.Progress = j.progress
	d := j.daemon.Load()
	if d != nil { // naming another config is no way around them
		opts.TrustedKeys = d.Mirror.Config().TrustedKeys
	}
	m, release := j.mirror()
	defer release()
	result, err := j.Scheduler.Import(ctx, m, opts)
	if d != nil && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) {
		err = fmt.Errorf("%w; it is the daemon that reads the file, so put it where that can, such as its inbox", err)
	}
	return result, err
}
