package sync

import (
	"cmp"
	"context"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
	"github.com/atoll/atoll/sync/source"
)

// Report is the outcome of a sync or a verification.
type Report = report.Report

// Options vary a sync. The zero value is an ordinary one.
type Options struct {
	// DryRun reports what would be fetched, and stores nothing.
	DryRun bool
	// Lock is a lock file to use in place of the config's.
	Lock string
	// AllSignatures asks for the signatures, attestations and SBOMs of every image, also where
	// its host has never had any.
	AllSignatures bool
	// Progress, if set, is told of the work as it goes, one call at a time.
	Progress func(report.Event)

	// sourceFiles, if set, receives the local files that the sources have read, for the daemon to watch.
	sourceFiles *source.Files
}

// Run stores what the config selects. What fails is in the report, and stops nothing
// else; an error means that the sync could not run.
func Run(ctx context.Context, m *mirror.Mirror, opts Options) (*Report, error) {
	mode := mirror.Fetch
	if opts.DryRun {
		mode = mirror.Preview
	}
	p, err := newPass(m, mode, cmp.Or(opts.Lock, m.Config().Lock), opts.Progress)
	if err != nil {
		return nil, err
	}
	p.session.RememberLookups(opts.AllSignatures)
	result, err := p.run(ctx)
	result.DryRun = opts.DryRun
	return result, err
}

// Pin returns a lock file of what the config selects now. It downloads no image layers.
// The file is nil if the report has failures.
func Pin(ctx context.Context, m *mirror.Mirror, progress func(report.Event)) (file []byte, result *Report, err error) {
	p, err := newPass(m, mirror.Pin, "", progress)
	if err != nil {
		return nil, nil, err
	}
	result, err = p.run(ctx)
	if err != nil || len(result.Failures) > 0 {
		return nil, result, err
	}
	file, err = selection.EncodeLock(result)
	return file, result, err
}
