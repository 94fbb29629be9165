package chartfile

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/downloader"
	"helm.sh/helm/v3/pkg/getter"
)

// helmWorld is a user of Helm who has added two repositories with the same
// charts, as "up" and "mirror".
type helmWorld struct{ up, mirror, home string }

func newHelmWorld(t *testing.T) helmWorld {
	t.Helper()
	served := map[string][]byte{}
	index := "apiVersion: v1\nentries:\n  db:\n"
	for _, version := range []string{"2.0.0", "1.1.0"} {
		served["db-"+version+".tgz"] = files{"Chart.yaml": chartText("db", version)}.archive()
		index += fmt.Sprintf("  - {apiVersion: v2, name: db, version: %s, urls: [db-%[1]s.tgz]}\n", version)
	}
	served["index.yaml"] = []byte(index)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(served[filepath.Base(r.URL.Path)])
	}))
	t.Cleanup(server.Close)
	w := helmWorld{up: server.URL + "/up", mirror: server.URL + "/mirror"}
	w.home = files{
		"repositories.yaml": fmt.Sprintf("repositories: [{name: up, url: %q}, {name: mirror, url: %q}]", w.up, w.mirror),
	}.folder(t)
	return w
}

func (w helmWorld) manager(dir string) *downloader.Manager {
	return &downloader.Manager{
		Out: io.Discard, ChartPath: dir,
		Getters:          getter.Providers{{Schemes: []string{"http"}, New: getter.NewHTTPGetter}},
		RepositoryConfig: filepath.Join(w.home, "repositories.yaml"), RepositoryCache: w.home,
	}
}

// locked returns a chart with the lock that Helm writes for it. UP in its
// files stands for the repository.
func (w helmWorld) locked(t *testing.T, chart files) files {
	t.Helper()
	chart = maps.Clone(chart)
	for name, text := range chart {
		chart[name] = strings.ReplaceAll(text, "UP", w.up)
	}
	dir := chart.folder(t)
	check(w.manager(dir).Update())
	for _, name := range []string{chartLock, requirementsLock} {
		if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			chart[name] = string(data)
		}
	}
	return chart
}

func (w helmWorld) toMirror(_, repository string) string {
	if repository == w.up || repository == "alias:up" {
		return w.mirror
	}
	return repository
}

func (w helmWorld) buildRewritten(t *testing.T, chart files) error {
	t.Helper()
	return w.manager(filesOf(rewritten(t, chart.archive(), w.toMirror)).folder(t)).Build()
}

const v1Chart = "name: app\nversion: 1.0.0\n"

func TestHelmAcceptsTheDigestOfARewrittenLock(t *testing.T) {
	world := newHelmWorld(t)
	app := func(dependencies ...string) files {
		return files{"Chart.yaml": chartText("app", "1.0.0", dependencies...)}
	}
	tests := map[string]files{
		"apiVersion v2":   app(dep("db", "1.x", "UP")),
		"apiVersion v1":   {"Chart.yaml": v1Chart, "requirements.yaml": dependencyList(dep("db", "1.x", "UP"))},
		"v2 with v1 list": {"Chart.yaml": plainChart, "requirements.yaml": dependencyList(dep("db", "1.x", "UP"))},
		"number":          app("- {name: db, version: 1.10, repository: UP}\n"),
		"two versions":    app(dep("db", ">=2 <3", "UP"), dep("db", "1.x", "UP", "alias: old")),
		"every field": app(dep("db", "*", "UP", `condition: "a\tb\0"`, `tags: ["x\ny", 1.0]`, "enabled: yes",
			"import-values: [data, {parent: a, child: b, n: 1e21}]")),
		"named repository":            app(dep("db", "1.x", "alias:up")),
		"named repository left alone": app(dep("db", "1.x", "@up"), dep("db", "2.x", "UP", "alias: new")),
		"local subchart": {
			"Chart.yaml":            chartText("app", "1.0.0", dep("own", "^1.0.0", ""), dep("db", "1.x", "UP")),
			"charts/own/Chart.yaml": chartText("own", "1.2.0"),
		},
	}
	for name, chart := range tests {
		t.Run(name, func(t *testing.T) {
			if err := world.buildRewritten(t, world.locked(t, chart)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestHelmAcceptsARewrittenHelm2Lock(t *testing.T) {
	world := newHelmWorld(t)
	for name, locked := range map[string]string{"that fits": "1.1.0", "that Helm takes although it does not fit": "2.0.0"} {
		t.Run(name, func(t *testing.T) {
			chart := files{"Chart.yaml": v1Chart, "requirements.yaml": dependencyList(dep("db", "1.x", world.up))}
			digest := helm2Digest(must(Read(chart.archive())).Metadata.Dependencies)
			chart[requirementsLock] = dependencyList(dep("db", locked, world.up)) + "digest: " + digest
			check(world.manager(chart.folder(t)).Build())
			if err := world.buildRewritten(t, chart); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAStaleLockKeepsItsDigestSoThatHelmSaysSo(t *testing.T) {
	world := newHelmWorld(t)
	one, two := dep("db", "1.x", world.up), dep("db", "2.x", world.up, "alias: new")
	tests := map[string]struct{ locked, declared []string }{
		"version raised":     {[]string{one}, []string{dep("db", "2.x", world.up)}},
		"dependency added":   {[]string{one}, []string{one, two}},
		"dependency removed": {[]string{one, two}, []string{one}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			chart := world.locked(t, files{"Chart.yaml": chartText("app", "1.0.0", test.locked...)})
			chart["Chart.yaml"] = chartText("app", "1.0.0", test.declared...)

			got := filesOf(rewritten(t, chart.archive(), world.toMirror))
			wantEqual(t, strings.ReplaceAll(chart[chartLock], world.up, world.mirror), got[chartLock])
			wantError(t, world.buildRewritten(t, chart), "out of sync")
			wantEqual(t, []string{chartLock}, must(PlanDir(chart.folder(t), world.toMirror)).StaleLocks)
		})
	}
}
