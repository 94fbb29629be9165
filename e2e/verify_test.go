package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// loseFromStore takes a part of distribution's layout away behind Atoll's back, and returns how to put it back.
func loseFromStore(t *testing.T, a *Atoll, path string) (restore func()) {
	t.Helper()
	move := func(from, to string) {
		if err := os.Rename(from, to); err != nil {
			t.Fatal(err)
		}
	}
	home, away := filepath.Join(a.Data(), "docker", "registry", "v2", path), filepath.Join(t.TempDir(), "lost")
	move(home, away)
	return func() { move(away, home) }
}

func blobFolder(d digest.Digest) string {
	return filepath.Join("blobs", "sha256", d.Encoded()[:2], d.Encoded())
}

func TestVerifyNamesWhatIsLostAndWhoNeedsIt(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	chart := operatorChart("op")
	chart.Dependencies = []upstream.Dependency{{Name: "db", Version: "1.x", Repository: "oci://registry.example/library"}}
	db := up.PushChart("library", upstream.Chart{Name: "db", Version: "1.0.0"}.Archive())
	up.AddChart("stable", chart.Archive())
	pushSeeded(up, "op/manager:1", "op/worker:1")
	pause := up.Push("pause", "3", upstream.Image{Seed: "pause"}.Index("linux/amd64", "linux/arm64"))
	a := New(t, stableCharts("op"), `images: ["registry.example/pause:3"]`, standIns(up)).Synced()
	rewritten := digest.FromString(a.Get("/charts.example/stable/op-1.0.0.tgz"))
	up.ResetTraffic()

	layer, worker, arm := seeded("op/manager:1").Layers[0].Digest(), seeded("op/worker:1").Layers[0].Digest(), pause.Children[1]
	losses := map[string][]string{
		blobFolder(layer):               {"error: chart op 1.0.0: image registry.example/op/manager:1 (pod", layer.String(), "needed by atoll.yaml:2"},
		blobFolder(worker):              {"error: chart op 1.0.0: image registry.example/op/worker:1 (referenced", worker.String()},
		blobFolder(arm.Digest()):        {"error: image registry.example/pause:3: manifest " + arm.Digest().String() + " for linux/arm64", "atoll.yaml:4"},
		blobFolder(arm.Config.Digest()): {"error: image registry.example/pause:3: blob " + arm.Config.Digest().String()},
		blobFolder(rewritten):           {"error: chart op 1.0.0: its copy for oci://" + a.Host + ": blob " + rewritten.String()},
		blobFolder(db.Config.Digest()):  {"error: chart op 1.0.0: dependency db 1."},

		"repositories/registry.example/library/db": {"error: chart op 1.0.0: dependency db 1.x: "},
	}
	for _, daemon := range []bool{true, false} {
		if !daemon {
			a.Stop()
		}
		for path, want := range losses {
			restore := loseFromStore(t, a, path)
			a.Exit(1, Args("verify"), want...)
			restore()
		}
		a.Exit(0, Args("verify"), "2 charts and 3 images are complete; 0 failures, 0 warnings")
	}
	if n := up.Connections() + len(up.Requests()); n > 0 {
		t.Errorf("verify asked the upstream: %v", up.Requests())
	}

	for path := range losses {
		loseFromStore(t, a, path)
	}
	a.Exit(1, Args("verify"), "atoll sync or atoll import brings what is missing, after atoll check --repair")
	a.Try("check", "--repair")
	a.Run("sync")
	a.Exit(0, Args("verify"), "2 charts and 3 images are complete")
}

func TestVerifyTakesOneChartWithTheValuesThatWillBeUsed(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", operatorChart("op").Archive())
	up.AddChart("stable", operatorChart("bare").Archive())
	pushSeeded(up, "op/manager:1", "op/manager:2", "op/worker:1")
	a := New(t, stableCharts("op", "bare, images: none"), standIns(up))
	a.Exit(1, Args("verify"), "chart op: no stored version matches")
	a.Run("sync")
	up.ResetTraffic()

	a.Write("two.yaml", []byte("tag: 2\n"))
	a.Exit(0, Args("verify op"), "1 chart and 2 images are complete")
	a.Exit(1, Args("verify op -f two.yaml"), "image registry.example/op/manager:2 (pod", "not in the store; sync the chart with these values")
	a.Exit(1, Args("verify op --version 2.0.0"), "no stored version matches 2.0.0")
	a.Exit(1, Args("verify bare"), "image registry.example/bare/manager:1")
	a.Exit(2, Args("verify -f two.yaml"), "are for one chart")
	NewClient(t, "atoll").Exit(2, Args("verify"), "there is no atoll.yaml here")

	mine := upstream.Chart{Name: "mine", Version: "0.1.0", Dependencies: []upstream.Dependency{{Name: "op", Version: "^1", Repository: "https://charts.example/stable"}}}
	expectReported(t, Decode[Report](t, a.Run("verify", "--json", mine.Dir(t))), "op:1.0.0", "op/manager:1 op/worker:1")
	mine.Dependencies[0].Repository = "oci://" + a.Host + "/charts.example/stable"
	mine.Dependencies = append(mine.Dependencies, upstream.Dependency{Name: "db", Version: "1.0.0", Repository: "https://charts.example/stable"})
	a.Write("mine.yaml", []byte("op: {tag: 2}\n"))
	dir := mine.Dir(t)
	a.Exit(1, []string{"verify", dir, "-f", "mine.yaml"}, "chart mine 0.1.0: dependency db 1.0.0", "op/manager:2", "needed by "+dir, "2 failures")

	if n := up.Connections(); n > 0 {
		t.Errorf("verify opened %d connections", n)
	}
}

func TestVerifyAsksOnlyForTheWantedPlatforms(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	app := up.Push("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	const images = `images: ["registry.example/app:1"]`
	a := New(t, "platforms: [linux/amd64]", images, standIns(up))
	a.Run("sync")
	a.Run("verify")
	for _, wider := range []string{"platforms: [linux/amd64, linux/arm64]", ""} {
		a.Configure(wider, images, standIns(up))
		a.Exit(1, Args("verify"), app.Children[1].Layers[0].Digest().String())
	}
}

func TestVerifyDoesNotPassAConfigThatSelectsNothingInSilence(t *testing.T) {
	t.Parallel()
	a := New(t)
	a.Exit(0, Args("verify"), "warning: config: it selects nothing and nothing was imported")
	a.Exit(1, Args("verify --strict"), "--strict allows none")
}
