package metrics

import (
	"io"
	"net/http"
	"strconv"

	"github.com/felixge/httpsnoop"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/atoll/atoll/cmd/atoll/internal/route"
)

// clients are the metrics of the requests that Atoll answers.
type clients struct {
	requests, sent, received *prometheus.CounterVec
	duration                 *prometheus.HistogramVec
	active                   prometheus.Gauge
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
	}
}

// Count returns next, with its requests counted.
func (m *Metrics) Count(next http.Handler) http.Handler {
	c := m.clients
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind := string(route.Of(r.URL.Path))
		answer := httpsnoop.Metrics{Code: http.StatusOK}
		if r.ContentLength != 0 {
			// On a copy, since the server looks at the type of its own request's body.
			r = r.WithContext(r.Context())
			r.Body = countedBody{r.Body, c.received.WithLabelValues(kind)}
		}
		c.active.Inc()
		defer func() { // also for an answer that is broken off with a panic
			c.active.Dec()
			c.requests.WithLabelValues(kind, methodOf(r), strconv.Itoa(answer.Code)).Inc()
			c.duration.WithLabelValues(kind).Observe(answer.Duration.Seconds())
			if r.Method != http.MethodHead {
				c.sent.WithLabelValues(kind).Add(float64(answer.Written))
			}
		}()
		// Its wrapper keeps ReadFrom, and so the way open for sendfile.
		answer.CaptureMetrics(w, func(w http.ResponseWriter) { next.ServeHTTP(w, r) })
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

type countedBody struct {
	io.ReadCloser
	bytes prometheus.Counter
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.bytes.Add(float64(n))
	return n, err
}
