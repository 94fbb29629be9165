package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// pullAsContainerd resolves a reference by HEAD, and gets its digest and then each of children.
func pullAsContainerd(a *Atoll, host, repo, reference string, children ...upstream.Artifact) {
	url := func(reference string) string { return "/v2/" + repo + "/manifests/" + reference + "?ns=" + host }
	head := a.Do(http.MethodHead, url(reference), "")
	if d := head.Header.Get("Docker-Content-Digest"); d != "" {
		a.Get(url(d))
	}
	for _, child := range children {
		a.Get(url(child.Digest().String()))
	}
}

// entriesOf returns a recording less its header and its blank lines.
func entriesOf(recording string) string {
	_, entries, _ := strings.Cut(recording, "recording: 1\n")
	return strings.ReplaceAll(entries, "\n\n", "\n")
}

func TestARehearsalIsRecordedAndCrossesTheGap(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	amd64 := upstream.Image{Seed: "agent"}.Build()
	up.Push("agent", "1", upstream.Index(amd64))
	pinned := up.Push("library/redis", "7", upstream.Image{Seed: "redis"}.Build())
	pushSeeded(up, "manager:1", "skipped:1", "flaky:1")
	up.Script("* /v2/flaky/*", 100, upstream.Status(http.StatusBadRequest))
	up.AddChart("stable", appChart("registry.example/manager:1", "registry.example/skipped:1").Archive())
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "v1.2.3", Images: []string{"registry.example/gone:1"}}.Archive())
	up.PushChart("oci", upstream.Chart{Name: "strict", Version: "2.0.0", Files: map[string]string{"templates/x.yaml": `{{ fail "no" }}`}}.Archive())
	up.SetFile("/bin/Tool-1.0.0.tgz", []byte("a program"))
	up.SetFile("/bin/listed", []byte("another"))
	config := []string{standIns(up), "files: [https://charts.example/bin/listed]", "onDemand: [charts.example, registry.example, docker.io]", "defaultUpstream: docker.io",
		"charts: [{repo: 'https://charts.example/stable', name: app, skipImages: [registry.example/skipped]}]"}
	a := New(t, config...).Synced()

	a.Get("/charts.example/stable/app-1.0.0.tgz")
	a.Get("/charts.example/bin/Tool-1.0.0.tgz")
	a.Get("/charts.example/bin/listed")
	a.Get("/original/charts.example/stable/web-1.2.3.tgz")
	NewClient(t, "helm3").Run("pull", "--plain-http", "oci://"+a.Host+"/registry.example/oci/strict", "--destination", t.TempDir())
	pullAsContainerd(a, "registry.example", "agent", "1", amd64)
	pullAsContainerd(a, "docker.io", "library/redis", pinned.Digest().String())
	a.Do(http.MethodHead, "/v2/redis/manifests/7", "")
	for _, name := range []string{"manager", "skipped", "typo", "flaky"} {
		pullAsContainerd(a, "registry.example", name, "1")
	}
	pullAsContainerd(a, "Other.example:8443", "tool", "2")
	Eventually(t, "the last name is saved", func() bool { return savedStateHas(a, "pulled-names", "other.example_8443") })
	a.Daemon.Signal(syscall.SIGKILL)

	a.Configure(append(config, "sources: [seen.yaml]")...)
	a.Exit(0, Args("record -o seen.yaml"), "other.example:8443/tool:2: not served", "added 2 charts, 6 images and 1 file")
	recorded := string(a.Read("seen.yaml"))
	want := `
charts:
  - {repo: https://charts.example/stable, name: web, versions: v1.2.3, skipImages: [registry.example/gone:1]} # its default values name images that are not to be had
  - {repo: oci://registry.example/oci, name: strict, versions: 2.0.0, images: none} # its default values do not render
images:
  - docker.io/library/redis:7
  - docker.io/library/redis@` + pinned.Digest().String() + `
  - other.example:8443/tool:2 # not served: Atoll may not fetch it on demand
  - registry.example/agent:1
  - registry.example/flaky:1 # not served: its fetch failed
  - registry.example/skipped:1
files:
  - https://charts.example/bin/Tool-1.0.0.tgz
`
	if got := entriesOf(recorded); got != want {
		t.Fatalf("got %s\nwant %s", got, want)
	}

	edited := strings.Replace(recorded, "  - other.example:8443/tool:2 # not served: Atoll may not fetch it on demand\n", "  # reviewed\n", 1)
	a.Write("seen.yaml", []byte(edited))
	up.ClearScript()
	a.Synced().Exit(0, Args("record -o seen.yaml"), "nothing new", "since you removed them: other.example:8443/tool:2")
	if got := string(a.Read("seen.yaml")); got != edited {
		t.Errorf("a second run made %s", got)
	}
	Contains(t, a.Run("verify", "--json"), "seen.yaml:13")

	far := acrossTheGap(t, a)
	far.Get("/v2/agent/manifests/1?ns=registry.example")
	far.Get("/charts.example/stable/web-v1.2.3.tgz")
	far.Get("/charts.example/bin/Tool-1.0.0.tgz")
	far.Do(http.MethodGet, "/dl.example/cni-v1.5.0.tgz", "")
	pullAsContainerd(far, "registry.example", "agent", "2")
	far.Do(http.MethodGet, "/v2/charts.example/stable/db/manifests/3.0.0", "", "User-Agent: Helm/3.19.0")
	far.Do(http.MethodGet, "/me.example/My-Charts/db-1.0.0-1.tgz", "", "User-Agent: Helm/3.19.0")
	far.Do(http.MethodGet, "/charts.example/other/index.yaml", "")
	missed := far.Exit(0, Args("record"), "charts.example/other/index.yaml: a client missed this index")
	want = `
charts:
  - {repo: https://charts.example/stable, name: db, versions: 3.0.0}
  - {repo: https://me.example/My-Charts, name: db, versions: 1.0.0-1} # its repo is a guess: a name does not say if it is oci:// or https://
images:
  - registry.example/agent:2
files:
  - https://dl.example/cni-v1.5.0.tgz
`
	if got := entriesOf(missed.Stdout); got != want {
		t.Errorf("offline, got %s\nwant %s", got, want)
	}
}

