package registry

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/store"
)

func TestARouteIsReadFromItsEnd(t *testing.T) {
	for path, want := range map[string]route{
		"/v2":                               {kind: routeBase},
		"/v2/_catalog":                      {kind: routeCatalog},
		"/v2/a/manifests/tags/list":         {routeTags, "a/manifests", ""},
		"/v2/a/tags/list/manifests/list":    {routeManifest, "a/tags/list", "list"},
		"/v2/blobs/blobs/sha256:1":          {routeBlob, "blobs", "sha256:1"},
		"/v2/a/blobs/blobs/uploads":         {routeUploads, "a/blobs", ""},
		"/v2/a/blobs/uploads/":              {routeUploads, "a", ""},
		"/v2/a/blobs/uploads/id":            {routeUpload, "a", "id"},
		"/v2/a/blobs/uploads/manifests/tag": {routeManifest, "a/blobs/uploads", "tag"},
		"/v2/a/b/referrers/sha256:1":        {routeReferrers, "a/b", "sha256:1"},
	} {
		if got, ok := parseRoute(path); !ok || got != want {
			t.Errorf("%s is %+v, want %+v", path, got, want)
		}
	}
	for _, path := range []string{"/v2/a", "/v2/tags/list", "/v2//manifests/1", "/v2/a/manifests/", "/v2/a/other/1"} {
		if got, ok := parseRoute(path); ok {
			t.Errorf("%s is %+v", path, got)
		}
	}
}

func TestAFileNameIsSplitAtEachDashBeforeAVersion(t *testing.T) {
	var got []string
	for _, r := range readings(location{repo: "charts"}, "K3s-2-1.0.0-rc.1") {
		got = append(got, r.at.repo+" "+r.version)
	}
	if want := "charts/k3s-2 1.0.0-rc.1, charts/k3s 2-1.0.0-rc.1"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

// FuzzRequest holds that no request is the server's fault, and that none writes outside
// the store or under an upstream's name.
func FuzzRequest(f *testing.F) {
	const empty = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	f.Add(byte(0), "/v2/a/tags/list", "n=1&last=x&ns=docker.io", "")
	f.Add(byte(0), "/original/X.io:1/../a-1.0.0.tgz.prov", "", "")
	f.Add(byte(2), "/v2/a/blobs/uploads/", "digest="+empty, "")
	f.Add(byte(2), "/v2/a/blobs/uploads/", "from=../b&mount="+empty, "")
	f.Add(byte(3), "/v2/a/manifests/1", "tag=b", `{"schemaVersion":2,"config":{"digest":"`+empty+`"}}`)
	f.Add(byte(5), "/v2/a/manifests/"+empty, "ns=..", "")

	dir := f.TempDir()
	s, err := store.Open(f.Context(), &config.Config{Data: filepath.Join(dir, "data")})
	if err != nil {
		f.Fatal(err)
	}
	defer s.Close()
	cfg, err := config.Load("")
	if err != nil {
		f.Fatal(err)
	}
	cfg.DefaultUpstream = "docker.io"
	handler := NewHandler(s, cfg, Options{})
	methods := []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

	f.Fuzz(func(t *testing.T, method byte, path, query, body string) {
		request, response := httptest.NewRequest(methods[int(method)%len(methods)], "/", strings.NewReader(body)), httptest.NewRecorder()
		request.URL = &url.URL{Path: path, RawQuery: query}
		if handler.ServeHTTP(response, request); response.Code >= http.StatusInternalServerError {
			t.Fatalf("status %d: %s", response.Code, response.Body)
		}
		outside, _ := os.ReadDir(dir)
		planted, _ := filepath.Glob(filepath.Join(dir, "data/docker/registry/v2/repositories/*.*"))
		if len(outside) != 1 || len(planted) > 0 {
			t.Fatalf("the request wrote %v %v", outside, planted)
		}
	})
}
