package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// down is an outage that Atoll does not wait out.
func down() upstream.Fault {
	return upstream.Status(http.StatusServiceUnavailable, "Retry-After: 3600")
}

// vendoring returns a dependency on version 1.0.0 of a chart, with a copy of it.
func vendoring(name, repository string) upstream.Dependency {
	return upstream.Dependency{Name: name, Version: "1.0.0", Repository: repository, Vendored: &upstream.Chart{Name: name, Version: "1.0.0"}, AsArchive: true}
}

func TestAChartThatVendorsItsDependenciesIsServedWhateverTheirRepositoriesDo(t *testing.T) {
	t.Parallel()
	up, libraries := upstream.Start(t), upstream.Start(t)
	published := func(name string) []byte { return withReadme(upstream.Chart{Name: name, Version: "1.0.0"}, "published") }
	parent := upstream.Chart{Name: "shop", Version: "1.0.0", Lock: true}
	warnings := problemParts{}
	for name, fault := range map[string]upstream.Fault{
		"private": upstream.Status(http.StatusUnauthorized, `WWW-Authenticate: Basic realm="staff"`),
		"down":    down(),
		"page":    upstream.LoginPage(),
		"stale":   upstream.Pass(),
	} {
		libraries.AddChart(name, published(name))
		libraries.Script("/"+name+"/*", upstream.Always, fault)
		parent.Dependencies = append(parent.Dependencies, vendoring(name, "https://libraries.example/"+name))
		warnings["chart "+name+" 1.0.0"] = []string{"is its fallback"}
	}
	libraries.AddChart("stale", published("stale"), func(e *upstream.Entry) { e.Digest = digest.FromString("older").Encoded() })
	up.AddChart("stable", parent.Archive())
	upstreams := standIns(up) + `  libraries.example: {url: "` + libraries.URL() + `"}`
	near := New(t, upstreams, chartEntries("https://charts.example/stable shop"))
	reportHas(t, syncAndReport(t, near, 0), nil, warnings)
	far := acrossTheGap(t, near)
	far.Exit(1, Args("verify --strict"), "dependency down 1.0.0 is the copy vendored in")
	pulling := New(t, upstreams, "onDemand: [charts.example]", "tagTTL: 1ms").Start()
	for _, a := range []*Atoll{far, pulling} {
		built := builtDependencies(t, a, NewClient(t, "helm4"), "shop")
		for _, d := range parent.Dependencies {
			if built[d.Name+"-1.0.0.tgz"] != string(d.Vendored.Archive()) {
				t.Errorf("Helm did not get the vendored copy of %s", d.Name)
			}
		}
	}

	libraries.ClearScript()
	libraries.AddChart("stale", published("stale"))
	reportHas(t, syncAndReport(t, near, 0), nil, nil)
	near.Run("export", "later.tar")
	carry(t, near, far, "later.tar")
	far.Run("import", "later.tar")
	far.Run("verify", "--strict")
	// Pull-through may keep away from a host for as long as its Retry-After says.
	pulling.Stop()
	pulling.Start()
	for _, d := range parent.Dependencies {
		file := "/libraries.example/" + d.Name + "/" + d.Name + "-1.0.0.tgz"
		servesBytes(t, far, file, published(d.Name))
		Eventually(t, "the upstream's own "+d.Name, func() bool { return pulling.Get(file) == string(published(d.Name)) })
	}
}

func TestADependencyThatNoInstallFetchesWithholdsNothing(t *testing.T) {
	t.Parallel()
	const gone = "https://charts.example/gone"
	up := upstream.Start(t)
	db := upstream.Chart{Name: "db", Version: "1.0.0", Dependencies: []upstream.Dependency{{Name: "nested", Version: "1.x", Repository: gone}}}
	up.AddChart("stable", db.Archive())
	newer := upstream.Chart{Name: "cache", Version: "1.1.0"}
	shop := upstream.Chart{Name: "shop", Version: "1.0.0", Lock: true, Dependencies: []upstream.Dependency{
		{Name: "db", Version: "1.0.0", Repository: "https://charts.example/stable", Vendored: &db},
		{Name: "cache", Version: "1.x", Repository: gone, Locked: "1.0.0", Vendored: &newer},
	}}
	up.AddChart("stable", shop.Archive())
	NewClient(t, "helm3").Run("template", shop.Dir(t))

	near := New(t, standIns(up), stableCharts("shop"), "lock: atoll.lock")
	near.Run("lock")
	reportHas(t, syncAndReport(t, near, 0), nil, problemParts{
		"chart shop 1.0.0": {"without its dependency cache 1.0.0", "without its dependency nested 1.x"},
		"chart db 1.0.0":   {"without its dependency nested 1.x"},
	})
	far := acrossTheGap(t, near)
	far.Exit(1, Args("verify --strict"), "dependency cache 1.0.0 of shop is not stored")
	Contains(t, far.Get("/api/v1/charts/charts.example/stable/shop"), "nested")
	NewClient(t, "helm3").Run("template", "shop", "--repo", far.URL("/charts.example/stable"))

	near.Configure(standIns(up), stableCharts("shop", "db"))
	near.Exit(1, Args("sync"), "chart db 1.0.0: dependency nested")
	near.Exit(1, Args("verify"), "nested")

	up.AddChart("gone", bareChart("nested", "1.2.0"))
	up.AddChart("gone", bareChart("cache", "1.0.0"))
	reportHas(t, syncAndReport(t, near, 0), nil, nil)
	near.Run("verify", "--strict")
}

