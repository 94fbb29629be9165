package mirror_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
	"github.com/atoll/atoll/registry/store"
)

func fileRequest(t *testing.T, path string) mirror.FileRequest {
	t.Helper()
	name, err := naming.ParseFile("https://up.example/" + path)
	mirrortest.Must(t, err)
	return mirror.FileRequest{Name: name}
}

func syncFile(t *testing.T, site *mirrortest.Site, req mirror.FileRequest) (*mirror.File, error) {
	t.Helper()
	session := sessionOf(t, site, mirror.Fetch)
	file, err := session.FetchFile(t.Context(), req)
	if err == nil {
		err = session.CommitFile(t.Context(), file)
	}
	return file, err
}

func expectStoredFile(t *testing.T, site *mirrortest.Site, req mirror.FileRequest, want string) {
	t.Helper()
	file, err := site.StoredFile(t.Context(), req.Name)
	mirrortest.Must(t, err)
	got, err := site.ReadFile(t.Context(), file)
	if err != nil || string(got) != want {
		t.Errorf("%s has %.40q (%v), want %.40q", req.Name, got, err, want)
	}
}

func TestAFileIsDownloadedOnlyWhenItOrItsQueryHasChanged(t *testing.T) {
	site := mirrortest.New(t, "")
	for _, step := range []struct {
		path, content string
		sent, isNew   bool
	}{{"tool", "one", true, true}, {"tool", "one", false, false}, {"tool", "two", true, true}, {"tool?v=2", "two", true, false}, {"tool?v=2", "", false, true}} {
		site.Up.SetFile("tool", []byte(step.content))
		site.Up.ResetTraffic()
		req := fileRequest(t, step.path)
		file, err := syncFile(t, site, req)
		if sent := site.Up.BytesServed("*") > 0; err != nil || sent != step.sent || file.New != step.isNew {
			t.Errorf("%+v gives %+v (%v), sent: %t", step, file, err, sent)
		}
		expectStoredFile(t, site, req, step.content)
	}
}

func TestAPinnedFileIsCheckedOnceAndNeverReplacedByOtherBytes(t *testing.T) {
	site := mirrortest.New(t, "")
	req := fileRequest(t, "tool")
	req.Pin = digest.FromString("one")
	site.Up.SetFile("tool", []byte("one"))
	_, err := syncFile(t, site, req)
	mirrortest.Must(t, err)

	site.Up.SetFile("tool", []byte("two"))
	site.Up.ResetTraffic()
	if _, err := syncFile(t, site, req); err != nil || len(site.Up.Requests()) > 0 {
		t.Errorf("got %v, after %v", err, site.Up.Requests())
	}
	req.Pin = digest.FromString("three")
	for _, mode := range []mirror.Mode{mirror.Fetch, mirror.Pin} {
		file, err := sessionOf(t, site, mode).FetchFile(t.Context(), req)
		if file != nil || problem.KindOf(err) != problem.Mismatch || !strings.Contains(err.Error(), req.Pin.String()+", got "+digest.FromString("two").String()) {
			t.Errorf("got %v, %v", file, err)
		}
	}
	expectStoredFile(t, site, req, "one")
}

func TestAFileKeepsItsExactBytesHoweverItIsSent(t *testing.T) {
	text := strings.Repeat("not a tar\n", 10_000)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, err := io.WriteString(zipper, text)
	mirrortest.Must(t, err, zipper.Close())
	unsized := upstream.Handle(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) })
	for path, c := range map[string]struct {
		fault upstream.Fault
		want  string
	}{
		"labelled.gz": {upstream.Respond(http.StatusOK, packed.String(), "Content-Encoding: gzip"), packed.String()},
		"encoded.txt": {upstream.Respond(http.StatusOK, packed.String(), "Content-Encoding: gzip"), text},
		"unsized":     {unsized, text},
		"resumed":     {upstream.Cut(1000), text},
	} {
		site := mirrortest.New(t, "")
		site.Up.SetFile(path, []byte(text))
		site.Up.Script("*", 1, c.fault)
		_, err := syncFile(t, site, fileRequest(t, path))
		mirrortest.Must(t, err)
		expectStoredFile(t, site, fileRequest(t, path), c.want)
	}
}

func TestAFileThatIsCutOffIsNotStored(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.SetFile("tool", make([]byte, 10_000))
	site.Up.Script("*", 1, upstream.Cut(1000))
	site.Up.Script("*", upstream.Always, upstream.Status(http.StatusNotFound))
	req := fileRequest(t, "tool")
	_, err := syncFile(t, site, req)
	if _, stored := site.StoredFile(t.Context(), req.Name); err == nil || !errors.Is(stored, store.ErrNotFound) {
		t.Errorf("got %v, and from the store %v", err, stored)
	}
}

func TestALoginPageDoesNotReplaceAFile(t *testing.T) {
	for path, content := range map[string]string{"install.yaml": "kind: List", "kubeadm": "\x7fELF\x00"} {
		site := mirrortest.New(t, "")
		req := fileRequest(t, path)
		site.Up.SetFile(path, []byte(content))
		_, err := syncFile(t, site, req)
		mirrortest.Must(t, err)
		site.Up.SetFile(path, []byte("<!DOCTYPE html><title>Sign in</title>"))
		if earlier, err := syncFile(t, site, req); earlier == nil || err == nil || !strings.Contains(err.Error(), "an HTML page") {
			t.Errorf("%s gives %v, %v", path, earlier, err)
		}
		expectStoredFile(t, site, req, content)
	}
}

func TestAPreviewStoresNoFileAndStillReadsYAML(t *testing.T) {
	const manifest = "# a licence\n---\napiVersion: v1\nkind: List\n"
	site := mirrortest.New(t, "")
	site.Up.SetFile("latest", []byte(manifest))
	req := fileRequest(t, "latest")
	session := sessionOf(t, site, mirror.Preview)
	file, err := session.FetchFile(t.Context(), req)
	mirrortest.Must(t, err)
	mirrortest.Must(t, session.CommitFile(t.Context(), file))
	isYAML, err := session.IsYAML(t.Context(), file)
	content, readErr := session.ReadFile(t.Context(), file)
	mirrortest.Must(t, err, readErr)
	if _, err := site.Store().Blobs.Size(t.Context(), store.AnyRepo, digest.FromString(manifest)); !isYAML || string(content) != manifest || err == nil {
		t.Errorf("got %q, YAML: %t, and from the store %v", content, isYAML, err)
	}
}
