package control

import (
	"cmp"
	"context"
	"net/http"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/audit"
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

// operation is an [Op] of any types.
type operation interface {
	handle(*http.ServeMux, *Service)
	handleReplica(*http.ServeMux, *Service)
}

var operations = []operation{
	Sync, Preview, Lock, Verify, Images, Diff, Lacking, LackingFiles, ProbeUpstreams,
	Import, Review, Abandon, Export, Inventory, Push, PushTo, Record, Recorded,
	Remove, GC, Check, Audit, GetStatus, GetTransparent, getActivity,
}

// perform runs op in this process or, on a replica, wherever it belongs.
func (op Op[In, Out]) perform(ctx context.Context, j job, args In) (result Out, err error) {
	ctx = audit.WithAction(ctx, cmp.Or(op.action, audit.Action(op.name)))
	if j.Link == nil {
		return op.run(ctx, j, args)
	}
	if !op.onlyReads {
		defer j.Link.CatchUp(ctx)
		return op.runOnLeader(ctx, j.Link, args, j.progress)
	}
	if err := j.Store.Fresh(ctx); err != nil {
		return result, err
	}
	return op.run(ctx, j, args)
}

// job is one command's call.
type job struct {
	*Service
	cfg      *config.Config
	progress func(report.Event)
}

// mirror returns a mirror for the job's config, which is the daemon's if that has the same.
func (j job) mirror() (m *mirror.Mirror, release func()) {
	if d := j.daemon.Load(); d != nil && j.cfg.Equal(d.Mirror.Config()) {
		return d.Mirror, func() {}
	}
	m = j.NewMirror(j.cfg)
	return m, m.Close
}

// withMirror is for work that may ask an upstream. In a daemon that is offline, so is
// that work; if the daemon goes offline, it ends.
func withMirror[T any](ctx context.Context, j job, work func(context.Context, *mirror.Mirror) (T, error)) (T, error) {
	if d := j.daemon.Load(); d != nil && d.Mirror.Config().Offline {
		offline := *j.cfg
		offline.Offline = true
		j.cfg = &offline
	} else if d != nil {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		stop := context.AfterFunc(d.Online, func() { cancel(context.Cause(d.Online)) })
		defer stop()
	}
	m, release := j.mirror()
	defer release()
	return work(ctx, m)
}
