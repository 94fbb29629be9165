package control

import (
	"context"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/report"
)

// SyncArgs are the arguments of [Sync] and [Preview].
type SyncArgs struct {
	Lock string `json:"lock,omitempty"` // an absolute path
	// AllSignatures is that of [sync.Options].
	AllSignatures bool `json:"allSignatures,omitempty"`
}

func lockFile(args *SyncArgs) *string { return &args.Lock }

// GCArgs are the arguments of [GC].
type GCArgs struct {
	DryRun bool `json:"dryRun"`
}

// CheckArgs are the arguments of [Check].
type CheckArgs struct {
	Repair bool `json:"repair"`
}

// Locked is the result of [Lock].
type Locked struct {
	File   []byte       `json:"file"`
	Report *sync.Report `json:"report"`
}

// The operations.
var (
	Sync = Op[SyncArgs, *sync.Report]{name: "sync", creates: true, file: lockFile, run: func(ctx context.Context, j job, args SyncArgs) (*sync.Report, error) {
		return j.sync(ctx, sync.Options{Lock: args.Lock, AllSignatures: args.AllSignatures})
	}}
	Preview = Op[SyncArgs, *sync.Report]{name: "preview", file: lockFile, run: func(ctx context.Context, j job, args SyncArgs) (*sync.Report, error) {
		return j.sync(ctx, sync.Options{Lock: args.Lock, DryRun: true})
	}}
	Lock   = Op[struct{}, Locked]{name: "lock", run: lock}
	Verify = Op[sync.Target, *sync.Report]{name: "verify", onlyReads: true, run: verify}
	Images = Op[sync.Target, *sync.ImageList]{name: "images", run: images}
	Diff   = Op[sync.DiffOptions, *sync.Difference]{name: "diff", run: diff}
	GC     = Op[GCArgs, *maintain.Collected]{name: "gc", run: collect}
	Check  = Op[CheckArgs, *maintain.Checked]{name: "check", action: audit.Repair, run: check}

	Remove = Op[sync.RemoveOptions, *maintain.Removed]{name: "remove", run: remove}

	Lacking = Op[[]store.Dependency, []store.Dependency]{name: "lacking", onlyReads: true, run: func(ctx context.Context, j job, wanted []store.Dependency) ([]store.Dependency, error) {
		return sync.Lacking(ctx, j.Store, wanted)
	}}

	LackingFiles = Op[[]string, []string]{name: "lacking-files", onlyReads: true, run: lackingFiles}

	GetStatus = Op[struct{}, *Status]{name: "status", onlyReads: true, run: func(ctx context.Context, j job, _ struct{}) (*Status, error) {
		return j.Status(ctx, j.cfg)
	}}
)

func (j job) sync(ctx context.Context, opts sync.Options) (*sync.Report, error) {
	opts.Progress = j.progress
	return withMirror(ctx, j, func(ctx context.Context, m *mirror.Mirror) (*sync.Report, error) {
		return j.Scheduler.Sync(ctx, m, opts)
	})
}

func lock(ctx context.Context, j job, _ struct{}) (Locked, error) {
	return withMirror(ctx, j, func(ctx context.Context, m *mirror.Mirror) (locked Locked, err error) {
		locked.File, locked.Report, err = sync.Pin(ctx, m, j.progress)
		return locked, err
	})
}

func verify(ctx context.Context, j job, target sync.Target) (*sync.Report, error) {
	m, release := j.mirror()
	defer release()
	return sync.Verify(ctx, m, target)
}

// forTarget lets the job reach the host that a person has named on the command line.
func (j job) forTarget(target sync.Target) job {
	if host := target.Host(); host != "" {
		j.cfg = j.cfg.WithHost(host)
	}
	return j
}

func images(ctx context.Context, j job, target sync.Target) (*sync.ImageList, error) {
	return withMirror(ctx, j.forTarget(target), func(ctx context.Context, m *mirror.Mirror) (*sync.ImageList, error) {
		return sync.Images(ctx, m, target)
	})
}

func remove(ctx context.Context, j job, opts sync.RemoveOptions) (*maintain.Removed, error) {
	m, release := j.mirror()
	defer release()
	return sync.Remove(ctx, m, opts)
}

func collect(ctx context.Context, j job, args GCArgs) (*maintain.Collected, error) {
	m, release := j.mirror()
	defer release()
	return j.Scheduler.Collect(ctx, m, args.DryRun)
}

func check(ctx context.Context, j job, args CheckArgs) (*maintain.Checked, error) {
	progress := func(done, total int64) {
		j.progress(report.Event{Kind: report.EventFetching, Subject: "all blobs", Done: done, Total: total})
	}
	if !args.Repair {
		return maintain.Check(ctx, j.Store, progress)
	}
	return withMirror(ctx, j, func(ctx context.Context, m *mirror.Mirror) (*maintain.Checked, error) {
		return m.Repair(ctx, progress)
	})
}

// lackingFiles returns those of urls whose files are not stored.
func lackingFiles(ctx context.Context, j job, urls []string) ([]string, error) {
	lacking := []string{} // null would read as no answer
	for _, url := range urls {
		name, err := naming.ParseFile(url)
		if err == nil {
			_, err = j.Store.Catalog.File(ctx, name)
		}
		if store.Lost(err) {
			lacking = append(lacking, url)
		} else if err != nil {
			return nil, err
		}
	}
	return lacking, nil
}

func diff(ctx context.Context, j job, opts sync.DiffOptions) (*sync.Difference, error) {
	return withMirror(ctx, j.forTarget(opts.Target), func(ctx context.Context, m *mirror.Mirror) (*sync.Difference, error) {
		return sync.Diff(ctx, m, opts)
	})
}
