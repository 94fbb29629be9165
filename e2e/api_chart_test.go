package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

type apiDependency struct {
	Name, Version, State string
	Dependencies         []apiDependency
}

type apiChart struct {
	Verdict, Readme string
	ReadmeCut       bool
	Problems        []apiProblem
	Dependencies    []apiDependency
	Images          []struct{ Image, State string }
	Rewritten       []struct{ From, To string }
	Commands        []struct{ Line string }
}

func checkedChart(t *testing.T, a *Atoll, name string, headers ...string) apiChart {
	t.Helper()
	return Decode[apiChart](t, verified(t, a, "charts/"+name, headers...))
}

// expectVerdict also checks that atoll verify has the same verdict, failures and warnings.
func expectVerdict(t *testing.T, a *Atoll, name, want string) apiChart {
	t.Helper()
	chart := checkedChart(t, a, name)
	var shown, verified []string
	for _, p := range chart.Problems {
		shown = append(shown, p.Severity+" "+strings.TrimSuffix(p.Message+"; "+p.Remedy, "; "))
	}
	result := a.Try("verify", a.URL("/"+name), "--json")
	report := Decode[Report](t, result.Stdout)
	for _, p := range report.Failures {
		verified = append(verified, "error "+p.Message)
	}
	for _, p := range report.Warnings {
		verified = append(verified, "warning "+p.Message)
	}
	if chart.Verdict != want || (result.Code == 0) != (want == "ready") || !slices.Equal(shown, verified) {
		t.Errorf("%s is %s, want %s, with %q; verify exits with %d and says %q", name, chart.Verdict, want, shown, result.Code, verified)
	}
	return chart
}

func TestAChartsVerdictAgreesWithVerify(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	op := operatorChart("op")
	op.Dependencies = []upstream.Dependency{{Name: "db", Version: "1.x", Repository: "oci://registry.example/library"}}
	up.PushChart("library", upstream.Chart{Name: "db", Version: "1.0.0"}.Archive())
	up.AddChart("stable", op.Archive())
	up.AddChart("stable", upstream.Chart{Name: "lean", Version: "1.0.0", Images: []string{"registry.example/debug:1"}}.Archive())
	pushSeeded(up, "op/manager:1", "op/worker:1")
	config := "charts: [{repo: https://charts.example/stable, name: op}, {repo: https://charts.example/stable, name: lean, skipImages: ['*/debug']}]"
	a := New(t, config, strings.ReplaceAll(standIns(up), "{url:", "{allowPush: true, url:")).Synced()
	const synced = "charts.example/stable/op"
	expectVerdict(t, a, synced, "ready")
	expectPrinted(t, expectVerdict(t, a, "charts.example/stable/lean", "ready").Images, "[{registry.example/debug:1 skipped}]")

	// An import has only the record to go by.
	inside := New(t, "offline: true", "upstreams: {registry.example: {allowPush: true}}").Start()
	a.Run("export", "bundle.tar")
	inside.Run("import", inside.Write("bundle.tar", a.Read("bundle.tar")))
	expectVerdict(t, inside, synced, "ready")
	for _, at := range []*Atoll{a, inside} {
		at.Do(http.MethodDelete, "/v2/registry.example/op/worker/manifests/1", "")
		Contains(t, fmt.Sprint(expectVerdict(t, at, synced, "incomplete").Images), "manager:1 present", "worker:1 missing")
	}

	// A pushed chart has no record, and its name is the end of a configured one's.
	own := upstream.Chart{Name: "op", Version: "1.0.0", Images: []string{a.Host + "/team/app:1"},
		Dependencies: []upstream.Dependency{{Name: "lib", Version: "2.x", Repository: "oci://" + a.Host + "/stable"}}}
	push := func(chart upstream.Chart) {
		pushArtifact(t, a, "stable/"+chart.Name, chart.Version, upstream.ChartArtifact(chart.Archive(), nil))
	}
	push(own)
	expectPrinted(t, expectVerdict(t, a, "stable/op", "incomplete").Dependencies, "[{lib 2.x missing []}]")
	push(upstream.Chart{Name: "lib", Version: "2.1.0"})
	expectVerdict(t, a, "stable/op", "incomplete")
	pushArtifact(t, a, "team/app", "1", seeded("app"))
	expectVerdict(t, a, "stable/op", "ready")

	pushArtifact(t, a, "registry.example/other/manager", "1", seeded("app"))
	push(operatorChart("other")) // no upstream has said that its worker is absent
	Contains(t, fmt.Sprint(expectVerdict(t, a, "stable/other", "incomplete").Problems), "error", "worker:1")
	push(upstream.Chart{Name: "broken", Version: "1.0.0", Files: map[string]string{"templates/a.yaml": "{{ nothing }}"}})
	expectVerdict(t, a, "stable/broken", "incomplete")
}

