package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

type apiPage[T any] struct {
	Items              []T
	Total, Page, Pages int
}

type apiProblem struct{ Severity, Subject, Message, Remedy string }

type apiOverview struct {
	Errors   int
	Problems apiPage[apiProblem]
	Wanted   apiPage[struct{ Name string }]
	Sync     struct {
		Progress *struct {
			Done     int
			Fetching []struct {
				Subject     string
				Done, Total int64
			}
		}
	}
}

type apiImage struct {
	Tag, Digest, Origin string
	Size                int64
	Platforms           []struct{ Platform, State string }
	Attached            apiPage[struct{ Kind string }]
	NeededBy            apiPage[struct{ Config, Chart, Version string }]
	Tags                apiPage[struct{ Tag, Digest string }]
}

func askAPI[T any](t *testing.T, a *Atoll, path string, headers ...string) T {
	t.Helper()
	return Decode[T](t, a.Get("/api/v1/"+path, headers...))
}

func expectPrinted[T any](t *testing.T, got T, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestTheAPIPagesAndSearchesWhatIsStored(t *testing.T) {
	t.Parallel()
	a := New(t).Start()
	for _, name := range Args("team/api:1.9 team/api:1.10 team/api:latest team/web:1.9 tools/cli:2") {
		repo, tag, _ := strings.Cut(name, ":")
		pushArtifact(t, a, repo, tag, seeded(name))
	}
	for _, version := range Args("1.0.0 1.1.0+b 2.0.0-rc.1") {
		pushArtifact(t, a, "charts/web", strings.ReplaceAll(version, "+", "_"), upstream.ChartArtifact(upstream.Chart{Name: "web", Version: version}.Archive(), nil))
	}

	type images = apiPage[struct {
		Name string
		Tags struct{ Items []string }
	}]
	for query, want := range map[string]string{
		"limit=2":        "{[{team/api {[1.10 1.9 latest]}} {team/web {[1.9]}}] 3 1 2}",
		"limit=2&page=2": "{[{tools/cli {[2]}}] 3 2 2}",
		"q=TEAM+1.9":     "{[{team/api {[1.9]}} {team/web {[1.9]}}] 2 1 1}",
		"q=api:latest":   "{[{team/api {[latest]}}] 1 1 1}",
		"q=nothing":      "{[] 0 1 0}",

		"page=9223372036854775807":                          "{[] 3 9223372036854775807 1}",
		"q=" + seeded("tools/cli:2").Digest().String()[:20]: "{[{tools/cli {[2]}}] 1 1 1}",
	} {
		expectPrinted(t, askAPI[images](t, a, "images?"+query), want)
		a.Get("/ui/images?" + query)
	}
	expectPrinted(t, askAPI[apiPage[struct{ Name, Version string }]](t, a, "charts?q=web:1.0.0").Items, "[{charts/web 1.0.0}]")
	checkedChart(t, a, "charts/web")
	expectPrinted(t, askAPI[struct {
		Version, Verdict string
		Versions         apiPage[struct{ Version string }]
	}](t, a, "charts/charts/web?limit=2"), "{1.1.0+b ready {[{2.0.0-rc.1} {1.1.0+b}] 3 1 2}}")

	for path, status := range map[string]int{
		"images?page=0": 400, "images?page=x": 400, "images?since=x": 400, "charts?limit=501": 400, "charts?q=" + strings.Repeat("a", 2001): 400,
		"charts/": 404, "charts/team/api": 404, "charts/charts/web?version=9": 404, "images/No%20Name": 404, "images/team/api?tag=../x": 404,
		"images/team/api?digest=sha256:../x": 404, "nothing": 404,
	} {
		Contains(t, Decode[struct{ Error string }](t, a.Expect(status, "/api/v1/"+path).Body).Error, "; ")
		Contains(t, a.Expect(status, "/ui/"+path).Body, "<html", "Overview")
	}
	a.Expect(http.StatusBadRequest, "/api/v1/setup/nothing")
	Contains(t, a.Do(http.MethodPost, "/ui/charts", "").Header.Get("Allow"), "GET")
}

func TestTheAPISaysWhyAnImageIsHere(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	app := up.Push("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/s390x"))
	up.Push("app", "", upstream.Referrer(app, "application/spdx+json", "{}"))
	up.Push("app", app.ReferrersTag()+".sig", seeded("signature"))
	pinned, demanded := up.Push("app", "", seeded("pinned")), up.Push("app", "0.9", seeded("demanded"))
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0", Images: []string{"registry.example/app:1"}}.Archive())
	a := New(t, "images:", "- {repo: registry.example/app, versions: '>=1'}", "- registry.example/app@"+pinned.Digest().String(),
		"platforms: [linux/amd64]", "onDemand: [registry.example]", stableCharts("web"), standIns(up)).Synced()
	a.Get("/v2/registry.example/app/manifests/0.9")

	const path = "images/registry.example/app"
	image := askAPI[apiImage](t, a, path)
	expectPrinted(t, image.NeededBy.Items, "[{atoll.yaml:2  } { charts.example/stable/web 1.0.0}]")
	expectPrinted(t, image.Platforms, "[{linux/amd64 present} {linux/s390x skipped}]")
	expectPrinted(t, image.Tags.Items, fmt.Sprintf("[{1 %s} {0.9 %s} { %s}]", app.Digest(), demanded.Digest(), pinned.Digest()))
	if kinds := fmt.Sprint(image.Attached.Items); !slices.Contains([]string{"[{sbom} {signature}]", "[{signature} {sbom}]"}, kinds) {
		t.Errorf("it has %s attached", kinds)
	}
	own, other := app.Children[0], app.Children[1]
	expectPrinted(t, image.Size, fmt.Sprint(own.Config.Descriptor().Size+own.Layers[0].Descriptor().Size+other.Config.Descriptor().Size))

	image = askAPI[apiImage](t, a, path+"?digest="+pinned.Digest().String())
	expectPrinted(t, fmt.Sprint(image.NeededBy.Items, image.Platforms), "[{atoll.yaml:3  }] [{linux/amd64 present}]")
	image = askAPI[apiImage](t, a, path+"?tag=0.9")
	expectPrinted(t, fmt.Sprint(image.Origin, image.NeededBy.Items), "demanded[]")
}

