package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/batch"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/sync/report"
)

// maxSocketPath is the longest path that a Unix socket can have on macOS. Linux allows 4 more.
const maxSocketPath = 103

// stallTime is how long a command may read nothing, as when it is suspended, before its
// work is ended. That work may hold the turn that every other sync waits for.
const stallTime = 20 * time.Second

func socketPath(data string) string { return filepath.Join(data, "run", "control.sock") }

// request is what a command sends.
type request[In any] struct {
	// Config is the command's config file, which need not be the daemon's.
	Config string `json:"config"`
	// Actor is taken on trust, since only those who could write the audit log can reach the socket.
	Actor audit.Actor `json:"actor,omitzero"`
	Args  In          `json:"args"`
}

// message is one line of the answer: any number of events, then a result or a failure.
type message[Out any] struct {
	Event   *report.Event `json:"event,omitempty"`
	Result  *Out          `json:"result,omitempty"`
	Failure *failure      `json:"failure,omitempty"`
}

// failure is an error that has crossed the socket.
type failure struct {
	Problem *problem.Error `json:"problem"`
	Misuse  bool           `json:"misuse"`
	NoFile  bool           `json:"noFile"`
}

func failureOf(err error) *failure {
	return &failure{Problem: problem.Of(err), Misuse: Misuse(err), NoFile: errors.Is(err, fs.ErrNotExist)}
}

// moved returns the failure with the folder that the command knows, in place of the one that held copies of its files.
func (f *failure) moved(copies, theirs string) *failure {
	p := f.Problem.About(strings.ReplaceAll(f.Problem.Subject, copies, theirs))
	p.Text = strings.ReplaceAll(p.Text, copies, theirs)
	return &failure{Problem: p, Misuse: f.Misuse, NoFile: f.NoFile}
}

func (f *failure) Error() string        { return f.Problem.Error() }
func (f *failure) Unwrap() error        { return f.Problem }
func (f *failure) Is(target error) bool { return f.NoFile && target == fs.ErrNotExist }

// Misuse reports whether err is a mistake in a command or its config, and not a failure of the work.
func Misuse(err error) bool {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.Misuse
	}
	_, badConfig := errors.AsType[*config.Error](err)
	return badConfig || problem.KindOf(err) == problem.Misuse || errors.Is(err, mirror.ErrOffline)
}

// Listen opens the socket in the data folder. Calls end with ctx. stop waits for them, and
// takes new ones meanwhile, since those have nowhere else to go.
func (s *Service) Listen(ctx context.Context, data string) (stop func(), err error) {
	listener, cleanUp, err := listen(socketPath(data))
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("opening the socket for commands: %w; run Atoll as the user who owns the data folder", err)
	} else if err != nil {
		return nil, fmt.Errorf("opening the socket for commands: %w; keep data on a local file system", err)
	}
	stopServing := s.serve(ctx, listener)
	return func() {
		stopServing()
		cleanUp()
	}, nil
}

func (s *Service) serve(ctx context.Context, listener net.Listener) (stop func()) {
	mux := http.NewServeMux()
	s.route(mux)
	var calls atomic.Int64
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			defer calls.Add(-1)
			mux.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: time.Minute,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	go server.Serve(listener) //nolint:errcheck // it ends only by Shutdown
	return func() {
		for calls.Load() > 0 && ctx.Err() == nil {
			time.Sleep(handoverPoll)
		}
		_ = server.Shutdown(context.WithoutCancel(ctx))
	}
}

// listen opens a socket that only this user can reach. Where path is too long for one,
// it is a link to a socket elsewhere.
func listen(path string) (listener net.Listener, cleanUp func(), err error) {
	// The folder stays from run to run, since a full disk may have no room to make it.
	dir := filepath.Dir(path)
	if err := cmp.Or(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700), os.RemoveAll(path)); err != nil {
		return nil, nil, err
	}
	cleanUp = func() {} // closing the listener removes the socket
	if link := path; len(path) > maxSocketPath {
		if dir, err = os.MkdirTemp("", "atoll"); err != nil {
			return nil, nil, err
		}
		path, cleanUp = filepath.Join(dir, filepath.Base(link)), func() { _ = os.RemoveAll(dir) }
		if err := os.Symlink(path, link); err != nil {
			return nil, nil, err
		}
	}
	if listener, err = net.Listen("unix", path); err != nil {
		return nil, nil, err
	}
	return listener, cleanUp, os.Chmod(path, 0o600)
}

func (op Op[In, Out]) handle(mux *http.ServeMux, s *Service) {
	op.stream(mux, func(_ http.ResponseWriter, r *http.Request, progress func(report.Event)) (Out, error) {
		return op.serve(r, s, progress)
	})
}

// stream answers a call with the progress and the outcome of work.
func (op Op[In, Out]) stream(mux *http.ServeMux, work func(http.ResponseWriter, *http.Request, func(report.Event)) (Out, error)) {
	mux.HandleFunc("POST /"+op.name, func(w http.ResponseWriter, r *http.Request) {
		batched := batch.NewWriter(flushingWriter{w})
		defer batched.Flush()
		send := func(m message[Out]) { _ = json.NewEncoder(batched).Encode(m) }
		result, err := work(w, r, func(e report.Event) { send(message[Out]{Event: &e}) })
		if err != nil {
			send(message[Out]{Failure: failureOf(err)})
			return
		}
		send(message[Out]{Result: &result})
	})
}

// flushingWriter sends each write at once. One that fails cancels the request's context, and so ends the work.
type flushingWriter struct{ w http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	response := http.NewResponseController(f.w)
	_ = response.SetWriteDeadline(time.Now().Add(stallTime))
	n, err := f.w.Write(p)
	return n, cmp.Or(err, response.Flush())
}

func (op Op[In, Out]) serve(r *http.Request, s *Service, progress func(report.Event)) (result Out, err error) {
	var req request[In]
	body, err := io.ReadAll(r.Body) // to its end, or the server would not notice the command leave
	if err = errors.Join(err, json.Unmarshal(body, &req)); err != nil {
		return result, err
	}
	j := job{Service: s, progress: progress}
	if d := s.daemon.Load(); d != nil && req.Config == "" {
		j.cfg = d.Mirror.Config()
	} else if j.cfg, err = config.Load(req.Config); err != nil {
		return result, err
	}
	req.Actor.Kind = audit.Command
	return op.perform(audit.WithActor(r.Context(), req.Actor), j, req.Args)
}
