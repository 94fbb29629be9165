package metrics

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/atoll/atoll/mirror"
)

func series(t *testing.T, m *Metrics, name string) int {
	t.Helper()
	families, err := m.all.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == name {
			return len(family.GetMetric())
		}
	}
	return 0
}

func TestNoClientOrUpstreamAddsSeriesWithoutBound(t *testing.T) {
	m := New()
	handler := m.Count(http.NotFoundHandler())
	for i := range 500 {
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(fmt.Sprint("M", i), fmt.Sprintf("/v2/app%d/manifests/%[1]d", i), nil))
		host := fmt.Sprint(i, "\xff.example")
		m.Traffic().Asked(host)
		m.Traffic().Answered(host, http.StatusOK)
		m.Traffic().Reported(mirror.Quota{Host: host, Remaining: 1})
	}
	for name, want := range map[string]int{
		"atoll_http_requests_total":           1,
		"atoll_upstream_requests_total":       maxHosts + 1,
		"atoll_upstream_errors_total":         maxHosts + 1,
		"atoll_upstream_rate_limit_remaining": maxHosts,
	} {
		if got := series(t, m, name); got != want {
			t.Errorf("%s has %d series, want %d", name, got, want)
		}
	}
}

type sendfileWriter struct {
	http.ResponseWriter
	sent int64
}

func (w *sendfileWriter) ReadFrom(r io.Reader) (n int64, err error) {
	w.sent, err = io.Copy(io.Discard, r)
	return w.sent, err
}

func TestCountingKeepsTheWayToSendfile(t *testing.T) {
	w := &sendfileWriter{ResponseWriter: httptest.NewRecorder()}
	New().Count(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("layer"))
	})).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	if w.sent != int64(len("layer")) {
		t.Errorf("%d bytes went through ReadFrom", w.sent)
	}
}

func TestASlowFigureHoldsUpNoScrapeAndRestsBetweenMeasures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var measures int64
		var failure error
		slow := &Slow{Measure: func() (int64, error) {
			time.Sleep(time.Minute)
			measures++
			return measures, failure
		}}
		expect := func(after time.Duration, want int64) {
			t.Helper()
			time.Sleep(after)
			if got := slow.Value(); (got == nil) != (want == 0) || got != nil && *got != want {
				t.Fatalf("the figure is %v, want %d", got, want)
			}
		}
		expect(0, 0)
		expect(time.Minute, 1)
		expect(98*time.Minute, 1)
		expect(3*time.Minute, 1) // begins the second
		expect(time.Minute, 2)
		failure = errors.New("the bucket is down")
		expect(101*time.Minute, 2)
		expect(time.Minute, 2)
	})
}
