package mirror_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
)

const crdsURL = "https://up.example/crds.yaml"

func expectDownload(t *testing.T, site *mirrortest.Site, mode mirror.Mode, want string) {
	t.Helper()
	got, err := sessionOf(t, site, mode).Download(t.Context(), crdsURL, "")
	if err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOnlyASyncChangesWhatIsKeptOfAFile(t *testing.T) {
	site := mirrortest.New(t, "")
	if _, err := site.Download(t.Context(), crdsURL, ""); !errors.Is(err, mirror.ErrNotFetched) {
		t.Errorf("got %v, want ErrNotFetched", err)
	}
	for _, content := range []string{"", "synced"} {
		site.Up.SetFile("crds.yaml", []byte(content))
		expectDownload(t, site, mirror.Fetch, content)
	}
	site.Up.SetFile("crds.yaml", []byte("previewed"))
	expectDownload(t, site, mirror.Preview, "previewed")

	site.Up.Stop()
	if kept, err := site.Download(t.Context(), crdsURL, ""); err != nil || string(kept) != "synced" {
		t.Errorf("got %q, %v", kept, err)
	}
}

func TestAnUnchangedFileIsNotSentAgain(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.SetFile("crds.yaml", []byte("one"))
	expectDownload(t, site, mirror.Fetch, "one")
	site.Up.ResetTraffic()
	expectDownload(t, site, mirror.Fetch, "one")
	if sent := site.Up.BytesServed("*"); sent != 0 {
		t.Errorf("%d bytes were sent", sent)
	}
}

func TestAnOutageGivesTheEarlierFileAndATemporaryError(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.SetFile("crds.yaml", []byte("one"))
	expectDownload(t, site, mirror.Fetch, "one")
	site.Up.Script("*", upstream.Always, mirrortest.Outage())
	if got, err := sessionOf(t, site, mirror.Fetch).Download(t.Context(), crdsURL, ""); string(got) != "one" || !mirror.Temporary(err) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestADownloadIsRefusedByItsSizeOrItsScheme(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.Script("*", 1, upstream.Status(http.StatusOK, "Content-Length: 40000000"))
	for url, want := range map[string]string{
		crdsURL + "?token=secret": crdsURL + ": it is larger than the limit of 32 MiB",
		"s3://bucket/crds.yaml":   "begins with https://",
	} {
		_, err := sessionOf(t, site, mirror.Fetch).Download(t.Context(), url, "")
		expectError(t, err, want)
	}
}
