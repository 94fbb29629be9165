package pullthrough_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
)

// unsized answers with no Content-Length.
func unsized(content []byte) upstream.Fault {
	return upstream.Handle(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(content[:1])
		_ = http.NewResponseController(w).Flush()
		_, _ = w.Write(content[1:])
	})
}

func TestClientsShareOneDownloadOfAFileAndReadItAsItArrives(t *testing.T) {
	s := serve(t, openFolder, nil)
	content := noise(1 << 20)
	s.Up.SetFile("/open/Tool", content)
	gate := upstream.NewGate()
	defer gate.Release()
	s.Up.Script("GET /open/Tool", 1, gate.HoldAfter(200_000))

	first := s.begin(http.MethodGet, "/up.example/open/Tool", nil)
	start := make([]byte, 100_000)
	_, err := io.ReadFull(first.Body, start)
	must(t, err)
	s.expect("/up.example/open/Tool", http.StatusPartialContent, content[5:10], "Range: bytes=5-9")
	gate.Release()
	if rest := read(first); !bytes.Equal(append(start, rest.body...), content) {
		t.Errorf("%d more bytes came (%v)", len(rest.body), rest.broken)
	}
	s.expect("/up.example/open/Tool", http.StatusOK, content)
	if requests := s.Up.Requests(); len(requests) != 1 {
		t.Errorf("the upstream was asked %v", requests)
	}
	if pulls, err := s.Store().Pulls.Last(t.Context()); len(pulls["up.example/open/tool"]) != 1 {
		t.Errorf("the pulls are %v (%v)", pulls, err)
	}
}

func TestAFileOfUnknownSizeIsKeptAndOneThatBreaksIsNot(t *testing.T) {
	s := serve(t, openFolder, nil)
	content := noise(1 << 20)
	s.Up.Script("GET /open/chunked", 1, unsized(content))
	s.expect("/up.example/open/chunked", http.StatusOK, content)
	s.expect("/up.example/open/chunked", http.StatusOK, content)

	s.Up.SetFile("/open/broken", content)
	s.Up.Script("GET /open/broken", 1, upstream.Cut(300_000))
	s.Up.Script("GET /open/broken", upstream.Always, mirrortest.Outage())
	if a := s.get("/up.example/open/broken"); a.StatusCode == http.StatusOK && a.broken == nil {
		t.Errorf("%d bytes came as if complete", len(a.body))
	}
	s.ExpectTag("up.example/open/broken", s.name("/open/broken").Tag(), "")
}

func TestAPulledFileFollowsItsUpstreamAndOutlivesIt(t *testing.T) {
	s := serve(t, openFolder+"tagTTL: 0s", nil)
	const path = "/up.example/open/stable.txt"
	check := func() {
		s.get(path)
		s.cache.Wait()
	}
	s.Up.SetFile("/open/stable.txt", []byte("v1"))
	if a := s.expect(path, http.StatusOK, []byte("v1")); a.Header.Get("Etag") == "" {
		t.Error("a small file comes with no ETag")
	}
	check()
	if sent := s.Up.BytesServed("GET /open/stable.txt"); sent != 2 || s.Up.Count("GET /open/stable.txt") != 2 {
		t.Errorf("%d bytes were sent for %v", sent, s.Up.Requests())
	}
	s.Up.SetFile("/open/stable.txt", []byte("v2"))
	check()
	for _, fault := range []upstream.Fault{upstream.Status(http.StatusNotFound), mirrortest.Outage()} {
		s.Up.Script("*", 1, fault)
		s.expect(path, http.StatusOK, []byte("v2"))
		s.cache.Wait()
	}
}

func TestADamagedFileIsFetchedAgainAndAnAbsentOneIsRemembered(t *testing.T) {
	s := serve(t, openFolder, nil)
	s.sync("/open/tool", []byte("good"))
	s.spoil([]byte("good"), []byte("evil"))
	s.expect("/up.example/open/tool", http.StatusOK, []byte("good"))

	for range 2 {
		s.expectRefusal("/up.example/open/absent", http.StatusNotFound, "its upstream does not have it")
	}
	if n := s.Up.Count("GET /open/absent"); n != 1 {
		t.Errorf("the upstream was asked %d times", n)
	}
}