func savedStateHas(a *Atoll, name, text string) bool {
	saved, _ := os.ReadFile(filepath.Join(a.Data(), "atoll", "state", name+".json")) // it may not be there yet
	return strings.Contains(string(saved), text)
}

// unseenChart ships a CRD and may create pods, so Atoll warns of it.
func unseenChart(name, version string) upstream.Chart {
	return upstream.Chart{Name: name, Version: version, Images: []string{"registry.example/" + name + ":" + version, "registry.example/proxy:1"}, Files: map[string]string{
		"crds/crd.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things." + name + ".example}}",
		"templates/role.yaml": `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: manager},
  rules: [{apiGroups: [""], resources: [pods], verbs: [create]}]}`,
	}}
}

func TestARecordingEndsTheWarningOnlyOfWhatWasRehearsed(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	for _, image := range []string{"typed:1.0.0", "idle:1.0.0", "local:1.0.0", "pulled:1.0.0", "pulled:2.0.0", "proxy:1"} {
		name, tag, _ := strings.Cut(image, ":")
		pushSeeded(up, image)
		if name != "proxy" {
			up.AddChart("stable", unseenChart(name, tag).Archive())
		}
	}
	local := unseenChart("local", "1.0.0").Dir(t)
	config := []string{standIns(up), "onDemand: [charts.example]",
		"charts: [{repo: 'https://charts.example/stable', name: typed}, {repo: 'https://charts.example/stable', name: idle}, {path: '" + local + "'}]"}
	a := New(t, config...).Synced()
	pullAsContainerd(a, "registry.example", "typed", "1.0.0")
	pullAsContainerd(a, "registry.example", "local", "1.0.0")
	pullAsContainerd(a, "registry.example", "proxy", "1")
	a.Get("/charts.example/stable/pulled-1.0.0.tgz")

	a.Exit(0, Args("record -o seen.yaml --since 1h"), "by hand:\n  - {repo: https://charts.example/stable, name: idle, versions: 1.0.0}\n")
	want := `
charts:
  - {repo: https://charts.example/stable, name: pulled, versions: 1.0.0}
rehearsed:
  - {repo: https://charts.example/stable, name: pulled, versions: 1.0.0}
  - {repo: https://charts.example/stable, name: typed, versions: 1.0.0}
  - {name: local, versions: 1.0.0}
`
	if got := entriesOf(string(a.Read("seen.yaml"))); got != want {
		t.Fatalf("got %s\nwant %s", got, want)
	}
	a.Reload(append(config, "sources: [seen.yaml]")...)
	reportHas(t, syncAndReport(t, a, 0), nil, problemParts{"chart idle 1.0.0": {"atoll record"}})
	for _, line := range [][]string{{"verify", "typed"}, {"images", "pulled"}, {"verify", local}} {
		Lacks(t, a.Exit(0, line).Output(), "atoll record")
	}
	Lacks(t, a.Get("/api/v1/charts/charts.example/stable/typed"), "atoll record")

	a.Get("/charts.example/stable/pulled-2.0.0.tgz")
	a.Exit(0, Args("images pulled --version 2.0.0"), "atoll record")
	Contains(t, a.Run("record"), "name: pulled, versions: 2.0.0")
	Lacks(t, a.Run("record", "--since", "1ms"), "name: pulled")
}
