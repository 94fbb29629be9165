package mirror_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
	"github.com/atoll/atoll/registry/graph"
)

func TestInstallsAreRememberedInMemoryAndNeverOnDisk(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.PushChart("charts", upstream.Chart{Name: "web", Version: "1.0.0", Files: map[string]string{
		"templates/inner.yaml": "{apiVersion: helm.cattle.io/v1, kind: HelmChart, metadata: {name: inner}, spec: {set: {a: hunter2-{{ randAlpha 20 }}}}}",
	}}.Archive())
	session := site.Upstreams().Session(mirror.Fetch)
	defer func() { must(t, session.Close(t.Context())) }()
	chart, err := session.Chart(t.Context(), webRef(t, registryRepo))
	must(t, err)
	root := &graph.Root{Edge: graph.Edge{Repo: webRepo}, Found: new(chart.Found())}
	_, err = graph.Walk(t.Context(), dependencies{session}, []*graph.Root{root}, session.Filter())
	must(t, err)
	installer := func(archives *mirror.Archives) string {
		found, err := archives.Saving().Render(t.Context(), root.To, mirror.Rendering{})
		if err != nil || len(found.Installs) == 0 {
			t.Fatalf("got %v, %v", found, err)
		}
		return string(found.Installs[0].JSON)
	}

	first := installer(site.Archives)
	if again := installer(site.Archives); again != first {
		t.Error("one process rendered the chart twice")
	}
	restarted := mirror.New(site.Store(), site.Config(), mirror.Options{})
	defer restarted.Close()
	if later := installer(restarted.Archives); later == first || !strings.Contains(later, "hunter2") {
		t.Errorf("the next process got %s after %s", later, first)
	}
	saved, err := filepath.Glob(filepath.Join(site.Store().Disk.CacheDir(), "images", "*"))
	if err != nil || len(saved) != 1 || strings.Contains(unzipped(t, saved[0]), "hunter2") {
		t.Errorf("want one saved render with no value; got %v, %v", saved, err)
	}
}

func unzipped(t *testing.T, path string) string {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	must(t, err)
	text, err := io.ReadAll(reader)
	must(t, err)
	return string(text)
}
