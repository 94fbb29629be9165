package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// collected is the part of what atoll gc --json prints that is the same at any time.
type collected struct {
	Evicted []struct {
		Names     []string
		Retention string
	}
	Blobs, Freed, Size int
}

// collectAsPlanned runs gc, which must do what its dry run says, and leave a sound store.
func collectAsPlanned(t *testing.T, a *Atoll) {
	t.Helper()
	before := Snapshot(t, a.Data()+"/docker")
	planned := Decode[collected](t, a.Run(Args("gc --dry-run --json")...))
	if !maps.Equal(before, Snapshot(t, a.Data()+"/docker")) {
		t.Error("the dry run has changed the store")
	}
	if done := Decode[collected](t, a.Run("gc", "--json")); fmt.Sprint(done) != fmt.Sprint(planned) {
		t.Errorf("the dry run said %+v, and gc took %+v", planned, done)
	}
	a.Exit(0, Args("check"), "0 faults")
}

func TestKeepTakesWhatWasPushedUnlessItIsNeededOrImmutable(t *testing.T) {
	t.Parallel()
	const common = "offline: true\nimmutable: [\"team/lib:1.*\"]"
	a, helm, crane := NewInMemory(t, common, "gc: {grace: 0s}").Start(), NewClient(t, "helm3"), NewClient(t, "crane")
	pushChart := func(chart upstream.Chart) {
		helm.Run("push", helm.Write("chart.tgz", chart.Archive()), "oci://"+a.Host+"/team", "--plain-http")
	}
	pushImage := func(tag, seed string) string {
		layer := crane.Write("layer.tgz", upstream.Tarball(map[string]string{"seed": seed}))
		return strings.TrimSpace(crane.Run("append", "-f", layer, "-t", a.Host+"/team/app:"+tag))
	}
	pinned, replaced := pushImage("latest", "pinned"), pushImage("latest", "replaced")
	pushImage("latest", "current")
	for _, version := range Args("1.0.0 2.0.0 3.0.0 4.0.0") {
		pushArtifact(t, a, "team/app", version, upstream.Image{Seed: version}.Index("linux/amd64"))
		pushArtifact(t, a, "team/lib", version, seeded(version))
	}
	for _, version := range Args("1.0.0 2.0.0") {
		pushArtifact(t, a, "team/base", version, seeded(version))
		pushArtifact(t, a, "other/app", version, seeded(version))
	}
	crane.Run("append", "-f", "layer.tgz", "-t", a.Host+"/team/tool:latest", "-o", a.Dir+"/tool.tar")
	a.Run("import", "tool.tar")
	pushArtifact(t, a, "team/tool", "latest", seeded("in place of the imported one"))
	pushChart(upstream.Chart{Name: "web", Version: "1.9.0", Images: []string{a.Host + "/team/app:1.0.0", a.Host + "/other/app:1.0.0"}})
	pushChart(upstream.Chart{Name: "web", Version: "1.10.0", Images: []string{a.Host + "/team/app:2.0.0", pinned, "ingress.example/team/lib:2.0.0"}})
	pushChart(upstream.Chart{Name: "web", Version: "2.0.0-rc.1"})
	a.Exit(0, Args("gc"), "removed 0 blobs")

	a.Reload(common, `gc: {grace: 0s, keep: [{match: team/base}, {match: "team/**", versions: 1, untagged: 1ns}]}`)
	a.Exit(0, Args("gc --dry-run"),
		"would evict team/web:1.9.0 (gc.keep for team/** keeps 1 newer version)",
		"would evict team/tool@sha256:",
		"would evict "+strings.TrimPrefix(replaced, a.Host+"/")+" (untagged and last used ")
	collectAsPlanned(t, a)
	expectStored(t, a, "team/web:2.0.0-rc.1,1.10.0", "team/app:2.0.0,4.0.0,latest", "team/lib:1.0.0,2.0.0,4.0.0",
		"team/base:1.0.0,2.0.0", "other/app:1.0.0,2.0.0", "team/tool:latest")
	a.Run("verify") // which would miss the imported image, if its note were left
	crane.Run("validate", "--remote", pinned)
	crane.Run("validate", "--remote", a.Host+"/team/app:2.0.0")
	crane.Exit(1, []string{"manifest", replaced}, "MANIFEST_UNKNOWN")
	helm.Exit(0, []string{"pull", "oci://" + a.Host + "/team/web", "--plain-http"}, "1.10.0")
	Lacks(t, a.Get("/team/index.yaml"), "1.9.0")
	a.Exit(0, Args("audit"), ", for gc.keep.versions", "by digest, for gc.keep.untagged")
}

func TestKeepFollowsUpgradesAndARollbackAcrossAnAirGap(t *testing.T) {
	t.Parallel()
	const shop, keep = "charts.example/stable/shop", `gc: {grace: 0s, keep: [{match: "**", versions: 2, untagged: 1ns}]}`
	up, helm := upstream.Start(t), NewClient(t, "helm4")
	outside, inside := NewInMemory(t), NewInMemory(t, "offline: true", keep).Start()
	pinned := up.Push("tool", "", seeded("tool")).In("registry.example/tool")
	export := func(version string) {
		outside.Configure(stableCharts("shop, versions: "+version), "images: ["+pinned+"]", keep, standIns(up))
		outside.Run("sync")
		outside.Run(Args("export site.tar --for site.txt")...)
		carry(t, outside, inside, "site.tar")
	}
	takeInventory := func() { outside.Write("site.txt", []byte(inside.Run("inventory"))) }
	for _, version := range Args("1.0.0 2.0.0 3.0.0") {
		publishRelease(up, version)
		takeInventory()
		export(version)
		inside.Run("import", "site.tar")
	}
	takeInventory()

	inside.Exit(0, Args("gc --dry-run"), "would evict registry.example/app:1.0.0 (it came for "+shop+":1.0.0, and nothing that stays needs it)")
	for _, a := range []*Atoll{outside, inside} {
		collectAsPlanned(t, a)
		expectStored(t, a, shop+":3.0.0,2.0.0", "charts.example/stable/db:3.0.0,2.0.0", "charts.example/stable/common:1.0.0",
			"registry.example/app:2.0.0,3.0.0", "registry.example/base:1", "registry.example/tool:")
		a.Run("verify", "--strict")
	}
	Lacks(t, inside.Run("status"), "warning", "error")
	Lacks(t, inside.Run("inventory"), "shop:1.0.0", "app:1.0.0")
	outside.Exit(0, Args("sync"), "(0 new)")

	export("1.0.0") // against the inventory from before the collection
	inside.Exit(1, Args("import site.tar"), "export again for a new inventory")
	inside.Expect(404, "/v2/"+shop+"/manifests/1.0.0")
	inside.Exit(1, Args("verify"), "unfinished")

	takeInventory()
	export("1.0.0")
	inside.Run("import", "site.tar")
	Lacks(t, inside.Run("gc"), "evicted")
	inside.Run("verify", "--strict")
	helm.Run("pull", "oci://"+inside.Host+"/"+shop, "--version", "1.0.0", "--plain-http")
	NewClient(t, "crane").Run("validate", "--remote", inside.Host+"/registry.example/app:1.0.0")

	publishRelease(up, "4.0.0")
	export("4.0.0")
	inside.Run("import", "site.tar")
	inside.Run("gc")
	Contains(t, storedNames(t, inside), shop+":4.0.0,3.0.0,1.0.0")
}
