package sync

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// fileSite is a store whose upstreams are up.example and, with a login, private.example.
type fileSite struct {
	*mirror.Mirror
	t     *testing.T
	dir   string
	up    *upstream.Server
	store *store.Store
}

func newFileSite(t *testing.T, settings string) *fileSite {
	t.Parallel()
	s := &fileSite{t: t, dir: t.TempDir(), up: upstream.Start(t)}
	var err error
	s.store, err = store.Open(t.Context(), &config.Config{Data: filepath.Join(s.dir, "atoll-data")})
	s.must(err)
	t.Cleanup(func() { s.store.Close() })
	s.up.Push("app", "1", upstream.Image{Seed: "1"}.Build())
	s.configure(settings)
	return s
}

func (s *fileSite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *fileSite) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *fileSite) configure(settings string) {
	const common = "gc: {grace: 0s, maxSize: 1B}\naddresses: ['http://atoll.example']\n" +
		"upstreams: {up.example: {url: %q}, private.example: {url: %[1]q, credentials: {username: u, password: p}}}\n"
	cfg, err := config.Load(s.write("atoll.yaml", fmt.Sprintf(common, s.up.URL())+settings))
	s.must(err)
	s.Mirror = mirror.New(s.store, cfg, mirror.Options{})
	s.t.Cleanup(s.Close)
}

func (s *fileSite) sync() *Report {
	result, err := Run(s.t.Context(), s.Mirror, Options{})
	s.must(err)
	return result
}

func (s *fileSite) verify() *Report {
	result, err := Verify(s.t.Context(), s.Mirror, Target{})
	s.must(err)
	return result
}

