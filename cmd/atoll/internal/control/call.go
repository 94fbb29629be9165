package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/atoll/atoll/cmd/atoll/internal/replica"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// A process that is starting or stopping holds the lock and has no socket. This is how
// long a command waits for either.
const (
	handoverTimeout = 30 * time.Second
	handoverPoll    = 50 * time.Millisecond
)

var errUnreachable = errors.New("another process has the data folder open, and does not answer on its socket")

// Call runs op on cfg's data folder: here if the folder is free, and else in the process
// that has it open. progress may be nil.
func (op Op[In, Out]) Call(ctx context.Context, cfg *config.Config, args In, progress func(report.Event)) (Out, error) {
	if progress == nil {
		progress = func(report.Event) {}
	}
	ctx = audit.WithActor(ctx, thisUser())
	return backoff.Retry(ctx, func() (Out, error) {
		result, err := op.runHere(ctx, cfg, args, progress)
		if errors.Is(err, store.ErrLocked) {
			result, err = op.runOverSocket(ctx, cfg, args, progress)
		}
		if err != nil && !errors.Is(err, errUnreachable) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(handoverPoll)), backoff.WithMaxElapsedTime(handoverTimeout))
}

func (op Op[In, Out]) runHere(ctx context.Context, cfg *config.Config, args In, progress func(report.Event)) (result Out, err error) {
	if op.unopened != nil && !cfg.IsReplica() {
		return op.unopened(ctx, cfg, args, progress)
	}
	where := *cfg
	if _, err := os.Stat(where.Data); errors.Is(err, fs.ErrNotExist) && !op.creates {
		where.Data, err = os.MkdirTemp("", "atoll")
		if err != nil {
			return result, err
		}
		defer os.RemoveAll(where.Data)
	}
	s, err := store.Open(ctx, &where)
	if err != nil {
		return result, err
	}
	defer s.Close()
	if where.Data != cfg.Data {
		defer mirror.KeepPulls(s, cfg.Data)
	}
	if err := checkOwner(where.Data); err != nil {
		return result, err
	}
	service, err := LoadService(ctx, s, slog.New(slog.DiscardHandler))
	if err != nil {
		return result, err
	}
	if cfg.IsReplica() {
		keys, err := replica.LoadKeys(ctx, s)
		if err != nil {
			return result, err
		}
		service.Link = replica.NewLink(cfg.Leader, s, keys)
	}
	stop, err := service.Listen(ctx, where.Data)
	if err != nil {
		return result, err
	}
	defer stop()
	if op.creates && !op.onlyReads {
		restore := addWritingThreads()
		defer restore()
	}
	return op.perform(ctx, job{Service: service, cfg: cfg, progress: progress}, args)
}

func checkOwner(data string) error {
	if err := store.CheckOwner(data, os.Geteuid()); err != nil {
		return fmt.Errorf("data folder %s: %w", data, err)
	}
	return nil
}

func (op Op[In, Out]) runOverSocket(ctx context.Context, cfg *config.Config, args In, progress func(report.Event)) (result Out, err error) {
	body, err := json.Marshal(request[In]{Config: cfg.File, Actor: audit.CauseOf(ctx).Actor, Args: args})
	if err != nil {
		return result, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://atoll/"+op.name, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return dial(ctx, socketPath(cfg.Data))
	}}
	response, err := transport.RoundTrip(req)
	if errors.Is(err, fs.ErrPermission) {
		return result, fmt.Errorf("%w; run this as the user who runs the daemon", err)
	} else if err != nil {
		return result, fmt.Errorf("%w (%w); run this on the same machine, or in the same container", errUnreachable, err)
	}
	defer response.Body.Close()
	return op.await(response, "the process that has the data folder open", progress)
}

func dial(ctx context.Context, path string) (net.Conn, error) {
	if target, err := os.Readlink(path); err == nil {
		path = target
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

// DaemonStatus returns the status of the daemon that has a data folder open, or nil if
// none has, or only a passing command.
func DaemonStatus(ctx context.Context, data string) *Status {
	status, err := GetStatus.runOverSocket(ctx, &config.Config{Data: data}, struct{}{}, nil)
	if err != nil || !status.Daemon {
		return nil
	}
	return status
}
