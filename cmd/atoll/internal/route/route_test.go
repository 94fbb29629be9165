package route

import (
	"strings"
	"testing"
)

func TestARouteIsKnownByTheEndOfItsPath(t *testing.T) {
	for route, paths := range map[Kind]string{
		"manifest":  "/v2/a/manifests/1 /v2/blobs/uploads/manifests/index.yaml",
		"blob":      "/v2/manifests/blobs/sha256:0",
		"upload":    "/v2/a/blobs/uploads /v2/a/blobs/uploads/ /v2/a/blobs/uploads/id",
		"list":      "/v2/_catalog /v2/a/tags/list /v2/a/referrers/sha256:0",
		"login":     "/v2 /v2/ /token",
		"index":     "/index.yaml /manifests/index.yaml",
		"chart":     "/blobs/a-1.tgz /a-1.tgz.prov",
		"file":      "/dl.k8s.io/release/kubeadm /files:8443/a.tar.gz /files_8443/manifests/1",
		"ui":        "/ /ui /ui/charts /ui/index.yaml",
		"api":       "/api /api/v1/status",
		"probe":     "/healthz /readyz /metrics /health",
		ChartMuseum: "/api/charts /api/v1x/prov /api/team/charts/web/index.yaml",
		Other:       "/v2x/manifests/1 /ca.crt *",
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := Of(path); got != route {
				t.Errorf("%s is %s, want %s", path, got, route)
			}
		}
	}
}
