//go:build cluster

package cluster

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go/service/s3"
	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func filesAtReplicas(client *s3.S3) func(*testing.T, string) {
	return func(t *testing.T, root string) {
		const path = "/charts.example/dl/Tool"
		first, second := strings.Repeat("first ", 300_000), strings.Repeat("second", 300_000)
		up := upstream.Start(t)
		up.SetFile("/dl/Tool", []byte(first))
		f := newFleet(t, root, standingIn(up), "onDemand: [charts.example]", "tagTTL: 0s").start()
		if f.a.Get(path) != first || f.b.Expect(http.StatusPartialContent, path, "Range: bytes=1000-").Body != first[1000:] {
			t.Error("the replicas send other bytes")
		}
		up.SetFile("/dl/Tool", []byte(second))
		Eventually(t, "the new content", func() bool { return f.b.Get(path) == second })

		up.Stop()
		f.leader.Stop()
		if f.b.Get(path) != second {
			t.Error("with no leader, a replica sends other bytes")
		}
		f.b.Expect(http.StatusServiceUnavailable, "/charts.example/dl/other")

		hex := digest.FromString(second).Encoded()
		key := root + "/docker/registry/v2/blobs/sha256/" + hex[:2] + "/" + hex + "/data"
		if _, err := client.PutObject(&s3.PutObjectInput{Bucket: new(S3Bucket), Key: &key, Body: strings.NewReader(first)}); err != nil {
			t.Fatal(err)
		}
		response, err := http.Get(f.b.URL(path))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if n, err := io.Copy(io.Discard, response.Body); err == nil && response.StatusCode == http.StatusOK {
			t.Errorf("all %d bytes of a damaged file came", n)
		}
	}
}
