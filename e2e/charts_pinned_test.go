package e2e

import (
	"fmt"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// rewritable returns a chart that rewriting would change.
func rewritable(name, version, readme string) []byte {
	return withReadme(upstream.Chart{Name: name, Version: version, Dependencies: []upstream.Dependency{vendoring("db", "oci://registry.example/oci")}}, readme)
}

// ociEntry returns a line of charts for a chart of oci://registry.example/oci.
func ociEntry(name, keys string, args ...any) string {
	return fmt.Sprintf(`  - {repo: "oci://registry.example/oci", images: none, name: %s, %s}`, name, fmt.Sprintf(keys, args...))
}

func TestAPinnedChartIsServedUnchangedOnBothSidesOfAnAirGap(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.PushChart("oci", bareChart("db", "1.0.0"))
	pins := map[string]digest.Digest{}
	for _, name := range Args("exact alone ranged moved styled") {
		pins[name] = up.PushChart("oci", rewritable(name, "1.0.0", "pinned")).Digest()
		up.PushChart("oci", rewritable(name, "1.1.0", "newer"))
	}
	up.PushChart("oci", rewritable("moved", "1.0.0", "republished"))
	pins["retagged"] = up.Push("oci/retagged", "1.0.0", upstream.ChartArtifact(rewritable("retagged", "0.1.0", "pinned"), nil)).Digest()
	classic := rewritable("classic", "1.0.0", "pinned")
	up.AddChart("stable", classic)
	up.AddChart("stable", rewritable("classic", "1.1.0", "newer"))

	near := New(t, standIns(up), "lock: atoll.lock", "charts:",
		ociEntry("exact", "versions: 1.0.0, digest: %s", pins["exact"]),
		ociEntry("alone", "digest: %s", pins["alone"]),
		ociEntry("retagged", "digest: %s", pins["retagged"]),
		ociEntry("ranged", "versions: ^1, digest: %s", pins["ranged"]),
		ociEntry("moved", "versions: ^1"),
		ociEntry("moved", "versions: 1.0.0, digest: %s", pins["moved"]),
		ociEntry("styled", "digest: %s, rewrite: classic", pins["styled"]),
		fmt.Sprintf(`  - {repo: "https://charts.example/stable", name: classic, images: none, digest: %s}`, digest.FromBytes(classic)))
	near.Exit(0, Args("lock"), "pins 9 charts", "tag 1.0.0 does not point at the pinned")
	near.Synced().Run("verify", "--strict")
	far := acrossTheGap(t, near)

	for _, a := range []*Atoll{near, far} {
		for name, pin := range pins {
			if got := digestAt(a, manifestPath("oci/"+name, "1.0.0")); (got == pin) != (name != "styled") {
				t.Errorf("%s is pinned to %s, and served as %s", name, pin, got)
			}
		}
		servesBytes(t, a, "/charts.example/stable/classic-1.0.0.tgz", classic)
		Contains(t, a.Get("/charts.example/stable/index.yaml"), digest.FromBytes(classic).Encoded())
		Contains(t, a.Get("/registry.example/oci/index.yaml"), "oci://"+a.Host+"/registry.example/oci", a.URL("/registry.example/oci"))
	}
	EachHelm(t, func(t *testing.T, helm *Client) {
		reference := fmt.Sprintf("oci://%s/registry.example/oci/moved:1.0.0@%s", far.Host, pins["moved"])
		Contains(t, helm.Run("template", "--plain-http", reference), "release-name-moved")
	})
}

func TestAPinThatTheUpstreamOrTheStoreContradictsSaysWhatToDo(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	old := up.PushChart("oci", bareChart("bumped", "1.0.0"))
	up.PushChart("oci", bareChart("bumped", "2.0.0"))
	up.PushChart("oci", bareChart("archive", "1.0.0"))
	child := upstream.ChartArtifact(bareChart("indexed", "1.0.0"), nil)
	index := up.Push("oci/indexed", "1.0.0", upstream.Index(child))
	up.AddChart("stable", bareChart("classic", "1.0.0"))
	a := New(t, standIns(up), "charts:",
		ociEntry("bumped", "versions: 2.0.0, digest: %s", old.Digest()),
		ociEntry("archive", "digest: %s", digest.FromBytes(bareChart("archive", "1.0.0"))),
		ociEntry("indexed", "versions: 1.0.0, digest: %s", index.Digest()),
		fmt.Sprintf(`  - {repo: "https://charts.example/stable", name: classic, versions: 1.0.0, digest: %s}`, old.Digest()))
	reportHas(t, syncAndReport(t, a, 1), problemParts{
		"chart bumped":        {"that of version 1.0.0, which is not 2.0.0"},
		"chart archive":       {"that of the manifest"},
		"chart indexed 1.0.0": {"that of an index", child.Digest().String()},
		"chart classic 1.0.0": {digest.FromBytes(bareChart("classic", "1.0.0")).String(), "the config pins"},
	}, nil)

	a.Configure(standIns(up), "charts:", ociEntry("bumped", "versions: 1.0.0"))
	a.Run("sync")
	republished := up.PushChart("oci", withReadme(upstream.Chart{Name: "bumped", Version: "1.0.0"}, "again"))
	a.Configure(standIns(up), "charts:", ociEntry("bumped", "versions: 1.0.0, digest: %s", republished.Digest()))
	a.Exit(1, Args("sync"), "atoll remove registry.example/oci/bumped:1.0.0")
	a.Exit(1, Args("verify"), "no stored version has the digest")
	a.Run("remove", "registry.example/oci/bumped:1.0.0")
	a.Run("sync")
	a.Run("verify")
}

func TestPinningAStoredChartTakesEffectOnReloadAndOnImport(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.PushChart("oci", bareChart("db", "1.0.0"))
	first := up.PushChart("oci", rewritable("app", "1.0.0", "the same archive"))
	near := New(t, standIns(up), "charts:", ociEntry("app", "versions: 1.0.0")).Synced()
	far := acrossTheGap(t, near)
	tag := manifestPath("oci/app", "1.0.0")
	rewritten := digestAt(near, tag)

	near.Reload(standIns(up), "charts:", ociEntry("app", "versions: 1.0.0, rewrite: none"))
	if got := digestAt(near, tag); got != first.Digest() || got == rewritten {
		t.Errorf("with rewrite: none it is served as %s, and was %s", got, rewritten)
	}

	again := up.Push("oci/app", "1.0.0", upstream.Manifest{Config: first.Config, Layers: first.Layers, Annotations: map[string]string{"pushed": "again"}}.Build())
	near.Reload(standIns(up), "charts:", ociEntry("app", "versions: 1.0.0, digest: %s", again.Digest()))
	near.Run("sync")
	near.Run("export", "later.tar")
	carry(t, near, far, "later.tar")
	far.Run("import", "later.tar")
	far.Run("verify", "--strict")
	near.Reload(standIns(up))
	for _, a := range []*Atoll{near, far} {
		expectTagAt(t, a, "registry.example/oci/app", "1.0.0", again)
	}
}

func TestABundleThatNamesNoStyleLeavesAPin(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.PushChart("oci", bareChart("db", "1.0.0"))
	pin := up.PushChart("oci", rewritable("app", "1.0.0", "pinned")).Digest()
	near, far := New(t), New(t, "offline: true").Start()
	for i, step := range []struct {
		keys   string
		pinned bool
	}{{"digest: " + pin.String(), true}, {"versions: 1.0.0", true}, {"rewrite: oci", false}} {
		near.Configure(standIns(up), "charts:", ociEntry("app", "%s", step.keys))
		near.Run("sync")
		file := fmt.Sprint(i, ".tar")
		near.Run("export", file)
		carry(t, near, far, file)
		far.Run("import", file)
		if got := digestAt(far, manifestPath("oci/app", "1.0.0")); (got == pin) != step.pinned {
			t.Errorf("after a bundle with %s, it is served as %s", step.keys, got)
		}
	}
}
