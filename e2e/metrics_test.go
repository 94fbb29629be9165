package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// scrape returns Atoll's own series by name and labels, without the prefix.
func scrape(a *Atoll) map[string]float64 {
	series := map[string]float64{}
	for _, match := range regexp.MustCompile(`(?m)^atoll_(.+) (\S+)$`).FindAllStringSubmatch(a.Get("/metrics"), -1) {
		series[match[1]], _ = strconv.ParseFloat(match[2], 64)
	}
	return series
}

// awaitMetrics waits, since a request is counted only after its client has the answer.
func awaitMetrics(t *testing.T, a *Atoll, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		Eventually(t, name+" to be "+strconv.FormatFloat(value, 'f', -1, 64), func() bool {
			got, ok := scrape(a)[name]
			return ok && got == value
		})
	}
}

func TestMetricsCountPullsHitsAndUpstreamFaults(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := up.Push("app", "v1", upstream.Image{Seed: "app"}.Build())
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	up.Script("GET /v2/app/manifests/v1", 1, upstream.Status(http.StatusTooManyRequests, "RateLimit-Remaining: 7;w=21600"))
	up.Script("GET /v2/app/manifests/v1", 1, upstream.Status(http.StatusBadGateway))
	up.Script("GET /stable/*.tgz", 1, upstream.Cut(10))
	a := New(t, `upstreams: {up.example: {url: "`+up.URL()+`"}}`, "onDemand: [up.example]").Start()

	for range 2 {
		a.Get("/v2/up.example/app/manifests/v1")
		a.Get("/up.example/stable/web-1.0.0.tgz")
	}
	layer := image.Blobs()[0]
	path := "/v2/up.example/app/blobs/" + layer.Digest().String()
	a.Get(path)
	Eventually(t, "a hit", func() bool { return a.Has(path) && scrape(a)[`cache_hits_total{kind="blob"}`] > 0 })
	a.Expect(http.StatusNotFound, "/v2/local/manifests/v1")
	a.Expect(http.StatusNotFound, "/v2/up.example/app/blobs/"+upstream.ZeroBlob(1).Digest().String())
	a.Do(http.MethodPost, "/v2/local/blobs/uploads/?digest="+layer.Digest().String(), string(layer.Bytes()))

	awaitMetrics(t, a, map[string]float64{
		`http_requests_total{code="200",method="GET",route="manifest"}`: 2,
		`http_requests_total{code="404",method="GET",route="manifest"}`: 1,
		`http_requests_total{code="201",method="POST",route="upload"}`:  1,
		`http_request_duration_seconds_count{route="chart"}`:            2,
		`http_received_bytes_total{route="upload"}`:                     float64(len(layer.Bytes())),
		`http_sent_bytes_total{route="chart"}`:                          float64(2 * len(upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())),
		`cache_hits_total{kind="manifest"}`:                             1,
		`cache_misses_total{kind="manifest"}`:                           1,
		`cache_hits_total{kind="chart"}`:                                1,
		`cache_misses_total{kind="chart"}`:                              1,
		`upstream_errors_total{upstream="up.example"}`:                  2,
		`upstream_rate_limited_total{upstream="up.example"}`:            1,
		`upstream_rate_limit_remaining{upstream="up.example"}`:          7,
	})
	Eventually(t, "the counts to be the upstream's", func() bool {
		return scrape(a)[`upstream_requests_total{upstream="up.example"}`] == float64(up.Count("*"))
	})
	if s := scrape(a); s[`cache_misses_total{kind="blob"}`] == 0 || s[`upstream_received_bytes_total{upstream="up.example"}`] < float64(len(layer.Bytes())) {
		t.Errorf("a miss or a download was not counted: %v", s)
	}

	if refused := a.Do(http.MethodPost, "/metrics", ""); refused.Status != http.StatusMethodNotAllowed {
		t.Errorf("a POST gets %d", refused.Status)
	}
	text := a.Get("/metrics")
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("Prometheus's linter says %v, %v", problems, err)
	}
}

