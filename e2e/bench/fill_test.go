package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"syscall"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// BenchmarkFill has atoll push and skopeo sync each fill an empty stock registry from the same store.
func BenchmarkFill(b *testing.B) {
	up := upstream.Start(b)
	forAtoll, forSkopeo := "images:\n", ""
	for repo, image := range imageSet(transferredImages) {
		up.Push(repo, "1", image)
		forAtoll += fmt.Sprintf("  - docker.io/%s:1\n", repo)
		forSkopeo += fmt.Sprintf("    docker.io/%s: ['1']\n", repo)
	}
	a := New(b, standIn(up), forAtoll).Synced()
	atoll := func(host string) { a.Run("push", "oci://"+host+"/mirror", "--plain-http") }
	skopeo := func(host string) {
		c := NewClient(b, "skopeo")
		c.Env = []string{"_CONTAINERS_ROOTLESS_UID=1"} // keeps root's blob cache in its home folder too
		c.Write("images.yaml", []byte(a.Host+":\n  tls-verify: false\n  images:\n"+forSkopeo))
		c.Run(Args("--insecure-policy sync --preserve-digests --dest-tls-verify=false --src yaml --dest docker images.yaml " + host + "/mirror")...)
	}
	for _, way := range []struct {
		work  string
		delay time.Duration
	}{{"`atoll push` of 30 images", roundTrip}, {"the same, to a registry with no delay", 0}} {
		fill := func(with func(host string)) trial {
			return func() float64 {
				stock := startDistribution(b, b.TempDir(), "", "")
				defer stock.Signal(syscall.SIGTERM)
				host := delayed(b, stock.Host, way.delay)
				return timed(func() { with(host) })
			}
		}
		got := medians(min(*rounds, 3), fill(atoll), fill(skopeo))
		reportPeers(way.work, seconds, got[0], named{"skopeo", got[1]}, named{})
	}
}

// delayed returns a host at which each of host's answers comes later.
func delayed(b *testing.B, host string, delay time.Duration) string {
	if delay == 0 {
		return host
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 64}
	server := httptest.NewServer(upstream.Delay(delay)(proxy))
	b.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
