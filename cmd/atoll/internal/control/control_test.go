package control

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/report"
)

func newJob(t *testing.T) job {
	t.Helper()
	s, err := store.Open(t.Context(), &config.Config{Data: t.TempDir()})
	cfg, cfgErr := config.Load("")
	if err = errors.Join(err, cfgErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	service, err := LoadService(t.Context(), s, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return job{Service: service, cfg: cfg, progress: func(report.Event) {}}
}

// hurried makes every write deadline come almost at once.
type hurried struct{ http.ResponseWriter }

func (w hurried) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w hurried) SetWriteDeadline(time.Time) error {
	return http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(50 * time.Millisecond))
}

func TestTheWorkOfACommandThatStopsReadingEnds(t *testing.T) {
	ended, mux := make(chan struct{}), http.NewServeMux()
	Op[struct{}, struct{}]{name: "talk", run: func(ctx context.Context, j job, _ struct{}) (struct{}, error) {
		defer close(ended)
		for ctx.Err() == nil {
			j.progress(report.Event{Subject: strings.Repeat("x", 1<<16)})
		}
		return struct{}{}, ctx.Err()
	}}.handle(mux, newJob(t).Service)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { mux.ServeHTTP(hurried{w}, r) }))
	defer server.Close()

	response, err := server.Client().Post(server.URL+"/talk", "", strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	select {
	case <-ended:
	case <-time.After(30 * time.Second):
		t.Error("the work is stuck")
	}
}

func TestGoingOfflineEndsOnlyWorkThatMayAskAnUpstream(t *testing.T) {
	j, wentOffline := newJob(t), errors.New("went offline")
	online, goOffline := context.WithCancelCause(t.Context())
	j.SetDaemon(Daemon{Mirror: j.NewMirror(j.cfg), Online: online})
	goOffline(wentOffline)

	_, gcErr := GC.run(t.Context(), j, GCArgs{})
	_, checkErr := Check.run(t.Context(), j, CheckArgs{})
	_, verifyErr := Verify.run(t.Context(), j, sync.Target{})
	if err := errors.Join(gcErr, checkErr, verifyErr); err != nil {
		t.Error(err)
	}
	_, err := withMirror(t.Context(), j, func(ctx context.Context, _ *mirror.Mirror) (struct{}, error) {
		<-ctx.Done()
		return struct{}{}, context.Cause(ctx)
	})
	if !errors.Is(err, wentOffline) {
		t.Errorf("work with an upstream ends with %v", err)
	}
}

func TestALeaderRunsWhatAReplicaPassesOnAndNothingElse(t *testing.T) {
	j := newJob(t)
	j.SetDaemon(Daemon{Mirror: j.NewMirror(j.cfg), Online: t.Context()})
	server := httptest.NewServer(j.Commands())
	defer server.Close()
	for name, want := range map[string]int{ProbeUpstreams.name: http.StatusOK, getActivity.name: http.StatusOK, Export.name: http.StatusNotFound} {
		response, err := server.Client().Post(server.URL+"/"+name, "", strings.NewReader("{}"))
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s gets status %d", name, response.StatusCode)
		}
	}
}
