package release

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/promised"
	"github.com/atoll/atoll/e2e/upstream"
)

var methods = Args("GET HEAD POST PUT PATCH DELETE")

// probed are the routes that stand in no table, since a name may have any number of segments.
// The daemon is asked for each by every method. The conformance suite goes on to uploads.
var probed = Args(`/healthz /readyz /ca.crt /metrics /token /health
	/api/charts /api/prov /api/PATH/charts /api/PATH/prov /api/PATH/charts/NAME
	/api/PATH/charts/NAME/VERSION /api/PATH/charts/NAME/VERSION/templates /api/PATH/charts/NAME/VERSION/values
	/index.yaml /PATH/index.yaml /PATH/CHART.tgz
	/original/PATH/index.yaml /original/PATH/CHART.tgz /original/PATH/CHART.tgz.prov
	/v2/ /v2/_catalog /v2/original/PATH/NAME/tags/list
	/v2/REPO/tags/list /v2/REPO/referrers/DIGEST /v2/REPO/blobs/uploads/ /v2/REPO/blobs/DIGEST /v2/REPO/manifests/TAG`)

func TestPromisedRoutes(t *testing.T) {
	a := withData(t, filepath.Join(releases, "0.1.0")).WriteUsers("ops")
	a.Write("atoll.yaml", append(a.Read("atoll.yaml"), "auth: {htpasswd: users, admin: [ops]}\n"...))
	manifest := Decode[struct{ Config struct{ Digest string } }](t, a.Start().Get("/v2/team/pushed/manifests/1"))
	sample := strings.NewReplacer("PATH", "charts.example/stable", "CHART", "shop-1.0.0", "NAME", "shop", "VERSION", "1.0.0",
		"REPO", "team/pushed", "TAG", "1", "DIGEST", manifest.Config.Digest)

	var lines []string
	for _, method := range methods {
		for _, route := range probed {
			response := a.Do(method, sample.Replace(route), "", Basic("ops"))
			if mediaType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";"); method == http.MethodGet && response.Status == http.StatusOK {
				lines = append(lines, route+" GET gives "+mediaType)
			} else if response.Status != http.StatusNotFound && response.Status != http.StatusMethodNotAllowed {
				lines = append(lines, route+" "+method)
			}
		}
	}
	web := load(t, webPackage)
	for pattern := range webRoutes(web) {
		if method, route, _ := strings.Cut(pattern, " "); !strings.HasPrefix(route, "/ui/static/") { // only the pages use those
			lines = append(lines, strings.TrimSuffix(route, "{$}")+" "+method)
		}
	}
	for _, s := range []*source{web, load(t, webPackage+"/view")} {
		for _, name := range s.firstArguments("(*net/http.Request).FormValue", "(net/url.Values).Get") {
			lines = append(lines, "parameter "+name)
		}
	}
	promised.Expect(t, "routes.txt", lines)
}

// The test of replicas pins atoll_leader_reachable, which needs a bucket.
func TestPromisedMetrics(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.Push("app", "1", image("app").Build())
	up.Script("/v2/app/manifests/1", 1, upstream.Status(http.StatusTooManyRequests, "RateLimit-Remaining: 7"))
	a := New(t, "images: [up.example/app:1]", "pushTo: [oci://up.example/mirror]", fmt.Sprintf("upstreams: {up.example: {url: %q}}", up.URL())).Synced()
	a.Do(http.MethodPost, "/v2/local/blobs/uploads/?digest="+digest.FromString("blob").String(), "blob")
	var scraped string
	Eventually(t, "the metrics that come late", func() bool {
		scraped = a.Get("/metrics")
		return strings.Contains(scraped, "atoll_store_size_bytes") && strings.Contains(scraped, "atoll_http_received_bytes_total")
	})

	var lines []string
	for _, metric := range regexp.MustCompile(`(?m)^# TYPE (atoll_\w+) (\w+)\n(.*)`).FindAllStringSubmatch(scraped, -1) {
		lines = append(lines, metric[1]+" "+metric[2])
		for _, label := range regexp.MustCompile(`[{,](\w+)="`).FindAllStringSubmatch(metric[3], -1) {
			lines = append(lines, metric[1]+" has the label "+label[1])
		}
	}
	promised.Expect(t, "metrics.txt", lines)
}
