package web

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sys/unix"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

const benchTags, benchVersions = 10_000, 1_000

// lay writes an artifact in distribution's layout, since durable writes would take minutes.
func lay(b *testing.B, data, repo, tag string, artifact upstream.Artifact) {
	write := func(name, content string) {
		name = filepath.Join(data, "docker/registry/v2", name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)); err != nil {
			b.Fatal(err)
		}
	}
	link := func(folder string, d digest.Digest, content []byte) {
		write(path.Join("blobs/sha256", d.Encoded()[:2], d.Encoded(), "data"), string(content))
		write(path.Join("repositories", repo, folder, "sha256", d.Encoded(), "link"), d.String())
	}
	for _, blob := range artifact.Blobs() {
		link("_layers", blob.Digest(), blob.Bytes())
	}
	link("_manifests/revisions", artifact.Digest(), artifact.Bytes())
	write(path.Join("repositories", repo, "_manifests/tags", tag, "current/link"), artifact.Digest().String())
}

// filled has benchTags images and benchVersions charts that each need one, in so many repositories of each kind.
func filled(b *testing.B, repositories int) *store.Store {
	data := b.TempDir()
	s, err := store.Open(b.Context(), &config.Config{Data: data})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { s.Close() })
	for i := range benchTags {
		name, version := fmt.Sprint("app", i%repositories), fmt.Sprintf("1.%d.0", i)
		image, reference := upstream.Image{Seed: version, LayerSize: 16}.Build(), "registry.example/"+name+":"+version
		if lay(b, data, "registry.example/"+name, version, image); i >= benchVersions {
			continue
		}
		chart := upstream.ChartArtifact(upstream.Chart{Name: name, Version: version, Images: []string{reference}}.Archive(), nil)
		lay(b, data, "charts.example/"+name, version, chart)
		manifest, err := store.ParseManifest(chart.Bytes(), "")
		if err != nil {
			b.Fatal(err)
		}
		needs := store.Needs{Images: []store.NeededImage{{Image: reference, Kind: "pod", Digest: image.Digest()}}}
		_, err = s.Commit(b.Context(), store.Publication{Repo: "charts.example/" + name, Manifest: manifest, Chart: &store.ChartRecord{Needs: needs}})
		if err != nil {
			b.Fatal(err)
		}
	}
	return s
}

// measure also reports processor time, which other work on the machine changes less.
func measure(b *testing.B, work func()) {
	used := func() time.Duration {
		var usage unix.Rusage
		_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // its arguments are valid
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start := used()
	for b.Loop() {
		work()
	}
	b.ReportMetric((used()-start).Seconds()*1000/float64(b.N), "cpu-ms/op")
}

// BenchmarkPages gives the processor time of each page. Put TMPDIR on tmpfs, and run it with
//
//	go test ./cmd/atoll/internal/web -run '^$' -bench Pages -benchtime 2x
//
// A cold page is the first after an offline start, a verify, an import or an export, and on S3 after a sync, and waits
// until the tags are read. The overview, a chart and an image start a check in the background, which the request does not
// wait for in a store of this size. Their warm figures are taken once that has ended.
func BenchmarkPages(b *testing.B) {
	for _, repositories := range []int{1, 500} {
		s := filled(b, repositories)
		cfg, _ := config.Load("")
		log := slog.New(slog.DiscardHandler)
		service, err := control.LoadService(b.Context(), s, log)
		if err != nil {
			b.Fatal(err)
		}
		pages := New(service, mirror.New(s, cfg, mirror.Options{}), func() []byte { return nil }, log)
		for _, page := range [][2]string{
			{"overview", "/?since=2000-01-01T00:00:00Z"}, {"charts", "/ui/charts"}, {"images", "/ui/images"}, {"search", "/ui/search?q=app0:1.500"},
			{"digest", "/ui/search?q=" + upstream.Image{Seed: "1.500.0", LayerSize: 16}.Build().Digest().String()},
			{"chart", "/ui/charts/charts.example/app0"}, {"image", "/ui/images/registry.example/app0?tag=1.500.0"},
		} {
			get := func(b *testing.B) (checking bool) {
				answer := httptest.NewRecorder()
				pages.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, page[1], nil))
				if answer.Code != http.StatusOK {
					b.Fatal(answer.Body)
				}
				return strings.Contains(answer.Body.String(), "Checking")
			}
			b.Run(fmt.Sprintf("repositories=%d/%s/cold", repositories, page[0]), func(b *testing.B) {
				measure(b, func() {
					s.Reread()
					get(b)
				})
			})
			b.Run(fmt.Sprintf("repositories=%d/%s/warm", repositories, page[0]), func(b *testing.B) {
				for get(b) {
					time.Sleep(100 * time.Millisecond)
				}
				measure(b, func() { get(b) })
			})
		}
	}
}
