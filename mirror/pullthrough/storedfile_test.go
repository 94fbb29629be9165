package pullthrough_test

import (
	"mime"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/e2e/upstream"
)

func TestAStoredFileIsServedAsItsUpstreamSpellsItWithRangesAndValidators(t *testing.T) {
	s := serve(t, "", nil)
	content := noise(2 << 20)
	s.sync("/Tools/v1.2%2Bk3s/My%20Tool", content)
	const path = "/up.example/Tools/v1.2+k3s/My%20Tool"
	whole := s.expect(path, http.StatusOK, content)
	etag := `"` + digest.FromBytes(content).String() + `"`

	s.expect("/UP.example:443/Tools/v1.2%2bk3s/My%20Tool", http.StatusOK, content)
	s.expect(path, http.StatusPartialContent, content[10:20], "Range: bytes=10-19")
	s.expect(path, http.StatusPartialContent, content[100:], "Range: bytes=100-", "If-Range: "+etag)
	s.expect(path, http.StatusPartialContent, content[len(content)-1:], "Range: bytes=-1")
	s.expect(path, http.StatusOK, content, "Range: bytes=100-", `If-Range: "other"`)
	s.expect(path, http.StatusOK, content, "Range: bytes=0-1,5-6")
	s.expect(path, http.StatusNotModified, nil, "If-None-Match: "+etag)
	s.expect(path, http.StatusNotModified, nil, "If-Modified-Since: "+whole.Header.Get("Last-Modified"))
	if head := read(s.begin(http.MethodHead, path, nil)); head.ContentLength != int64(len(content)) || head.Header.Get("Etag") != etag {
		t.Errorf("HEAD gives %v", head.Header)
	}

	s.expectRefusal("/up.example/tools/v1.2+k3s/my%20tool", http.StatusNotFound, "list its URL under files")
	s.expectRefusal(path+"?ref=v2", http.StatusNotFound, "fetched with this query")
	s.sync("/empty", nil)
	s.expect("/up.example/empty", http.StatusOK, nil)
}

func TestABrowserOnlySavesAFile(t *testing.T) {
	s := serve(t, "", nil)
	page := []byte("<html><script>alert(1)</script></html>")
	for _, path := range []string{"/page.html", "/a.svg", "/a%22b%0D%0AX:%20%C3%A9.js"} {
		s.sync(path, page)
		header := s.expect("/up.example"+path, http.StatusOK, page).Header
		kind, params, err := mime.ParseMediaType(header.Get("Content-Disposition"))
		saved := err == nil && kind == "attachment" && "/"+params["filename"] == s.name(path).Path()
		inert := header.Get("Content-Type") == "application/octet-stream" && header.Get("X-Content-Type-Options") == "nosniff"
		if !saved || !inert || !strings.HasPrefix(header.Get("Content-Security-Policy"), "sandbox;") {
			t.Errorf("%s comes with %v", path, header)
		}
	}
}

func TestADamagedFileNeverArrivesComplete(t *testing.T) {
	flip := func(content []byte) []byte { return slices.Concat([]byte{^content[0]}, content[1:]) }
	cut := func(content []byte) []byte { return content[:len(content)/2] }
	for name, c := range map[string]struct {
		size   int
		damage func([]byte) []byte
		header string
	}{
		"small":             {100, flip, "Range: bytes=50-60"},
		"large":             {2 << 20, flip, "Accept: */*"},
		"cut short":         {2 << 20, cut, "Accept: */*"},
		"the rest of a get": {2 << 20, flip, "Range: bytes=1000-"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, "", nil)
			content := noise(c.size)
			s.sync("/tool", content)
			s.expect("/up.example/tool", http.StatusOK, content)
			s.spoil(content, c.damage(content))
			if a := s.get("/up.example/tool", c.header); a.StatusCode != http.StatusInternalServerError && a.broken == nil {
				t.Errorf("%d bytes came with %d", len(a.body), a.StatusCode)
			}
			if damage, err := s.Store().Damage.Open(t.Context()); len(damage) != 1 {
				t.Errorf("on record is %v (%v)", damage, err)
			}
			s.expectRefusal("/up.example/tool", http.StatusInternalServerError, "atoll check --repair")
		})
	}
}

