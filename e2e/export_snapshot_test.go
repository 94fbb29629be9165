package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestAnExportDuringSyncsKeepsEveryTag(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushSeeded(up, "app:latest", "other:1")
	a := New(t, "images: [registry.example/app:latest, registry.example/other:1]", "gc: {grace: 0s}", standIns(up)).Synced()
	syncs := 0
	for range 15 {
		export := a.Background("export", "site.tar")
		for more := true; more; more = !export.Ended() {
			syncs++
			up.Push("app", "latest", seeded(fmt.Sprint(syncs)))
			a.Run("sync")
		}
		if export.Wait() != 0 {
			t.Fatal(export.Log())
		}
		readExported(t, a.Read("site.tar")).expectTags(t, "app:latest", "other:1")
	}
}

func TestAnExportSaysWhatItLeavesOutAndAllTakesIt(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushSeeded(up, "selected:1", "pulled:1")
	a := New(t, "images: [registry.example/selected:1]", "onDemand: [registry.example]", standIns(up)).Synced()
	servesArtifact(t, a, "registry.example/pulled", "1", seeded("pulled:1"))
	pushArtifact(t, a, "team/own", "1", seeded("own"))

	a.Exit(0, Args("export site.tar"),
		"it leaves out what was pushed and is not selected: team/own:1; --all takes that too",
		"it leaves out what was pulled through and is not selected: registry.example/pulled:1; --all")
	readExported(t, a.Read("site.tar")).expectTags(t, "selected:1")
	Lacks(t, a.Exit(0, Args("export site.tar --all")).Output(), "warning")
	readExported(t, a.Read("site.tar")).expectTags(t, "selected:1", "pulled:1", "team/own:1")
}

func TestASmallExportFromALargeStoreLeavesItToADryRunToNameWhatStays(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushSeeded(up, "selected:1")
	a := NewInMemory(t, "images: [registry.example/selected:1]", standIns(up)).Synced()
	pushArtifact(t, a, "team/own", "1", seeded("own"))
	// The stock registry leaves such folders of what it has deleted.
	for i := range 5000 {
		folder := filepath.Join(a.Data(), "docker/registry/v2/repositories/old/_manifests/revisions/sha256", fmt.Sprintf("%064x", i))
		if err := os.MkdirAll(folder, 0o755); err != nil {
			t.Fatal(err)
		}
	}

	a.Exit(0, Args("export site.tar"), "it leaves out more than 5,000 stored manifests", "--dry-run names that")
	readExported(t, a.Read("site.tar")).expectTags(t, "selected:1")
	a.Exit(0, Args("export site.tar --dry-run"), "it leaves out what was pushed and is not selected: team/own:1")
}

func TestAChartWhoseConfigSpellsItsVersionAnotherWayCrosses(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	chart := upstream.ChartArtifact(bareChart("app", "v1.0.0"), nil)
	config := upstream.NewBlob(chart.Config.Descriptor().MediaType, []byte(`{"apiVersion":"v2","name":"app","version":"1.0.0"}`))
	up.Push("charts/app", "1.0.0", upstream.Manifest{Config: config, Layers: chart.Layers}.Build())
	outside, inside := New(t, `charts: [{repo: "oci://registry.example/charts", name: app}]`, standIns(up)), New(t, "offline: true")
	outside.Run("sync")
	cross(t, outside, inside)
	inside.Exit(0, Args("verify"), "1 chart")
}
