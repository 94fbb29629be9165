package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// builtDependencies has Helm pull a chart of charts.example/stable and build its
// dependencies anew, and returns the archives that it fetched.
func builtDependencies(t *testing.T, a *Atoll, helm *Client, name string) map[string]string {
	t.Helper()
	helm.Run("pull", "--untar", "--plain-http", "oci://"+a.Host+"/charts.example/stable/"+name)
	if err := os.RemoveAll(filepath.Join(helm.Dir, name, "charts")); err != nil {
		t.Fatal(err)
	}
	helm.Run("dependency", "build", "--plain-http", name)
	files, _ := filepath.Glob(filepath.Join(helm.Dir, name, "charts", "*"))
	archives := map[string]string{}
	for _, file := range files {
		archives[filepath.Base(file)] = string(helm.Read(filepath.Join(name, "charts", filepath.Base(file))))
	}
	return archives
}

func TestHelmBuildsDependenciesHoweverTheyAreNamed(t *testing.T) {
	t.Parallel()
	const libraries = "https://charts.example/libraries"
	up := upstream.Start(t)
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		up.AddChart("libraries", bareChart("db", version))
	}
	for _, name := range []string{"locked", "configured", "added"} {
		up.AddChart(name, bareChart(name, "1.0.0"))
	}
	for _, chart := range []upstream.Chart{
		{Name: "twice", Lock: true, Dependencies: []upstream.Dependency{
			{Name: "db", Version: "^1.0.0", Locked: "1.0.0", Repository: libraries, Alias: "old"},
			{Name: "db", Version: "^2.0.0", Locked: "2.0.0", Repository: libraries, Alias: "new"},
		}},
		{Name: "pinned", Lock: true, Dependencies: []upstream.Dependency{
			{Name: "locked", Version: "1.0.0", Repository: "@theirs", LockedRepository: "https://charts.example/locked"},
		}},
		{Name: "aliased", Dependencies: []upstream.Dependency{
			{Name: "configured", Version: "1.x", Repository: "@mine"}, {Name: "added", Version: "1.x", Repository: "alias:helms"},
		}},
		{Name: "ancient", APIVersion: "v1", Helm2Lock: true, Dependencies: []upstream.Dependency{
			{Name: "db", Version: "1.x", Locked: "1.1.0", Repository: libraries},
		}},
		{Name: "unknown", Dependencies: []upstream.Dependency{{Name: "db", Version: "1.x", Repository: "@nobodys"}}},
	} {
		chart.Version = "1.0.0"
		up.AddChart("stable", chart.Archive())
	}
	const stable = "https://charts.example/stable "
	a := New(t, standIns(up), `aliases: {mine: "https://charts.example/configured?token=mine"}`,
		chartEntries(stable+"twice", stable+"pinned", stable+"aliased", stable+"ancient", stable+"unknown"))
	a.Env = []string{"HELM_REPOSITORY_CONFIG=" + a.Write("repositories.yaml", []byte(`repositories: [{name: helms, url: "https://charts.example/added?token=helms"}]`))}
	unknown := problemParts{"chart unknown 1.0.0": {"@nobodys", "aliases"}}
	reportHas(t, *a.Start().AwaitSync(), unknown, nil)

	// The second sync finds the aliases stored, without their tokens.
	reportHas(t, syncAndReport(t, a, 1), unknown, nil)
	for dir, token := range map[string]string{"configured": "mine", "added": "helms"} {
		for _, r := range up.Matching("/" + dir + "/*") {
			if r.Query.Get("token") != token {
				t.Errorf("%s came without its repository's token", r)
			}
		}
	}
	up.Stop()

	EachHelm(t, func(t *testing.T, helm *Client) {
		for name, want := range map[string][][2]string{
			"twice":   {{"db", "1.0.0"}, {"db", "2.0.0"}},
			"pinned":  {{"locked", "1.0.0"}},
			"aliased": {{"configured", "1.0.0"}, {"added", "1.0.0"}},
			"ancient": {{"db", "1.1.0"}},
		} {
			built := builtDependencies(t, a, helm, name)
			for _, dependency := range want {
				if built[fmt.Sprintf("%s-%s.tgz", dependency[0], dependency[1])] != string(bareChart(dependency[0], dependency[1])) {
					t.Errorf("%s was built without the upstream's %v", name, dependency)
				}
			}
		}
	})
}

func TestAVendoredFallbackIsServedUntilTheUpstreamReturns(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	vendored := upstream.Chart{Name: "db", Version: "1.0.0", Files: map[string]string{"README.md": "the parent's word"}}
	addParent := func(version string) {
		up.AddChart("stable", upstream.Chart{Name: "shop", Version: version, Lock: true, Dependencies: []upstream.Dependency{
			{Name: "db", Version: "1.x", Repository: "https://charts.example/libraries", Vendored: &vendored, AsArchive: true},
		}}.Archive())
	}
	addParent("1.0.0")
	up.AddChart("libraries", bareChart("db", "2.0.0"))
	a := New(t, standIns(up), chartEntries("https://charts.example/stable shop")).Start()
	builds := func(want []byte) {
		t.Helper()
		EachHelm(t, func(t *testing.T, helm *Client) {
			if builtDependencies(t, a, helm, "shop")["db-1.0.0.tgz"] != string(want) {
				t.Error("Helm built the chart with the other copy of db")
			}
		})
	}
	listings := func() string {
		return a.Do("GET", "/charts.example/libraries/index.yaml", "").Body + a.Do("GET", "/v2/charts.example/libraries/db/tags/list", "").Body
	}
	fallback := problemParts{"chart db 1.0.0": {"vendored in charts.example/stable/shop:1.0.0 is its fallback"}}

	reportHas(t, *a.AwaitSync(), nil, fallback)
	Contains(t, a.Run("status"), "is its fallback")
	Lacks(t, listings(), "1.0.0")
	builds(vendored.Archive())
	a.Exit(0, Args("verify"), "dependency db 1.0.0 is the copy vendored in")

	// An outage of the dependency's repository withholds no parent.
	addParent("1.1.0")
	up.Script("/libraries/*", upstream.Always, upstream.Status(http.StatusServiceUnavailable, "Retry-After: 3600"))
	reportHas(t, syncAndReport(t, a, 0), nil, fallback)
	up.ClearScript()

	up.AddChart("libraries", bareChart("db", "1.0.0"))
	reportHas(t, syncAndReport(t, a, 0), nil, nil)
	Lacks(t, a.Run("status"), "is its fallback")
	Contains(t, listings(), "db-1.0.0.tgz", `"1.0.0"`)
	builds(bareChart("db", "1.0.0"))
}