func TestAChartsVerdictFollowsASourceAtOnceInALargeStoreAndForEveryUser(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", valuedChart("web", "1.0.0").Archive())
	pushSeeded(up, "web:1")
	config := []string{standIns(up), "sources: [./site]"}
	a := NewInMemory(t, config...).WriteUsers("dev", "ann")
	install := func(image string) {
		release := helmRelease("web", "web", "1.0.0", "values: {image: "+image+"}")
		siteFiles{"web.yaml": documents(helmRepository, release)}.writeTo(a, "site")
	}
	install("registry.example/web:1")
	a.Synced().Run("lock", "-o", "atoll.lock")

	// With more tags than this, a request does not wait for a check.
	const smallStore = 1000
	filler := pushArtifact(t, a, "filler", "latest", seeded("filler"))
	for i := range smallStore {
		a.Do(http.MethodPut, fmt.Sprint("/v2/filler/manifests/", i), string(filler.Bytes()), "Content-Type: "+filler.Descriptor().MediaType)
	}
	expectPrinted(t, len(Decode[struct{ Tags []string }](t, a.Get("/v2/filler/tags/list?n=2000")).Tags) > smallStore, "true")
	config = append(config, "offline: true", "auth: {htpasswd: users, rules: [{match: registry.example/hidden, pull: [ann]}]}")
	a.Reload(config...)

	const name = "charts.example/stable/web"
	seenBy := func(user string) string {
		chart := checkedChart(t, a, name, Basic(user))
		return fmt.Sprint(chart.Verdict, chart.Problems)
	}
	expectPrinted(t, seenBy("ann")+seenBy("dev"), "ready[]ready[]")

	install("registry.example/hidden:2")
	Contains(t, seenBy("ann"), "incomplete", "registry.example/hidden:2")
	Contains(t, seenBy("dev"), "incomplete", "it has 1 error")
	Lacks(t, seenBy("dev"), "hidden", "site/web")

	install("registry.example/web:1")
	page := a.Get("/ui/charts/"+name, Basic("ann"))
	Contains(t, page, "<h2>Checking", `name="atoll-since"`, "?since=")
	Lacks(t, page, "hidden:2")
	expectPrinted(t, seenBy("ann")+seenBy("dev"), "ready[]ready[]")

	a.Write("site/other.yaml", []byte("metadata: name: other"))
	Contains(t, seenBy("ann"), "ready", "warning", "site/other.yaml:1")
	Contains(t, seenBy("dev"), "ready", "it has 1 warning")
	a.Exit(1, Args("verify --strict web"), "site/other.yaml:1")

	// What cannot be checked is not ready.
	a.Reload(append(config, "lock: atoll.lock")...)
	a.Write("atoll.lock", []byte("{{"))
	Contains(t, seenBy("ann"), "incomplete", "atoll.lock")
}

func TestAChartsPageHasItsTreeItsRewritesAndCommandsThatWork(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	parent := shop(up)
	a := New(t, shopConfig, standIns(up)).Synced()
	chart := checkedChart(t, a, "charts.example/stable/"+parent.Name)
	expectPrinted(t, chart.Dependencies[0], "{db 1.4.0 present [{common 2.0.0 present []}]}")
	Contains(t, fmt.Sprint(chart.Rewritten), "{https://charts.example/stable oci://"+a.Host+"/charts.example/stable}")

	// With no cluster at hand, helm template takes what helm install would.
	helm := NewClient(t, "helm4")
	for _, command := range chart.Commands {
		client, line := helm, strings.Replace(command.Line, "helm install", `"$0" template`, 1)
		if rest, ok := strings.CutPrefix(line, "atoll"); ok {
			client, line = a.Client, `"$0"`+rest
		}
		program := client.Command(t.Context())
		shell := exec.CommandContext(t.Context(), "sh", "-c", line, program.Path)
		shell.Dir, shell.Env = program.Dir, program.Env
		if output, err := shell.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", command.Line, err, output)
		}
	}

	long := upstream.Chart{Name: "long", Version: "1.0.0", Files: map[string]string{"readme.MD": "\uFEFF# " + strings.Repeat("é", 200_000)}}
	pushArtifact(t, a, "long", "1.0.0", upstream.ChartArtifact(long.Archive(), nil))
	if chart := checkedChart(t, a, "long"); chart.Verdict != "ready" || !chart.ReadmeCut || len(chart.Readme) > 256<<10 || !strings.HasPrefix(chart.Readme, "# é") {
		t.Errorf("it is %s, and its README has %d bytes", chart.Verdict, len(chart.Readme))
	}
}