func TestAFileIsNoImageAndNoClientTakesItsTag(t *testing.T) {
	s := serve(t, openFolder, nil)
	s.sync("/open/tool", []byte("tool"))
	s.expect("/v2/_catalog", http.StatusOK, []byte(`{"repositories":[]}`))
	s.expectRefusal("/v2/up.example/open/tool/tags/list", http.StatusNotFound, "no repository")
	s.expectRefusal("/up.example/open/index.yaml", http.StatusNotFound, "no charts")

	other := s.name("/open/other")
	s.Up.Push("open/other", other.Tag(), imageOf("planted"))
	s.expectRefusal("/v2/"+other.Stored()+"/manifests/"+other.Tag(), http.StatusNotFound, "no manifest")

	manifest := s.get("/v2/up.example/open/tool/manifests/" + s.name("/open/tool").Tag()).body
	if a := read(s.begin(http.MethodPut, "/v2/host/tool/manifests/"+other.Tag(), manifest)); a.StatusCode != http.StatusForbidden {
		t.Errorf("a push gives %d: %s", a.StatusCode, a.body)
	}
}

func TestFilesAndChartsShareAFolder(t *testing.T) {
	s := serve(t, openFolder, nil)
	web := upstream.Chart{Name: "web", Version: "1.0.0", Dependencies: []upstream.Dependency{{Name: "db", Version: "1.0.0", Repository: "https://up.example/open"}}}.Archive()
	s.Up.AddChart("open", web)
	for _, path := range []string{"/open/cni-plugins-v1.4.0.tgz", "/open/cni-plugins-v1.4.0.tgz.prov", "/open/Dl/tool-1.0.0.tgz", "/open/site/index.yaml"} {
		content := []byte("kind: " + path)
		s.Up.SetFile(path, content)
		s.expect("/up.example"+path, http.StatusOK, content)
	}
	if a := s.get("/up.example/open/web-1.0.0.tgz"); a.Header.Get("Content-Type") != "application/gzip" || slices.Equal(a.body, web) {
		t.Errorf("the chart comes unchanged, or with %v", a.Header)
	}
	if index := string(s.get("/up.example/open/index.yaml").body); !strings.Contains(index, "web-1.0.0.tgz") || strings.Contains(index, "cni") {
		t.Errorf("the index is %s", index)
	}

	s.sync("/open/web-1.0.0.tgz", web)
	s.expect("/up.example/open/web-1.0.0.tgz", http.StatusOK, web)
	s.Up.Stop()
	s.expect("/up.example/open/cni-plugins-v1.4.0.tgz", http.StatusOK, []byte("kind: /open/cni-plugins-v1.4.0.tgz"))
	s.expect("/up.example/open/site/index.yaml", http.StatusOK, []byte("kind: /open/site/index.yaml"))
}

func TestAChartThatIsRefusedIsNotServedAsAFile(t *testing.T) {
	s := serve(t, openFolder+`charts: [{repo: "https://up.example/open", name: mine, versions: 1.0.0}]`, nil)
	s.Up.AddChart("open", upstream.Chart{Name: "mine", Version: "2.0.0"}.Archive())
	s.Up.AddChart("open", upstream.Chart{Name: "bad", Version: "1.0.0"}.Archive())
	s.Up.SetFile("/open/bad-1.0.0.tgz", []byte("no archive"))
	s.expectRefusal("/up.example/open/mine-2.0.0.tgz", http.StatusNotFound, "a chart repository's")
	s.expectRefusal("/up.example/open/bad-1.0.0.tgz", http.StatusBadGateway, "")
	if n := s.Up.Count("*mine-2.0.0.tgz"); n > 0 {
		t.Errorf("a configured chart was fetched %d times", n)
	}
}
