package control

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/batch"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/sync/report"
)

// stallTimeout is how long a command may read nothing, as when it is suspended, before its
// work is ended. That work may hold the turn that every other sync waits for.
const stallTimeout = 20 * time.Second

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
	_ = response.SetWriteDeadline(time.Now().Add(stallTimeout))
	n, err := f.w.Write(p)
	return n, cmp.Or(err, response.Flush())
}

// await follows the answer of the process that does the work.
func (op Op[In, Out]) await(response *http.Response, worker string, progress func(report.Event)) (result Out, err error) {
	if response.StatusCode != http.StatusOK {
		return result, fmt.Errorf("%s does not know %q; restart it with this version of Atoll", worker, op.name)
	}
	answers := json.NewDecoder(response.Body)
	for {
		var m message[Out]
		err := answers.Decode(&m)
		switch {
		case err != nil:
			return result, fmt.Errorf("%s broke off its answer (%w); run this again", worker, err)
		case m.Failure != nil:
			return result, m.Failure
		case m.Result != nil:
			return *m.Result, nil
		case m.Event != nil:
			progress(*m.Event)
		}
	}
}