// expect checks that each line of a report has one of want, in order.
func (s *fileSite) expect(r *Report, want ...string) {
	s.t.Helper()
	var got []string
	for _, file := range r.Files {
		got = append(got, "file "+file.URL)
	}
	for _, chart := range r.Charts {
		got = append(got, chart.Subject())
	}
	for _, image := range r.Images {
		got = append(got, fmt.Sprint("image ", image.Image, " ", image.NeededBy))
	}
	for i, problems := range [][]report.Problem{r.Failures, r.Warnings, r.Excused} {
		for _, p := range problems {
			got = append(got, []string{"failure", "warning", "excused"}[i]+" "+p.String())
		}
	}
	matches := func(line, pattern string) bool {
		return !slices.ContainsFunc(strings.Split(pattern, "…"), func(part string) bool { return !strings.Contains(line, part) })
	}
	if !slices.EqualFunc(got, want, matches) {
		s.t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// expectServed checks the content of all files, by their paths.
func (s *fileSite) expectServed(want ...string) {
	s.t.Helper()
	files, err := s.store.Catalog.Files(s.t.Context())
	s.must(err)
	if !slices.EqualFunc(files, want, func(f *store.StoredFile, content string) bool { return f.Digest == digest.FromString(content) }) {
		s.t.Errorf("the store serves %v, want %q", files, want)
	}
}

func podRunning(image string) string {
	return "---\napiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n    - name: c\n      image: " + image + "\n"
}

const installURL = "https://up.example/install.yaml"

func TestANewManifestIsWithheldUntilItsImagesAreStored(t *testing.T) {
	s := newFileSite(t, "files: ["+installURL+"]")
	first, second := podRunning("up.example/app:1"), podRunning("up.example/app:2")
	s.up.SetFile("install.yaml", []byte(first))
	complete := []string{"file " + installURL, "image up.example/app:1 [" + installURL + ":8]"}
	s.expect(s.sync(), complete...)
	s.expect(s.verify(), complete...)

	s.up.SetFile("install.yaml", []byte(second))
	s.expect(s.sync(), "failure file "+installURL+": withheld: image up.example/app:2", "failure image up.example/app:2")
	s.expect(s.verify(), complete[1], "failure file "+installURL+": the last sync could not store it")
	s.expectServed(first)

	s.configure("files: [{url: " + installURL + ", skipImages: '*/app:2'}]")
	s.expect(s.sync(), "file "+installURL, "excused "+installURL+":8")
	s.expect(s.verify(), "file "+installURL, "excused "+installURL+":8")
	s.expectServed(second)
}

func TestYAMLThatCannotBeSearchedFailsNothing(t *testing.T) {
	s := newFileSite(t, "files: ["+installURL+"]")
	for text, want := range map[string][]string{
		"replicas: 1\nimage: up.example/absent:1": nil,
		"{{ if .broken":               nil,
		"\x00\x01":                    nil,
		podRunning("${REGISTRY}/app"): {"warning " + installURL + ":8…not an image reference"},
		podRunning("up.example/app:1") + "---\n{{ if .more }}\na: [\n":                                                                                                 {"image up.example/app:1", "warning …not searched for images in full"},
		podRunning("up.example/app:1") + "#" + strings.Repeat(" ", config.MaxFileSize):                                                                                 {"warning …limit of 16 MiB"},
		"apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: a}\nspec: {chart: {spec: {chart: a, sourceRef: {kind: HelmRepository, name: b}}}}": {"warning …HelmRepository"},
	} {
		s.up.SetFile("install.yaml", []byte(text))
		want = append([]string{"file " + installURL}, want...)
		s.expect(s.sync(), want...)
		s.expect(s.verify(), want...)
	}
}

func TestAFileThatInstallsAChartBringsIt(t *testing.T) {
	s := newFileSite(t, "files: ["+installURL+"]")
	s.up.SetFile("install.yaml", []byte("apiVersion: helm.cattle.io/v1\nkind: HelmChart\nmetadata: {name: a}\nspec: {repo: 'https://up.example/charts', chart: app}"))
	s.expect(s.sync(), "failure chart app", "failure file "+installURL+": withheld: chart app")
	s.up.AddChart("charts", upstream.Chart{Name: "app", Version: "1.0.0", Images: []string{"up.example/app:1"}}.Archive())
	s.expect(s.sync(), "file "+installURL, "chart app 1.0.0", "image up.example/app:1")
	s.expect(s.verify(), "file "+installURL, "chart app 1.0.0", "image up.example/app:1")
}

func TestAFileStaysServedWhenItsUpstreamFailsOrDropsIt(t *testing.T) {
	s := newFileSite(t, "files: [https://up.example/tool]")
	s.expect(s.sync(), "failure file https://up.example/tool: not found")
	s.expect(s.verify(), "failure file https://up.example/tool")
	s.up.SetFile("tool", []byte("one"))
	s.sync()
	s.up.Script("*", 1, upstream.Status(http.StatusNotFound))
	s.expect(s.sync(), "file https://up.example/tool", "warning file …no longer has it")
	s.up.Script("*", upstream.Always, upstream.Status(http.StatusForbidden))
	s.expect(s.sync(), "file https://up.example/tool", "failure file …could not be checked")
	s.expect(s.verify(), "file https://up.example/tool")

	s.configure("files: [{url: https://up.example/tool, sha256: " + digest.FromString("two").Encoded() + "}]")
	s.expect(s.verify(), "failure file …"+digest.FromString("two").String()+"…"+digest.FromString("one").String())
}

func TestASourcesRemoteResourceIsServedUnlessItMayHoldASecret(t *testing.T) {
	s := newFileSite(t, "sources: [site]")
	pod := podRunning("up.example/app:1")
	secret := pod + "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
	s.up.SetFile("a/install.yaml", []byte(pod))
	s.up.SetFile("a/secret.yaml", []byte(secret))
	s.up.SetFile("a/env", []byte("KEY=value"))
	for _, private := range []string{
		"resources: ['https://up.example/a/install.yaml?token=t']",
		"resources: ['https://u:p@up.example/a/install.yaml']",
		"resources: [https://private.example/a/secret.yaml]",
	} {
		s.write("site/kustomization.yaml", private)
		s.expect(s.sync(), "image up.example/app:1", "warning …does not serve")
		s.expect(s.verify(), "image up.example/app:1", "warning …does not serve")
	}
	s.write("site/kustomization.yaml", "secretGenerator: [{name: s, envs: [https://up.example/a/env]}]")
	s.expect(s.sync(), "warning …does not serve")
	s.expectServed()

	for url, served := range map[string]string{
		"https://up.example/a/install.yaml":              "https://up.example/a/install.yaml",
		"http://atoll.example/up.example/a/install.yaml": "https://up.example/a/install.yaml",
		"https://private.example/a/install.yaml":         "https://private.example/a/install.yaml",
	} {
		s.write("site/kustomization.yaml", "resources: ["+url+"]")
		s.expect(s.sync(), "file "+served, "image up.example/app:1")
		s.expect(s.verify(), "file "+served, "image up.example/app:1")
	}
}

func TestAFileIsCollectedAndRemovedByItsURLOnceNothingSelectsIt(t *testing.T) {
	s := newFileSite(t, "files: [https://up.example/A, https://up.example/a]")
	for _, content := range []string{"old", "new"} {
		s.up.SetFile("a", []byte(content))
		s.up.SetFile("A", []byte("other "+content))
		s.sync()
	}
	remove := RemoveOptions{Names: []string{"https://up.example/a?token=t"}}
	if _, err := Remove(t.Context(), s.Mirror, remove); !strings.Contains(fmt.Sprint(err), "https://up.example/a stays, since") {
		t.Errorf("got %v", err)
	}
	s.configure("files: [https://up.example/A]")
	removed, err := Remove(t.Context(), s.Mirror, remove)
	if err != nil || !slices.Equal(removed.Names, []string{"https://up.example/a", "https://up.example/a (replaced)"}) {
		t.Errorf("got %+v, %v", removed, err)
	}
	scheduler, err := LoadScheduler(t.Context(), s.store, SchedulerOptions{})
	s.must(err)
	collected, err := scheduler.Collect(t.Context(), s.Mirror, false)
	if err != nil || len(collected.Evicted) != 1 || collected.Evicted[0].Names[0] != "https://up.example/A (replaced)" {
		t.Errorf("got %+v, %v", collected, err)
	}
	s.expectServed("other new")
	s.expect(s.verify(), "file https://up.example/A")
}

func TestARepairFetchesEachPartOfAFileAgainByItsURL(t *testing.T) {
	s := newFileSite(t, "files: ['https://up.example/tool?token=t']")
	s.up.SetFile("tool", []byte("content"))
	s.sync()
	parts, err := filepath.Glob(filepath.Join(s.dir, "atoll-data/docker/registry/v2/blobs/sha256/*/*/data"))
	if err != nil || len(parts) != 3 {
		t.Fatalf("got %v, %v", parts, err)
	}
	for _, part := range parts {
		s.must(os.WriteFile(part, []byte("rot"), 0o600))
		s.expect(s.verify(), "failure file https://up.example/tool")
		checked, err := s.Repair(t.Context(), nil)
		if err != nil || len(checked.Damage) > 0 || len(checked.Repaired) != 1 || checked.Repaired[0].Affects[0] != "https://up.example/tool" {
			t.Errorf("got %+v, %v", checked, err)
		}
		s.expect(s.verify(), "file https://up.example/tool")
	}
	if n := len(slices.DeleteFunc(s.up.Requests(), func(r upstream.Request) bool { return r.Query.Has("token") })); n > 0 {
		t.Errorf("%d requests lack the query", n)
	}
}

func TestALockAloneBringsItsFiles(t *testing.T) {
	s := newFileSite(t, "files: ["+installURL+"]")
	s.up.SetFile("install.yaml", []byte(podRunning("up.example/app:1")))
	lock, _, err := Pin(t.Context(), s.Mirror, nil)
	s.must(err)
	s.expectServed()
	s.write("atoll.lock", string(lock))
	s.configure("lock: atoll.lock\nfiles: [https://up.example/more]")
	s.expect(s.sync(), "image up.example/app:1", "failure …lacks this file")
	s.configure("lock: atoll.lock")
	s.expect(s.sync(), "file "+installURL, "image up.example/app:1")
	s.expect(s.verify(), "file "+installURL, "image up.example/app:1")
}

func TestAFileOfAnotherQueryDoesNotPassForTheOneThatIsListed(t *testing.T) {
	s := newFileSite(t, "files: ['https://up.example/tool?v=1']")
	s.up.SetFile("tool", []byte("content"))
	s.sync()
	for _, url := range []string{"https://up.example/tool?v=2", "https://up.example/tool"} {
		s.configure("files: ['" + url + "']")
		s.expect(s.verify(), "failure file https://up.example/tool: …another query")
		s.sync()
		s.expect(s.verify(), "file https://up.example/tool")
	}
}