func TestALockPinsNoVendoredCopyBecauseOfAnOutage(t *testing.T) {
	t.Parallel()
	up, libraries := upstream.Start(t), upstream.Start(t)
	same, differs := vendoring("same", "oci://libraries.example"), vendoring("differs", "oci://libraries.example")
	libraries.Push("same", "1.0.0", upstream.ChartArtifact(same.Vendored.Archive(), nil))
	libraries.Push("differs", "1.0.0", upstream.ChartArtifact(withReadme(*differs.Vendored, "published"), nil))
	up.AddChart("stable", upstream.Chart{Name: "shop", Version: "1.0.0", Dependencies: []upstream.Dependency{same, differs}}.Archive())
	config := []string{standIns(up) + `  libraries.example: {url: "` + libraries.URL() + `"}`, chartEntries("https://charts.example/stable shop")}
	a := New(t, config...)

	libraries.Script("*", upstream.Always, down())
	a.Run("sync")
	a.Exit(1, Args("lock -o atoll.lock"), "run atoll lock again when the repository answers")
	libraries.ClearScript()
	a.Run("lock", "-o", "atoll.lock")
	Lacks(t, string(a.Read("atoll.lock")), "standIn")

	libraries.Script("*", upstream.Always, down())
	fresh := New(t, append(config, "lock: atoll.lock")...)
	fresh.Write("atoll.lock", a.Read("atoll.lock"))
	report := syncAndReport(t, fresh, 1)
	expectReported(t, report, "shop:1.0.0 same:1.0.0", "")
	if len(report.Failures) != 1 || !strings.Contains(report.Failures[0].Subject, "differs") {
		t.Errorf("the failures are %v", report.Failures)
	}
	libraries.ClearScript()
	fresh.Run("sync")
	fresh.Run("verify", "--strict")
}

func TestADependencyThatLacksALayerFallsBack(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	db := vendoring("db", "oci://registry.example/oci")
	chart, notes := upstream.ChartArtifact(db.Vendored.Archive(), nil), upstream.NewBlob("text/plain", []byte("notes"))
	annotated := up.Push("oci/db", "1.0.0", upstream.Manifest{Config: chart.Config, Layers: append(chart.Layers, notes)}.Build())
	up.AddChart("stable", upstream.Chart{Name: "shop", Version: "1.0.0", Dependencies: []upstream.Dependency{db}}.Archive())
	up.Script(blobGETs(notes), upstream.Always, upstream.Status(http.StatusNotFound))
	a := New(t, standIns(up), stableCharts("shop"))
	reportHas(t, syncAndReport(t, a, 0), nil, problemParts{"chart db 1.0.0": {"is its fallback", notes.Digest().String()}})

	up.ClearScript()
	servesArtifact(t, a.Synced(), "registry.example/oci/db", "1.0.0", annotated)
}

// Helm locks a dependency in a registry as Chart.yaml spells it, whatever the chart calls itself.
func TestALockKnowsADependencyByEitherSpellingOfItsVersion(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	shop := upstream.Chart{Name: "shop", Version: "1.0.0", Lock: true}
	for _, name := range Args("gone published") {
		d := vendoring(name, "https://charts.example/libraries")
		d.Locked = "1.0.0"
		d.Vendored.Version = "v1.0.0"
		shop.Dependencies = append(shop.Dependencies, d)
	}
	up.AddChart("stable", shop.Archive())
	up.AddChart("libraries", shop.Dependencies[1].Vendored.Archive())
	a := New(t, standIns(up), stableCharts("shop"), "lock: atoll.lock")
	a.Run("lock")

	up.Script("/libraries/*", upstream.Always, upstream.Status(http.StatusNotFound))
	report := syncAndReport(t, a, 0)
	expectReported(t, report, "gone:1.0.0 published:v1.0.0 shop:1.0.0", "")
	Lacks(t, a.Exit(0, Args("verify")).Output(), "is not stored")
}
