package metrics

import (
	"cmp"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/atoll/atoll/cmd/atoll/internal/route"
)

// clients are the metrics of the requests that Atoll answers.
type clients struct {
	requests, sent, received *prometheus.CounterVec
	duration                 *prometheus.HistogramVec
	active                   prometheus.Gauge

	known *sync.Map // from outcome to *outcomeSeries, since Prometheus hashes and checks the labels of each lookup
}

// outcome is the labels of an answered request.
type outcome struct {
	kind   route.Kind
	method string
	status int
}

// outcomeSeries is where the requests of one outcome are counted.
type outcomeSeries struct {
	requests prometheus.Counter
	duration prometheus.Observer
	sent     prometheus.Counter // nil for HEAD
}

func (c clients) seriesOf(o outcome) *outcomeSeries {
	if known, ok := c.known.Load(o); ok {
		return known.(*outcomeSeries)
	}
	kind := string(o.kind)
	s := &outcomeSeries{
		requests: c.requests.WithLabelValues(kind, o.method, strconv.Itoa(o.status)),
		duration: c.duration.WithLabelValues(kind),
	}
	if o.method != http.MethodHead {
		s.sent = c.sent.WithLabelValues(kind)
	}
	c.known.Store(o, s)
	return s
}

func newClients(factory promauto.Factory) clients {
	return clients{
		requests: counters(factory, "http_requests_total", "Requests answered.", "route", "method", "code"),
		sent:     counters(factory, "http_sent_bytes_total", "Bytes of the answers' bodies.", "route"),
		received: counters(factory, "http_received_bytes_total", "Bytes of the requests' bodies.", "route"),
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "http_request_duration_seconds", Help: "Time from a request's headers to the end of its answer.",
			Buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300},
		}, []string{"route"}),
		active: factory.NewGauge(prometheus.GaugeOpts{Name: "http_requests_in_flight", Help: "Requests being answered."}),
		known:  new(sync.Map),
	}
}

// Count returns next, with its requests counted.
func (m *Metrics) Count(next http.Handler) http.Handler {
	c := m.clients
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked := route.Of(r.URL.Path)
		start := time.Now()
		answer := &recorder{ResponseWriter: w}
		if r.ContentLength != 0 {
			// On a copy, since the server looks at the type of its own request's body.
			r = r.WithContext(r.Context())
			r.Body = countedBody{r.Body, c.received.WithLabelValues(string(asked))}
		}
		c.active.Inc()
		defer func() { // also for an answer that is broken off with a panic
			c.active.Dec()
			s := c.seriesOf(outcome{asked.Answered(w.Header()), methodOf(r), cmp.Or(answer.status, http.StatusOK)})
			s.requests.Inc()
			s.duration.Observe(time.Since(start).Seconds())
			if s.sent != nil {
				s.sent.Add(float64(answer.sent))
			}
		}()
		next.ServeHTTP(answer, r)
	})
}

func methodOf(r *http.Request) string {
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		return r.Method
	default:
		return other
	}
}

// recorder notes the status and the size of an answer.
type recorder struct {
	http.ResponseWriter
	status int
	sent   int64
}

func (w *recorder) WriteHeader(status int) {
	if w.status < http.StatusOK {
		w.status = status
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *recorder) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p)
	w.sent += int64(n)
	return n, err
}

// ReadFrom keeps the way open for sendfile.
func (w *recorder) ReadFrom(r io.Reader) (int64, error) {
	n, err := io.Copy(w.ResponseWriter, r)
	w.sent += n
	return n, err
}

// Unwrap is for [http.ResponseController].
func (w *recorder) Unwrap() http.ResponseWriter { return w.ResponseWriter }

type countedBody struct {
	io.ReadCloser
	bytes prometheus.Counter
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.bytes.Add(float64(n))
	return n, err
}
