package sync

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
)

// keepSite keeps one version of everything.
type keepSite struct{ *fileSite }

func newKeepSite(t *testing.T) keepSite {
	s := keepSite{newFileSite(t, "")}
	s.configure("")
	return s
}

func (s keepSite) configure(settings string) {
	const common = "gc: {grace: 0s, keep: [{match: '**', versions: 1, untagged: 1ns}]}\naddresses: ['http://atoll.example']\nupstreams: {up.example: {url: %q}}\n"
	cfg, err := config.Load(s.write("atoll.yaml", fmt.Sprintf(common, s.up.URL())+settings))
	s.must(err)
	s.Mirror = mirror.New(s.store, cfg, mirror.Options{})
	s.t.Cleanup(s.Close)
}

func (s keepSite) put(repo, tag string, a upstream.Artifact, origin store.Origin) {
	for _, blob := range a.Blobs() {
		s.must(s.store.PutBlob(s.t.Context(), blob.Descriptor(), bytes.NewReader(blob.Bytes())))
	}
	m, err := store.ParseManifest(a.Bytes(), "")
	s.must(err)
	_, err = s.store.Commit(s.t.Context(), store.Publication{Repo: repo, Manifest: m, Tags: []store.Tag{{Name: tag}}, Origin: origin})
	s.must(err)
}

// putVersions stores an image under each of the tags 1 and 2.
func (s keepSite) putVersions(repo string, origin store.Origin) {
	for _, tag := range []string{"1", "2"} {
		s.put(repo, tag, upstream.Image{Seed: tag}.Build(), origin)
	}
}

// expectKept collects, and checks its warning and the tags that are left, given as "repo:1,2".
func (s keepSite) expectKept(warning string, want ...string) {
	s.t.Helper()
	scheduler, err := LoadScheduler(s.t.Context(), s.store, SchedulerOptions{})
	s.must(err)
	result, err := scheduler.Collect(s.t.Context(), s.Mirror, false)
	s.must(err)
	s.expectResult(result, warning, want...)
}

func (s keepSite) expectResult(result *maintain.Collected, warning string, want ...string) {
	s.t.Helper()
	if got := strings.Join(result.Warnings, "\n"); !strings.Contains(got, warning) || warning == "" && got != "" {
		s.t.Errorf("the warnings are %q, want %q", got, warning)
	}
	for _, name := range want {
		repo, _, _ := strings.Cut(name, ":")
		contents, err := s.store.Contents(s.t.Context(), repo)
		s.must(err)
		if got := repo + ":" + strings.Join(slices.Sorted(maps.Keys(contents.Tags)), ","); got != name {
			s.t.Errorf("the store has %s, want %s", got, name)
		}
	}
}

func chartWith(template string) upstream.Chart {
	return upstream.Chart{Name: "web", Version: "1.0.0", Files: map[string]string{"templates/main.yaml": template}}
}

func TestAChartThatNeedsValuesKeepsOnlyWhatItCouldName(t *testing.T) {
	const pod, all = "atoll.example/team/app:1", "gc.keep took no image"
	library := chartWith("")
	library.Files["Chart.yaml"] = "{apiVersion: v2, name: web, version: 1.0.0, type: library}"
	lacking := chartWith(podRunning(pod))
	lacking.Dependencies = []upstream.Dependency{{Name: "db", Version: "1.0.0", Repository: "https://up.example/charts"}}
	for name, c := range map[string]struct {
		chart               upstream.Chart
		warning, app, other string
	}{
		"required":   {chartWith(podRunning(pod) + `      args: [{{ required "set it" .Values.password }}]`), "", "1,2", "2"},
		"fail":       {chartWith(`{{ if not .Values.host }}{{ fail "set it" }}{{ end }}` + "\n" + podRunning(pod)), "", "1,2", "2"},
		"tag":        {chartWith(podRunning(`atoll.example/team/app:{{ required "set it" .Values.tag }}`)), "required value of team/web:1.0.0", "1,2", "2"},
		"repository": {chartWith(podRunning(`{{ required "set it" .Values.image }}`)), all, "1,2", "1,2"},
		"library":    {library, "", "2", "2"},
		"dependency": {lacking, "", "1,2", "2"},
		"broken":     {chartWith("{{ nonsense }"), all, "1,2", "1,2"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newKeepSite(t)
			s.putVersions("team/app", store.Pushed)
			s.putVersions("other", store.Pushed)
			s.put("team/web", "1.0.0", upstream.ChartArtifact(c.chart.Archive(), nil), store.Pushed)
			s.expectKept(c.warning, "team/app:"+c.app, "other:"+c.other)
		})
	}
}

