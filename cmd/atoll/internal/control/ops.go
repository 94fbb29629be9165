package control

import (
	"context"
	"net/http"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/report"
)

// Op is something that a command asks of the store. In and Out travel as JSON.
type Op[In, Out any] struct {
	name string

	// action is what the audit log calls its changes, if not name.
	action audit.Action

	// creates means that the op is worth making a data folder for.
	creates bool

	// onlyReads means that a replica runs the op itself.
	onlyReads bool

	// file, if set, returns the argument that names a file to take along to the leader.
	file func(*In) *string

	run func(context.Context, job, In) (Out, error)

	// unopened, if set, takes the place of run where no process has the store open, since to open it is to write.
	unopened func(context.Context, *config.Config, In, func(report.Event)) (Out, error)
}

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

// operation is an [Op] of any types.
type operation interface {
	handle(*http.ServeMux, *Service)
	handleReplica(*http.ServeMux, *Service)
}

var operations = []operation{Sync, Preview, Lock, Verify, Images, Diff, Import, Review, Abandon, Push, PushTo, Remove, GC, Check, Export, Inventory, Record, Recorded, Lacking, LackingFiles, ProbeUpstreams, Audit, GetStatus, GetTransparent, getActivity}

// route registers every operation.
func (s *Service) route(mux *http.ServeMux) {
	for _, op := range operations {
		op.handle(mux, s)
	}
}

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

func images(ctx context.Context, j job, target sync.Target) (*sync.ImageList, error) {
	if host := target.Host(); host != "" {
		j.cfg = j.cfg.WithHost(host)
	}
	return withMirror(ctx, j, func(ctx context.Context, m *mirror.Mirror) (*sync.ImageList, error) {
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
