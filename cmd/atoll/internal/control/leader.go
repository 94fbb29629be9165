package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/replica"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// runOnLeader sends the arguments as JSON, and behind them any files that they name.
func (op Op[In, Out]) runOnLeader(ctx context.Context, link *replica.Link, args In, progress func(report.Event)) (result Out, err error) {
	var files attachments
	if path := op.fileOf(&args); *path != "" {
		files, err = attachmentsFor(*path)
		if err != nil {
			return result, err
		}
	}
	body, sending := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		text, err := json.Marshal(args)
		if err == nil {
			_, err = sending.Write(text)
		}
		if err == nil {
			err = files.pack(sending)
		}
		sending.CloseWithError(err)
		packed <- err
	}()
	response, err := link.Command(ctx, op.name, body)
	if err != nil {
		body.Close()
		if unreadable, ok := errors.AsType[*os.PathError](<-packed); ok {
			err = unreadable
		}
		return result, err
	}
	defer body.Close()
	defer response.Body.Close()
	return op.await(response, "the leader", progress)
}

func (op Op[In, Out]) fileOf(args *In) *string {
	if op.file == nil {
		return new(string)
	}
	return op.file(args)
}

// Commands returns the handler for replicas' commands. They run under the daemon's config.
func (s *Service) Commands() http.Handler {
	mux := http.NewServeMux()
	for _, op := range operations {
		op.handleReplica(mux, s)
	}
	return mux
}

func (op Op[In, Out]) handleReplica(mux *http.ServeMux, s *Service) {
	if op.onlyReads {
		return
	}
	op.stream(mux, func(w http.ResponseWriter, r *http.Request, progress func(report.Event)) (result Out, err error) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // a bundle may take hours
		var args In
		decoder := json.NewDecoder(r.Body)
		if err := decoder.Decode(&args); err != nil {
			return result, err
		}
		dir, err := os.MkdirTemp(s.Store.Disk.TempDir(), "command")
		if err != nil {
			return result, store.Explain(err)
		}
		defer os.RemoveAll(dir)
		files := s.Store.Disk.Reclaiming(io.MultiReader(decoder.Buffered(), r.Body))
		err = store.Explain(unpack(files, dir))
		_, readErr := io.Copy(io.Discard, r.Body) // to its end, or the server would not notice the command leave
		if err := cmp.Or(err, readErr); err != nil {
			return result, err
		}
		path := op.fileOf(&args)
		theirs := filepath.Dir(*path)
		if *path != "" {
			*path = filepath.Join(dir, filepath.Base(*path))
		}
		result, err = op.perform(r.Context(), job{Service: s, cfg: s.daemon.Load().Mirror.Config(), progress: progress}, args)
		if err != nil {
			err = failureOf(err).moved(dir, theirs)
		}
		return result, err
	})
}
