package e2e

import (
	"net/http"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// startMixedChart serves the chart app, which has a pod for any node and one each for Windows and s390x.
// The image for Windows is an index, and the one for s390x is a lone manifest.
func startMixedChart(t *testing.T) *upstream.Server {
	up := upstream.Start(t)
	up.AddChart("stable", upstream.Chart{Name: "app", Version: "1.0.0", Files: map[string]string{
		"templates/any.yaml":     podOf("registry.example/app:1"),
		"templates/windows.yaml": podOf("registry.example/windows:1") + "  nodeSelector: {kubernetes.io/os: windows}\n",
		"templates/s390x.yaml":   podOf("registry.example/s390x:1") + "  nodeSelector: {kubernetes.io/arch: s390x}\n",
	}}.Archive())
	pushSeeded(up, "app:1")
	up.Push("windows", "1", upstream.Image{Seed: "windows"}.Index("windows/amd64"))
	up.Push("s390x", "1", upstream.Image{Platform: "linux/s390x"}.Build())
	return up
}

func TestAnotherPlatformsPodOnlyWarnsOnBothSides(t *testing.T) {
	t.Parallel()
	up := startMixedChart(t)
	const linux, warns = "platforms: [linux/amd64]", "0 failures, 2 warnings"
	outside := New(t, linux, stableCharts("app"), standIns(up))
	outside.Exit(0, Args("sync"), "it is built for windows/amd64, not for linux/amd64")
	outside.Exit(0, Args("verify"), warns)

	inside := New(t, "offline: true")
	cross(t, outside, inside)
	for _, config := range []string{"", linux, stableCharts("app"), linux + "\n" + stableCharts("app")} {
		inside.Configure("offline: true", config)
		inside.Exit(0, Args("verify"), warns)
	}
	inside.Configure("offline: true", "platforms: [linux/amd64, windows/amd64]")
	inside.Exit(1, Args("verify"), "error: chart app 1.0.0: image registry.example/windows:1", "1 failure")

	outside.Start()
	Contains(t, outside.Get("/api/v1/charts/charts.example/stable/app"), `"windows/*"`)
}

func TestAnImageThatNoRuntimePullsOnlyWarnsIfNoPodOfTheInstallNeedsIt(t *testing.T) {
	t.Parallel()
	up := startMixedChart(t)
	up.Push("s390x", "1", upstream.Raw(upstream.DockerSchema1, []byte(`{"schemaVersion": 1, "fsLayers": []}`)))
	New(t, "platforms: [linux/amd64]", stableCharts("app"), standIns(up)).Exit(0, Args("sync"), "schema 1", "1 chart (1 new)")
}

func TestALockLeavesOutAnotherPlatformsImage(t *testing.T) {
	t.Parallel()
	up := startMixedChart(t)
	const linux = "platforms: [linux/amd64]"
	a := New(t, linux, stableCharts("app"), standIns(up))
	a.Exit(0, Args("lock -o atoll.lock"), "it is built for windows/amd64, not for linux/amd64")
	a.Configure(linux, stableCharts("app"), standIns(up), "lock: atoll.lock")
	a.Exit(0, Args("sync"), "it is built for windows/amd64", "1 chart (1 new)")
	a.Exit(0, Args("verify"), "0 failures, 2 warnings")

	lockAlone := New(t, linux, standIns(up), "lock: "+a.Dir+"/atoll.lock")
	lockAlone.Exit(0, Args("sync"), "1 chart (1 new)")
	lockAlone.Run("verify")
}

func TestAPodOfAWantedPlatformWithholdsItsChart(t *testing.T) {
	t.Parallel()
	up := startMixedChart(t)
	up.Script("/v2/windows/*", upstream.Always, upstream.Status(http.StatusNotFound))
	a := New(t)
	for _, platforms := range []string{"", "platforms: [linux/amd64, windows/amd64]"} {
		a.Configure(platforms, stableCharts("app"), standIns(up))
		a.Exit(1, Args("sync"), "withheld: image registry.example/windows:1")
	}
	a.Configure("platforms: [linux/amd64]", stableCharts("app"), standIns(up))
	a.Run("sync")

	a.Configure(stableCharts("app"), standIns(up))
	a.Exit(1, Args("verify"), "error: chart app 1.0.0: image registry.example/windows:1")
}

func TestTheNamespaceAndTheReleaseDecideTheImages(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	chart := upstream.Chart{Name: "app", Version: "1.0.0", Files: map[string]string{
		"templates/main.yaml": podOf("registry.example/{{ .Release.Namespace }}:{{ .Release.Name }}"),
		"templates/hook.yaml": "{{ if .Release.IsUpgrade }}\n" + podOf("registry.example/migrate:1") + "{{ end }}",
	}}
	up.AddChart("stable", chart.Archive())
	pushSeeded(up, "tools:mine", "migrate:1")
	outside := New(t, stableCharts("app, namespace: tools, release: mine"), standIns(up))
	expectReported(t, Decode[Report](t, outside.Run("sync", "--json")), "app:1.0.0", "migrate:1 tools:mine")
	outside.Exit(0, Args("images app --release yours"), "registry.example/tools:yours")
	outside.Exit(0, append(Args("images -n web"), chart.Dir(t)), "registry.example/web:release-name", "hook.yaml on upgrade")
	outside.Exit(2, Args("images app -n Web"), `--namespace: "Web" is not a namespace`)
	outside.Exit(2, Args("verify app --release a_b"), `--release: "a_b" is not a release's name`)
	outside.Exit(2, Args("verify -n web"), "--namespace are for one chart")

	inside := New(t, "offline: true")
	cross(t, outside, inside)
	for _, a := range []*Atoll{outside, inside} {
		a.Run("verify", "app", "--strict")
		a.Run("verify", "app", "--namespace", "tools", "--release", "mine")
		a.Exit(1, Args("verify app -n web --release mine"), "registry.example/web:mine", "not in the store")
	}
}
