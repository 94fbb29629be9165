package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// publishRelease adds version v of the chart shop. Its dependency db and its image app are
// new with each version, and common and base are not.
func publishRelease(up *upstream.Server, v string) {
	on := func(name, version string) upstream.Dependency {
		return upstream.Dependency{Name: name, Version: version, Repository: "https://charts.example/stable"}
	}
	for _, chart := range []upstream.Chart{
		{Name: "common", Version: "1.0.0"},
		{Name: "db", Version: v, Dependencies: []upstream.Dependency{on("common", "1.0.0")}},
		{Name: "shop", Version: v, Dependencies: []upstream.Dependency{on("db", v)}, Images: []string{"registry.example/app:" + v, "registry.example/base:1"}},
	} {
		up.AddChart("stable", chart.Archive())
	}
	app := up.Push("app", v, upstream.Image{Seed: v}.Index("linux/amd64", "linux/arm64"))
	up.Push("app", app.ReferrersTag()+".sig", seeded("signature of "+v))
	pushSeeded(up, "base:1")
}

func TestAnOfflineSiteIsUpgradedAndRidOfTheOldVersion(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	outside, inside := New(t, stableCharts("shop"), standIns(up)), New(t, "offline: true", "gc: {grace: 1ms}").Start()
	for _, version := range []string{"1.0.0", "2.0.0"} {
		publishRelease(up, version)
		outside.Write("site.txt", []byte(inside.Run("inventory")))
		outside.Run("sync")
		outside.Run(Args("export site.tar --for site.txt")...)
		carry(t, outside, inside, "site.tar")
		inside.Run("import", "site.tar")
	}
	both := storedNames(t, inside)

	inside.Exit(1, Args("remove app:1.0.0"), "nothing was removed", "charts.example/stable/shop:1.0.0 needs it")
	inside.Exit(1, Args("remove shop:1.0.0 base:1 -r"), "charts.example/stable/shop:2.0.0 needs it")
	inside.Exit(1, Args("remove shop:1.0.0 shop:2.0.0 common:1.0.0"), "common:1.0.0 stays, since charts.example/stable/db:")
	outside.Exit(1, Args("remove shop:2.0.0"), "atoll.yaml:2 asks for it")
	inside.Exit(0, Args("remove shop:1.0.0 --dry-run"), `would remove charts.example/stable/shop:1.0.0
would keep charts.example/stable/db:1.0.0, which no other chart needs
would keep registry.example/app:1.0.0, which no other chart needs
would leave `)
	expectStored(t, inside, both)

	inside.Exit(0, Args("remove shop:1.0.0 --recursive"), `removed charts.example/stable/db:1.0.0
removed charts.example/stable/shop:1.0.0
removed registry.example/app:1.0.0
left `)
	inside.Expect(404, "/v2/registry.example/app/manifests/1.0.0")
	Lacks(t, inside.Get("/charts.example/stable/index.yaml"), "shop-1.0.0")
	inside.Exit(0, Args("verify"), "3 charts and 2 images are complete")
	inside.Exit(0, Args("check"), "0 faults")

	inside.Run(Args("remove shop:2.0.0 -r")...)
	Eventually(t, "an empty store", func() bool { return Decode[struct{ Size int }](t, inside.Run("gc", "--json")).Size == 0 })
	outside.Run("export", "site.tar")
	carry(t, outside, inside, "site.tar")
	inside.Exit(0, Args("import site.tar"), "3 charts (3 new), 2 images (2 new)")

	records, _ := filepath.Glob(filepath.Join(inside.Data(), "atoll/records/charts.example/stable/shop/_manifests/*.json"))
	for _, record := range records {
		inside.Write(strings.TrimPrefix(record, inside.Dir), []byte("{"))
	}
	inside.Exit(1, Args("remove app:2.0.0"), "so what that needs is not known")
}

func TestRemoveTakesOnlyWhatItsNamesCanMean(t *testing.T) {
	t.Parallel()
	a := New(t).Start()
	for _, tag := range []string{"1", "latest"} {
		pushArtifact(t, a, "team/app", tag, seeded("app"))
	}
	other := pushArtifact(t, a, "other/app", "1", seeded("other"))
	for name, want := range map[string]string{
		"app:1":             "could be other/app or team/app",
		"team/app":          "names no version or tag that team/app has",
		"team/app:2":        "names no version or tag that team/app has",
		"team/app@sha256:0": "names no version or tag that team/app has",
		"web:1":             `the store has no "web:1"`,
		"team/app:1":        "is the same image as team/app:latest, which would go with it",
	} {
		a.Exit(2, []string{"remove", "other/app:1", name}, want)
	}
	expectStored(t, a, "other/app:1", "team/app:1,latest")
	a.Run("remove", "team/app:1", "team/app:latest", "other/app@"+other.Digest().String())
	expectStored(t, a)
}

func TestRemoveRefusesAPushedImageThatAChartNamesByAtollsAddress(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	outside, inside := New(t, standIns(up)).Start(), New(t, "offline: true")
	for _, name := range []string{"app", "tool", "listed"} {
		pushArtifact(t, outside, "team/"+name, "1", seeded(name))
	}
	up.AddChart("stable", upstream.Chart{Name: "shop", Version: "1.0.0", Images: []string{outside.Host + "/team/app:1"}}.Archive())
	outside.Write("own.tgz", upstream.Chart{Name: "own", Version: "1.0.0", Images: []string{outside.Host + "/team/tool:1"}}.Archive())
	outside.Stop()
	outside.Configure(standIns(up), stableCharts("shop"), "images: [$HOST/team/listed:1]")
	outside.Run("import", "own.tgz")
	outside.Run("sync")
	for name, why := range map[string]string{
		"team/app:1": "atoll.yaml:8 asks for it", "team/tool:1": "charts/own:1.0.0 needs it", "team/listed:1": "atoll.yaml:10 asks for it",
	} {
		outside.Exit(1, []string{"remove", name}, why)
	}

	outside.Run("export", "site.tar")
	carry(t, outside, inside, "site.tar")
	inside.Run("import", "site.tar")
	inside.Exit(1, Args("remove team/app:1"), "charts.example/stable/shop:1.0.0 needs it")
	inside.Run("verify")
	Lacks(t, inside.Exit(0, Args("export onward.tar")).Output(), "will fail")
}
