package sync

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

// gcModel is a real store, and what must be in it. Retention takes all that it may, at
// once, so the store must come to hold exactly what was pushed and what is selected.
type gcModel struct {
	t         *testing.T
	random    *rand.Rand
	dir       string
	up        *upstream.Server
	store     *store.Store
	scheduler *Scheduler
	mirror    *mirror.Mirror

	// Pushed and mirrored images share their blobs, and indexes their children.
	images   []upstream.Artifact
	pushed   map[digest.Digest]upstream.Artifact
	selected map[string]upstream.Artifact // by tag
}

func TestGCInterleavedWithPushDeleteAndSyncKeepsExactlyTheModel(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m := newGCModel(t, seed)
			for step := range 30 {
				action := []func(){m.push, m.push, m.delete, m.sync}[m.random.IntN(4)]
				var both sync.WaitGroup
				if collector := m.mirror; m.random.IntN(3) > 0 {
					both.Go(func() { m.collect(collector) })
				}
				action()
				both.Wait()
				if m.expectWhole(); step%5 == 4 {
					m.expectNothingElse()
				}
			}
		})
	}
}

func newGCModel(t *testing.T, seed uint64) *gcModel {
	m := &gcModel{t: t, random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir(), up: upstream.Start(t), pushed: map[digest.Digest]upstream.Artifact{}}
	for i := range 4 {
		m.images = append(m.images, upstream.Image{Seed: fmt.Sprint(i / 2), Layers: 1 + i%2}.Build())
	}
	m.images = append(m.images, upstream.Index(m.images[0], m.images[2]), upstream.Index(m.images[2], m.images[3]))
	for i, image := range m.images {
		m.up.Push("app", fmt.Sprint(i), image)
	}
	var err error
	if m.store, err = store.Open(t.Context(), &config.Config{Data: filepath.Join(m.dir, "atoll-data")}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.store.Close() })
	if m.scheduler, err = LoadScheduler(t.Context(), m.store, SchedulerOptions{}); err != nil {
		t.Fatal(err)
	}
	m.sync()
	return m
}

// sync selects other images, and stores them.
func (m *gcModel) sync() {
	m.selected = map[string]upstream.Artifact{}
	text := fmt.Sprintf("gc: {grace: 0s, maxSize: 1B}\nupstreams: {up.example: {url: %q}}\nimages:\n", m.up.URL())
	for range m.random.IntN(3) {
		i := m.random.IntN(len(m.images))
		m.selected[fmt.Sprint(i)], text = m.images[i], text+fmt.Sprintf("  - up.example/app:%d\n", i)
	}
	file := filepath.Join(m.dir, "atoll.yaml")
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		m.t.Fatal(err)
	}
	cfg, err := config.Load(file)
	if err != nil {
		m.t.Fatal(err)
	}
	m.mirror = mirror.New(m.store, cfg, mirror.Options{})
	defer m.mirror.Close()
	if report, err := m.scheduler.Sync(m.t.Context(), m.mirror, Options{}); err != nil || len(report.Failures) > 0 {
		m.t.Fatalf("the sync gives %+v, %v", report, err)
	}
}

func (m *gcModel) request(method, path string, body []byte) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	registry.NewHandler(m.store, m.mirror.Config(), registry.Options{}).ServeHTTP(response, httptest.NewRequest(method, "/v2/"+path, bytes.NewReader(body)))
	return response
}

// push sends what the store says it lacks. With no grace period it may be refused, but never half taken.
func (m *gcModel) push() {
	image := m.images[m.random.IntN(4)]
	for _, blob := range image.Blobs() {
		if m.request(http.MethodHead, "pushed/blobs/"+blob.Digest().String(), nil).Code != http.StatusOK &&
			m.request(http.MethodPost, "pushed/blobs/uploads/?from=up.example/app&mount="+blob.Digest().String(), nil).Code != http.StatusCreated {
			m.request(http.MethodPost, "pushed/blobs/uploads/?digest="+blob.Digest().String(), blob.Bytes())
		}
	}
	response := m.request(http.MethodPut, "pushed/manifests/latest", image.Bytes())
	if response.Code == http.StatusCreated {
		m.pushed[image.Digest()] = image
	} else if !strings.Contains(response.Body.String(), "MANIFEST_BLOB_UNKNOWN") {
		m.t.Fatalf("the push gives %s", response.Body)
	}
}

func (m *gcModel) delete() {
	d := m.images[m.random.IntN(4)].Digest()
	_, known := m.pushed[d]
	delete(m.pushed, d)
	if response := m.request(http.MethodDelete, "pushed/manifests/"+d.String(), nil); known != (response.Code == http.StatusAccepted) {
		m.t.Fatalf("the delete gives %d", response.Code)
	}
}

func (m *gcModel) collect(collector *mirror.Mirror) {
	if _, err := m.scheduler.Collect(m.t.Context(), collector, false); err != nil {
		m.t.Error(err)
	}
}

// expectWhole returns the digests of all that the model holds.
func (m *gcModel) expectWhole() map[string]bool {
	held := map[string]bool{}
	var expect func(repo, reference string, a upstream.Artifact)
	expect = func(repo, reference string, a upstream.Artifact) {
		parts := map[string][]byte{"/manifests/" + reference: a.Bytes()}
		for _, blob := range a.Blobs() {
			parts["/blobs/"+blob.Digest().String()] = blob.Bytes()
		}
		for path, want := range parts {
			held[digest.FromBytes(want).Encoded()] = true
			if response := m.request(http.MethodGet, repo+path, nil); !bytes.Equal(response.Body.Bytes(), want) {
				m.t.Fatalf("%s%s gives %d %.100s", repo, path, response.Code, response.Body)
			}
		}
		for _, child := range a.Children {
			expect(repo, child.Digest().String(), child)
		}
	}
	for d, image := range m.pushed {
		expect("pushed", d.String(), image)
	}
	for tag, image := range m.selected {
		expect("up.example/app", tag, image)
	}
	return held
}

func (m *gcModel) expectNothingElse() {
	m.collect(m.mirror)
	stored, _ := filepath.Glob(filepath.Join(m.dir, "atoll-data/docker/registry/v2/blobs/sha256/*/*"))
	for i, path := range stored {
		stored[i] = filepath.Base(path)
	}
	if want := slices.Sorted(maps.Keys(m.expectWhole())); !slices.Equal(stored, want) {
		m.t.Fatalf("the store has the blobs %.8q, want %.8q", stored, want)
	}
	if checked, err := maintain.Check(m.t.Context(), m.store, nil); err != nil || len(checked.Damage) > 0 {
		m.t.Fatalf("the check gives %+v, %v", checked, err)
	}
}
