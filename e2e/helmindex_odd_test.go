package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// oddChart is a chart that Helm installs, but whose entry is easily written wrong.
type oddChart struct {
	name, version string
	base          string // the last segment of its repository
	fields        string // more of its Chart.yaml, in flow style
}

func oddCharts() []oddChart {
	importing := func(item string) string {
		return `dependencies: [{name: db, version: 1.0.0, tags: ["<<", "y"], import-values: [` + item + `]}]`
	}
	return []oddChart{
		{"merge", "1.0.0", "merge", `annotations: {"<<": v, "~": "<<"}, ` + importing(`{"<<": [1e300]}`)},
		{"null", "1.10", "null", `annotations: {? ` + strings.Repeat("k", 1025) + `: " a\n\n"}`},
		{"my chart", "1.0.0", "my-chart", `description: "its name has a space"`},
		{"y", "1.0.0", "y", `annotations: {"\x80": "\0\x7f\x85\x9c\u2028\ufeff\ufffe"}`},
		{"k3s-2", "1.0.0", "k3s-2", importing(strings.Repeat("[", 100) + strings.Repeat("]", 100))},
		{"k3s", "2-1.0.0", "k3s", `description: "its file has the name of k3s-2's"`},
	}
}

func (c oddChart) chartYAML() string {
	return fmt.Sprintf("{apiVersion: v2, name: %q, version: %q, %s}\n", c.name, c.version, c.fields)
}

func (c oddChart) archive() []byte {
	return upstream.Chart{Name: c.name, Version: c.version, Files: map[string]string{
		"Chart.yaml":           c.chartYAML(),
		"charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}\n",
	}}.Archive()
}

// serveOddCharts writes the index itself, since Helm's writer cannot.
func serveOddCharts(up *upstream.Server, dir string) {
	index := "apiVersion: v1\nentries:\n  \"<merge>\": []\n"
	for i, c := range oddCharts() {
		up.SetFile(fmt.Sprintf("%s/%d.tgz", dir, i), c.archive())
		index += fmt.Sprintf("  %q:\n  - {urls: [%d.tgz], %s", c.name, i, strings.TrimPrefix(c.chartYAML(), "{"))
	}
	up.SetFile(dir+"/index.yaml", []byte(index))
}

func TestHelmFindsAndPullsOddChartsHoweverTheyCame(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	serveOddCharts(up, "synced")
	serveOddCharts(up, "pulled")
	config := "onDemand: [charts.example/pulled]\ncharts:\n"
	for _, c := range oddCharts() {
		if c.name == c.base { // the config takes no name with a space
			config += fmt.Sprintf("- {repo: https://charts.example/synced, name: %q, versions: '>=0.0.0-0', images: none}\n", c.name)
		}
	}
	a := New(t, config, standIns(up)).Synced()
	for _, c := range oddCharts() {
		pushArtifact(t, a, "pushed/"+c.base, c.version, upstream.ChartArtifact(c.archive(), nil))
	}

	folders := map[string]string{"root": "", "pushed": "/pushed", "pulled": "/charts.example/pulled"} // the root lists those synced
	EachHelm(t, func(t *testing.T, helm *Client) {
		want := map[string]string{}
		for repo, folder := range folders {
			helm.Run("repo", "add", repo, a.URL(folder))
			pull := []string{"pull", "--devel", "--destination", repo}
			for _, c := range oddCharts() {
				want[repo+"/"+c.name] = c.version
				pull = append(pull, repo+"/"+c.name)
			}
			helm.Write(repo+"/.keep", nil)
			helm.Run(pull...)
			expectOddArchives(t, filepath.Join(helm.Dir, repo))
		}
		got := map[string]string{}
		for _, found := range Decode[[]struct{ Name, Version string }](t, helm.Run("search", "repo", "--devel", "-o", "json")) {
			got[found.Name] = found.Version
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the search differs (-want +got):\n%s", diff)
		}
	})
}

func expectOddArchives(t *testing.T, dir string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(dir, "*.tgz"))
	pulled := map[string]bool{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		pulled[string(content)] = true
	}
	for _, c := range oddCharts() {
		if !pulled[string(c.archive())] {
			t.Errorf("%s %s is not among %v", c.name, c.version, files)
		}
	}
}

func TestAChartThatCannotBeRewrittenBreaksNoIndex(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("", upstream.Chart{Name: "db", Version: "1.0.0"}.Archive())
	up.AddChart("", upstream.Chart{Name: "tangled", Version: "1.0.0", Files: map[string]string{"Chart.yaml": `
apiVersion: v2
name: tangled
version: 1.0.0
annotations: &shared {repository: "https://charts.example"}
dependencies: [{name: db, version: 1.0.0, <<: *shared}]
`}}.Archive())
	const charts = `charts: [{repo: "https://charts.example", name: tangled, images: none}]`
	a := New(t, charts, standIns(up), "rewrite: none").Synced()
	a.Reload(charts, standIns(up))
	a.Exit(1, Args("sync"), "chart tangled 1.0.0: rewriting it")
	Contains(t, a.Run("status"), "chart tangled 1.0.0: rewriting it")
	for _, folder := range []string{"", "/charts.example"} {
		if entries := indexEntries(t, a, folder); len(entries) != 1 || entries["db"] == nil {
			t.Errorf("%s/index.yaml lists %v", folder, entries)
		}
	}
	Contains(t, a.Do(http.MethodGet, "/charts.example/tangled-1.0.0.tgz", "").Body, "cannot be changed")

	// No sync speaks for it once the config drops it.
	a.Stop()
	a.Configure()
	a.Exit(1, Args("verify tangled"), "cannot be rewritten")
	a.Start().AwaitSync()
	Contains(t, a.Run("status"), "chart charts.example/tangled 1.0.0: it is in no index")
}
