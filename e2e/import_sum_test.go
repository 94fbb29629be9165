package e2e

import (
	"fmt"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestImportsFromTwoExportersAddUp(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushSeeded(up, "web:a", "web:b")
	up.AddChart("stable", appChart("registry.example/web:{{ .Values.tag }}").Archive())
	up.AddChart("stable", upstream.Chart{Name: "old", Version: "1.0.0", Images: []string{"registry.example/web:a"}}.Archive())
	inside := New(t, "offline: true")
	for _, charts := range []string{stableCharts("app, values: [{tag: a}]", "old"), stableCharts("app, values: [{tag: b}]")} {
		outside := New(t, charts, standIns(up))
		outside.Run("sync")
		cross(t, outside, inside)
	}

	inside.Run(Args("remove old:1.0.0 --recursive")...)
	expectStored(t, inside, "charts.example/stable/app:1.0.0", "registry.example/web:a,b")
	loseImported(t, inside, seeded("web:a").Layers[0].Digest())
	inside.Exit(1, Args("verify"), "chart app 1.0.0: image registry.example/web:a")
}

func TestRemoveSparesWhatTheExporterListedForItself(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushSeeded(up, "pause:3", "app:1")
	app := appChart("registry.example/pause:3", "registry.example/app:1")
	app.Dependencies = []upstream.Dependency{{Name: "crds", Version: "1.0.0", Repository: "https://charts.example/stable"}}
	up.AddChart("stable", app.Archive())
	up.AddChart("stable", bareChart("crds", "1.0.0"))
	outside, inside := New(t, stableCharts("app", "crds"), "images: [registry.example/pause:3]", standIns(up)), New(t, "offline: true")
	outside.Run("sync")
	cross(t, outside, inside)

	inside.Run(Args("remove stable/app:1.0.0 --recursive")...)
	expectStored(t, inside, "charts.example/stable/crds:1.0.0", "registry.example/pause:3")
}

func TestATagFollowsARollbackInADeltaForAnOldInventory(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.Push("app", "stable", seeded("good"))
	outside, inside := New(t, "images: [registry.example/app:stable]", standIns(up)), New(t, "offline: true").Start()
	outside.Run("sync")
	cross(t, outside, inside)
	outside.Write("old.txt", []byte(inside.Run("inventory")))

	for _, seed := range Args("bad good") {
		image := up.Push("app", "stable", seeded(seed))
		outside.Run("sync")
		cross(t, outside, inside, "--for", "old.txt")
		expectImported(t, inside, "registry.example/app", "stable", image)
	}
}

func TestATagFollowsAnOutsideThatWasRebuilt(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	config := []string{"images: [registry.example/app:stable]", standIns(up)}
	first, inside := New(t, config...), New(t, "offline: true").Start()
	for n, outside := range []*Atoll{first, first, first, New(t, config...)} {
		image := up.Push("app", "stable", seeded(fmt.Sprint(n)))
		outside.Run("sync")
		backdate(t, outside) // its clock is behind
		cross(t, outside, inside)
		expectImported(t, inside, "registry.example/app", "stable", image)
	}
	inside.Run("verify", "--strict")
}

func TestVerifyWarnsInsideOfADependencyThatHelmWouldTakeInPlaceOfTheProvedOne(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	app := appChart()
	app.Dependencies = []upstream.Dependency{{Name: "lib", Version: "^1.0.0", Repository: "https://charts.example/stable"}}
	up.AddChart("stable", app.Archive())
	inside := New(t, "offline: true")
	for i, wanted := range Args("app lib") {
		up.AddChart("stable", bareChart("lib", fmt.Sprintf("1.%d.0", i)))
		outside := New(t, stableCharts(wanted), standIns(up))
		outside.Run("sync")
		cross(t, outside, inside)
	}
	inside.Exit(1, Args("verify --strict"), "warning: chart app 1.0.0: its images are those of lib 1.0.0, but for ^1.0.0 Helm now takes 1.1.0")
	inside.Run("remove", "lib:1.1.0")
	inside.Run("verify", "--strict")
}