func TestTheOverviewShowsProgressFailuresAndMisses(t *testing.T) {
	t.Parallel()
	up, gate := upstream.Start(t), upstream.NewGate()
	big := up.Push("big", "1", upstream.Image{Seed: "big", LayerSize: 1 << 20}.Build())
	up.Script("GET /v2/*/blobs/"+big.Layers[0].Digest().String(), 1, gate.HoldAfter(1<<19))
	pushSeeded(up, "small:1")
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0", Images: []string{"registry.example/absent:1"}}.Archive())
	a := New(t, `images: ["registry.example/big:1", "registry.example/small:1"]`, stableCharts("web"), standIns(up)).Start()
	Eventually(t, "the sync's progress", func() bool {
		running := askAPI[apiOverview](t, a, "overview").Sync.Progress
		return running != nil && running.Done == 1 && len(running.Fetching) == 1 && running.Fetching[0].Total > 1<<20
	})
	Contains(t, a.Get("/"), "image registry.example/big:1", "<progress")
	gate.Release()
	a.AwaitSync()

	a.Reload("offline: true")
	a.Expect(http.StatusNotFound, "/v2/docker.io/library/nginx/manifests/1")
	overview := askAPI[apiOverview](t, a, "overview?q=withheld")
	if problems := overview.Problems.Items; overview.Errors != 1 || overview.Sync.Progress != nil || len(problems) != 1 {
		t.Fatalf("got %+v", overview)
	}
	Contains(t, fmt.Sprint(overview.Problems.Items), "error chart web 1.0.0", "absent:1")
	expectPrinted(t, overview.Problems.Items[0].Remedy, "fix the chart's values or add it to skipImages")
	expectPrinted(t, overview.Wanted.Items, "[{docker.io/library/nginx:1}]")
	Contains(t, a.Get("/"), "1 problem needs attention", "add it to skipImages", "docker.io/library/nginx:1")
}