func TestNoSpellingOfAPathLeadsOutOfAPattern(t *testing.T) {
	s := serve(t, openFolder, nil)
	for path := range strings.FieldsSeq(`/closed/x /Open/x /_open/x /open./x /~/open/x /open2/x /open/../x /open/%2e%2e/x /open/..%2Fx
		/open/..;/x /open/..%5Cx /open/%252e%252e/x /open/..%20/x /open%2Fx /open//x /open/x?y /open/x%00`) {
		s.expectRefusal("/up.example"+path, http.StatusNotFound, "")
	}
	for _, host := range []string{"up.example.", "up.example:8443", "a@up.example", "up%2Eexample"} {
		s.expectRefusal("/"+host+"/open/x", http.StatusNotFound, "")
	}
	if requests := s.Up.Requests(); len(requests) > 0 {
		t.Errorf("the upstream was asked %v", requests)
	}
}

func TestAWildcardOpensNoFileOnAPrivateAddress(t *testing.T) {
	s := serve(t, `onDemand: [{files: "*"}]`, nil)
	private := upstream.Start(t)
	private.SetFile("/x", []byte("x"))
	s.expectRefusal("/"+private.Host()+"/x", http.StatusBadGateway, "private address")
	if n := private.Connections(); n > 0 {
		t.Errorf("it got %d connections", n)
	}
}

func TestThePinsOfTheConfigAndTheLockOutrankPullThrough(t *testing.T) {
	pinned := digest.FromString("pinned")
	locked := map[string]digest.Digest{}
	held := func(repo, _ string) (digest.Digest, bool) { return locked[repo], locked[repo] != "" }
	s := serve(t, openFolder+`tagTTL: 0s
files: ["https://up.example/open/listed?ref=1", {url: "https://up.example/open/summed", sha256: "`+pinned.String()+`"}]`, held)
	for _, name := range []string{"listed", "summed", "locked"} {
		s.Up.SetFile("/open/"+name, []byte("other"))
	}
	s.expectRefusal("/up.example/open/listed", http.StatusNotFound, "run atoll sync")
	s.expectRefusal("/up.example/open/summed", http.StatusBadGateway, "does not match")
	s.Up.SetFile("/open/summed", []byte("pinned"))
	s.expect("/up.example/open/summed", http.StatusOK, []byte("pinned"))
	s.Up.SetFile("/open/summed", []byte("other"))
	s.expect("/up.example/open/summed", http.StatusOK, []byte("pinned"))

	s.expect("/up.example/open/locked", http.StatusOK, []byte("other"))
	s.cache.Wait()
	locked["up.example/open/locked"] = pinned
	s.expectRefusal("/up.example/open/locked", http.StatusBadGateway, "run atoll sync")

	s.sync("/open/synced", []byte("first"))
	s.Up.SetFile("/open/synced", []byte("second"))
	s.expect("/up.example/open/synced", http.StatusOK, []byte("first"))
}

func TestAFileWithNoRoomIsStreamedAndNotStored(t *testing.T) {
	s := serve(t, openFolder+"diskReserve: 1000TB", nil)
	content := noise(1 << 20)
	s.Up.SetFile("/open/tool", content)
	s.expect("/up.example/open/tool", http.StatusOK, content)
	s.expect("/up.example/open/tool", http.StatusPartialContent, content[7:], "Range: bytes=7-")
	s.Up.Script("GET /open/tool", upstream.Always, unsized(content))
	s.expect("/up.example/open/tool", http.StatusOK, content)
	s.ExpectTag("up.example/open/tool", s.name("/open/tool").Tag(), "")
	if count, _ := s.Store().Unstored.Count(); count != 3 {
		t.Errorf("%d were counted", count)
	}
}

func TestALoginIsUsedForAFileOnlyUnderAPatternForFiles(t *testing.T) {
	for pattern, want := range map[string]string{
		"up.example":                "add {files: HOST/FOLDER}",
		"up.example/open":           "add {files: HOST/FOLDER}",
		"{files: up.example/other}": "under onDemand",
		"{files: up.example/open}":  "content",
		`{files: "*.example"}`:      "content",
	} {
		t.Run(pattern, func(t *testing.T) {
			s := serve(t, "onDemand: ["+pattern+"]\nfiles: [\"https://ann:secret@up.example/other\"]", nil)
			s.Up.RequireBasic("ann", "secret")
			s.Up.SetFile("/open/x", []byte("content"))
			if want == "content" {
				s.expect("/up.example/open/x", http.StatusOK, []byte(want))
			} else {
				s.expectRefusal("/up.example/open/x", http.StatusNotFound, want)
			}
		})
	}
}

func TestAPatternForImagesOnManyHostsOpensNoFile(t *testing.T) {
	s := serve(t, `onDemand: ["*", "*.example"]`, nil)
	s.Up.SetFile("/x", []byte("x"))
	s.expectRefusal("/up.example/x", http.StatusNotFound, "under onDemand")
	if n := s.Up.Connections(); n > 0 {
		t.Errorf("it got %d connections", n)
	}
}