func TestKeepSparesWhatIsNeededByAChartThatIsPushedMeanwhile(t *testing.T) {
	s := newKeepSite(t)
	s.putVersions("team/app", store.Pushed)
	s.putVersions("other", store.Pushed)
	collectWhilePushing := func(chart upstream.Chart) *maintain.Collected {
		needs, err := needsOf(t.Context(), s.Mirror, nil)
		s.must(err)
		needs.CheckSignatures = func(context.Context, *graph.Graph) error { // the whole store has been read
			s.put("team/web", "1.0.0", upstream.ChartArtifact(chart.Archive(), nil), store.Pushed)
			return nil
		}
		result, err := maintain.Collect(t.Context(), s.store, maintain.Policy{Before: time.Now(), Keep: s.Config().KeepRuleFor, Needs: needs})
		s.must(err)
		return result
	}
	s.expectResult(collectWhilePushing(chartWith(podRunning("atoll.example/team/app:1"))), "", "team/app:1,2", "other:2")
	s.putVersions("other", store.Pushed)
	s.expectResult(collectWhilePushing(chartWith("{{ nonsense }")), "gc.keep took no image", "other:1,2")
}

func TestKeepSparesWhatAPushedChartInstalls(t *testing.T) {
	s := newKeepSite(t)
	s.putVersions("team/app", store.Pushed)
	for _, version := range []string{"1.0.0", "2.0.0", "3.0.0"} {
		chart := chartWith(podRunning("atoll.example/team/app:{{ .Values.tag | default 2 }}"))
		chart.Version = version
		s.put("team/web", version, upstream.ChartArtifact(chart.Archive(), nil), store.Pushed)
	}
	installer := chartWith(`{apiVersion: helm.cattle.io/v1, kind: HelmChart, metadata: {name: a},
  spec: {chart: "oci://atoll.example/team/web", version: 1.0.0, valuesContent: "tag: 1"}}`)
	installer.Name = "all"
	s.put("team/all", "1.0.0", upstream.ChartArtifact(installer.Archive(), nil), store.Pushed)
	s.expectKept("", "team/web:1.0.0,3.0.0", "team/app:1,2")
}

func TestKeepSparesTheImagesOfACarvelBundle(t *testing.T) {
	s := newKeepSite(t)
	for _, repo := range []string{"listed", "by-ingress", "other"} {
		s.putVersions(repo, store.Pushed)
	}
	old := upstream.Image{Seed: "1"}.Build()
	s.put("bundle", "1", upstream.CarvelBundle(old.In("atoll.example/other")), store.Pushed)
	s.put("bundle", "2", upstream.CarvelBundle(old.In("atoll.example/listed"), old.In("ingress.example/by-ingress")), store.Pushed)
	s.expectKept("", "bundle:2", "listed:1,2", "by-ingress:1,2", "other:2")
}

func TestKeepSparesWhatAYAMLFileNamesWhetherOrNotItIsConfigured(t *testing.T) {
	s := newKeepSite(t)
	s.up.SetFile("install.yaml", []byte(podRunning("up.example/app:1")))
	s.configure("files: [" + installURL + "]")
	s.sync()
	s.put("up.example/app", "3", upstream.Image{Seed: "3"}.Build(), store.Imported)
	for _, settings := range []string{"files: [" + installURL + "]", ""} {
		s.put("up.example/app", "2", upstream.Image{Seed: "2"}.Build(), store.Imported)
		s.configure(settings)
		s.expectKept("", "up.example/app:1,3")
	}
}

func TestKeepTakesNothingImportedWhileAnImportIsUnfinished(t *testing.T) {
	s := newKeepSite(t)
	s.putVersions("imported", store.Imported)
	s.putVersions("pushed", store.Pushed)
	s.must(selection.Unfinished{"site.tar": {Reading: true}}.Save(t.Context(), s.store))
	s.expectKept("an import is unfinished", "imported:1,2", "pushed:2")
	s.must(selection.Unfinished{}.Save(t.Context(), s.store))
	s.expectKept("", "imported:2")
}

func TestKeepTakesNothingWhileASourceCannotBeRead(t *testing.T) {
	s := newKeepSite(t)
	s.putVersions("team/app", store.Pushed)
	s.putVersions("other", store.Pushed)
	file := s.write("site/pod.yaml", podRunning("atoll.example/team/app:1"))
	s.configure("sources: [{path: site/pod.yaml}]")
	s.must(os.Remove(file))
	s.expectKept("sources cannot be read", "team/app:1,2", "other:1,2")
	s.write("site/pod.yaml", podRunning("atoll.example/team/app:1"))
	s.expectKept("", "team/app:1,2", "other:2")
}
