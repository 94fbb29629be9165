// Package sync decides what to mirror and when.
//
// A sync, a dry run, a lock and a verification are all the same walk: from each entry of
// the config through its versions and their dependencies to their images. They differ
// only in how far the [mirror.Session] under them goes.
package sync

import (
	"cmp"
	"context"
	"errors"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// ErrOffline means that the work needs an upstream, and the config forbids that.
var ErrOffline = errors.New("the config says offline: true, so no upstream is asked; remove that key, or use atoll verify to check what is stored")

// Options vary a sync. The zero value is an ordinary one.
type Options struct {
	// DryRun reports what would be fetched, and stores nothing.
	DryRun bool

	// Lock is a lock file to use in place of the config's.
	Lock string

	// Progress, if set, is told of the work as it goes, one call at a time.
	Progress func(Event)
}

// Run stores what the config selects. What fails is in the report, and stops nothing
// else; an error means that the sync could not run.
func Run(ctx context.Context, m *mirror.Mirror, opts Options) (*Report, error) {
	cfg := m.Config()
	if cfg.Offline {
		return nil, ErrOffline
	}
	lock, err := readOptionalLock(cmp.Or(opts.Lock, cfg.Lock))
	if err != nil {
		return nil, err
	}
	mode := mirror.Fetch
	if opts.DryRun {
		mode = mirror.Preview
	}
	w := newWalk(m, mode, lock, opts.Progress)
	w.all(ctx)
	report, err := w.finish(ctx)
	report.DryRun = opts.DryRun
	return report, err
}

// Pin returns a lock file of what the config selects now. It downloads no image layers.
// The file is nil if the report has failures.
func Pin(ctx context.Context, m *mirror.Mirror, progress func(Event)) (file []byte, report *Report, err error) {
	if m.Config().Offline {
		return nil, nil, ErrOffline
	}
	w := newWalk(m, mirror.Pin, nil, progress)
	w.all(ctx)
	if report, err = w.finish(ctx); err != nil || len(report.Failures) > 0 {
		return nil, report, err
	}
	file, err = encodeLock(report)
	return file, report, err
}

// Verify reports what the store lacks of all that the config selects, or of one chart
// if target names one. It opens no connection.
func Verify(ctx context.Context, m *mirror.Mirror, target Target) (*Report, error) {
	if target.Chart == "" {
		w, err := walkStore(ctx, m)
		if err != nil {
			return nil, err
		}
		if w.imports(ctx); w.empty() {
			w.warn("config", "it selects nothing and nothing was imported, so nothing was verified; check that this is the right config")
		}
		return w.finish(ctx)
	}
	m.Store().Reread()
	w := newWalk(m, mirror.Local, nil, nil)
	err := w.aimAt(ctx, target)
	if err == nil {
		err = w.selectByLock(ctx, target)
	}
	if err == nil {
		w.charts(ctx)
	}
	report, finishErr := w.finish(ctx)
	return report, cmp.Or(err, finishErr)
}

// Images returns the images that the newest version of target needs, or for a
// configured chart the newest that the lock pins. It stores nothing.
func Images(ctx context.Context, m *mirror.Mirror, target Target) (mirror.Discovery, error) {
	mode := mirror.Preview
	if m.Config().Offline {
		mode = mirror.Local
	}
	w := newWalk(m, mode, nil, nil)
	defer w.session.Close(ctx)
	if err := w.aimAt(ctx, target); err != nil {
		return mirror.Discovery{}, err
	}
	var err error
	if w.lock, err = w.lockFor(target); err != nil {
		return mirror.Discovery{}, err
	}
	found, err := w.discover(ctx, w.entries[0])
	if len(w.entries) > 1 {
		w.warn("chart "+w.entries[0].Name, "the config has several entries for it, and this is the one at "+w.entries[0].neededBy)
	}
	for _, warning := range w.report().Warnings {
		found.Warnings = append(found.Warnings, warning.String())
	}
	return found, err
}

// Lacking returns those of dependencies that the store cannot serve. Their versions may be ranges.
func Lacking(ctx context.Context, s *store.Store, dependencies []store.Dependency) ([]store.Dependency, error) {
	lacking := []store.Dependency{}
	for _, d := range dependencies {
		contents, err := s.Contents(ctx, d.Stored)
		if err != nil {
			return nil, err
		}
		want, err := config.ParseVersions(cmp.Or(d.Version, "*"))
		if (err != nil || len(want.Select(contents.Versions())) == 0) && contents.Chart(d.Version) == nil {
			lacking = append(lacking, d)
		}
	}
	return lacking, nil
}