func readFromRoot(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// metricsIn returns the names of Atoll's metrics in a file of the repository.
func metricsIn(t *testing.T, name string) []string {
	t.Helper()
	var names []string
	for _, series := range regexp.MustCompile(`\batoll_\w+`).FindAllString(readFromRoot(t, name), -1) {
		names = append(names, strings.TrimSuffix(series, "_bucket"))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func TestTheManualTheDashboardAndTheAlertsKnowTheMetrics(t *testing.T) {
	t.Parallel()
	// Only a replica has the last one, so the promised list, which comes from a scrape, lacks it.
	all := append(metricsIn(t, "e2e/promised/metrics.txt"), "atoll_leader_reachable")
	slices.Sort(all)
	for _, file := range []string{"docs/metrics.md", "deploy/grafana/dashboard.json"} {
		if got := metricsIn(t, file); !slices.Equal(got, all) {
			t.Errorf("%s has\n%v\nand Atoll has\n%v", file, got, all)
		}
	}
	for _, name := range metricsIn(t, "deploy/prometheus/alerts.yaml") {
		if !slices.Contains(all, name) {
			t.Errorf("an alert reads %s, which Atoll does not have", name)
		}
	}
	for _, alert := range regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(readFromRoot(t, "deploy/prometheus/alerts.yaml"), -1) {
		Contains(t, readFromRoot(t, "deploy/prometheus/alerts_test.yaml"), "alertname: "+alert[1]+"\n")
		Contains(t, readFromRoot(t, "docs/metrics.md"), "`"+alert[1]+"`")
	}
}

func TestMetricsTellOfSyncsTheStoreAndTheCertificate(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0", Images: []string{"up.example/a:1", "up.example/b:1"}}.Archive())
	config := []string{`upstreams: {up.example: {url: "` + up.URL() + `"}}`, `charts: [{repo: "https://up.example/stable", name: web}]`}
	a := New(t, config...).Start()
	awaitMetrics(t, a, map[string]float64{"withheld_charts": 1, "sync_failures": 2, "sync_last_success_timestamp_seconds": 0, "config_in_force": 1, "gc_failed": 0})

	up.Push("a", "1", upstream.Image{Seed: "a"}.Build())
	up.Push("b", "1", upstream.Image{Seed: "b"}.Build())
	before := float64(time.Now().Unix())
	a.Run("sync")
	var stored int64
	blobs, _ := filepath.Glob(filepath.Join(a.Data(), "docker/registry/v2/blobs/*/*/*/data"))
	for _, blob := range blobs {
		stored += int64(len(a.Read(strings.TrimPrefix(blob, a.Dir))))
	}
	awaitMetrics(t, a, map[string]float64{"withheld_charts": 0, "sync_failures": 0, "store_size_bytes": float64(stored)})
	s := scrape(a)
	for _, name := range []string{"sync_last_success_timestamp_seconds", `certificate_expiry_timestamp_seconds{certificate="server"}`, `certificate_expiry_timestamp_seconds{certificate="ca"}`} {
		if s[name] < before {
			t.Errorf("%s is %v, which is past", name, s[name])
		}
	}
	if stored == 0 || s["disk_free_bytes"] <= 0 || s["disk_size_bytes"] < s["disk_free_bytes"] || s["sync_duration_seconds"] <= 0 {
		t.Errorf("with %d bytes stored: %v", stored, s)
	}

	a.Stop()
	up.Script("*", upstream.Always, upstream.Status(http.StatusForbidden))
	a.Start()
	Eventually(t, "a failed sync", func() bool { return scrape(a)["sync_failures"] > 0 })
	if scrape(a)["sync_last_success_timestamp_seconds"] < before {
		t.Error("the last success did not outlast a restart")
	}

	a.Reload(append(config, "offline: true")...)
	Lacks(t, a.Get("/metrics"), "atoll_sync_")
	a.Configure("schedul: 1h")
	awaitMetrics(t, a, map[string]float64{"config_in_force": 0})
}
