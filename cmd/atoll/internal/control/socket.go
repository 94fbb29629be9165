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
	"sync/atomic"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/sync/report"
)

// maxSocketPath is the longest path that a Unix socket can have on macOS. Linux allows 4 more.
const maxSocketPath = 103

func socketPath(data string) string { return filepath.Join(data, "run", "control.sock") }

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
	for _, op := range operations {
		op.handle(mux, s)
	}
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
		short, err := os.MkdirTemp("", "atoll")
		if err != nil {
			return nil, nil, err
		}
		path = filepath.Join(short, filepath.Base(link))
		cleanUp = func() { _ = os.RemoveAll(short) }
		if err := os.Symlink(path, link); err != nil {
			return nil, nil, err
		}
	}
	listener, err = net.Listen("unix", path)
	if err != nil {
		return nil, nil, err
	}
	return listener, cleanUp, os.Chmod(path, 0o600)
}

func (op Op[In, Out]) handle(mux *http.ServeMux, s *Service) {
	op.stream(mux, func(_ http.ResponseWriter, r *http.Request, progress func(report.Event)) (Out, error) {
		return op.serve(r, s, progress)
	})
}

func (op Op[In, Out]) serve(r *http.Request, s *Service, progress func(report.Event)) (result Out, err error) {
	var req request[In]
	body, err := io.ReadAll(r.Body) // to its end, or the server would not notice the command leave
	if err := errors.Join(err, json.Unmarshal(body, &req)); err != nil {
		return result, err
	}
	j := job{Service: s, progress: progress}
	if d := s.daemon.Load(); d != nil && req.Config == "" {
		j.cfg = d.Mirror.Config()
	} else {
		j.cfg, err = config.Load(req.Config)
	}
	if err != nil {
		return result, err
	}
	req.Actor.Kind = audit.Command
	return op.perform(audit.WithActor(r.Context(), req.Actor), j, req.Args)
}
