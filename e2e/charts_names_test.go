package e2e

import (
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestHelmFetchesDependenciesWhoseNamesOCIForbids(t *testing.T) {
	t.Parallel()
	const libraries = "https://charts.example/Libraries"
	up := upstream.Start(t)
	shop := upstream.Chart{Name: "shop", Version: "1.0.0", Lock: true}
	for _, name := range []string{"jobRunner", "a___b", "db"} {
		up.AddChart("Libraries", bareChart(name, "1.0.0"))
		shop.Dependencies = append(shop.Dependencies, upstream.Dependency{Name: name, Version: "1.x", Locked: "1.0.0", Repository: libraries})
	}
	up.AddChart("stable", shop.Archive())
	synced := New(t, standIns(up), chartEntries("https://charts.example/stable shop")).Synced()
	pulling := New(t, standIns(up), "onDemand: [charts.example/stable]").Start()

	EachHelm(t, func(t *testing.T, helm *Client) {
		helm.Run("repo", "add", "libraries", synced.URL("/charts.example/libraries"))
		if built := builtDependencies(t, synced, helm, "shop"); len(built) != len(shop.Dependencies) {
			t.Errorf("Helm built %d dependencies", len(built))
		}
		Contains(t, string(helm.Read("shop/Chart.yaml")), "oci://"+synced.Host+"/charts.example/libraries")

		helm.Run("pull", "--untar", "--untardir", "pulled", "shop", "--repo", pulling.URL("/charts.example/stable"))
		helm.Run("dependency", "update", "--plain-http", "pulled/shop")
		Contains(t, helm.Run("template", "pulled/shop"), "jobRunner", "a___b")
	})

	own := shop.Dir(t)
	synced.Exit(0, []string{"rewrite", own}, "cannot carry the name jobRunner")
	synced.Run("rewrite", "--check", own)
	NewClient(t, "helm4").Run("dependency", "update", "--plain-http", own)
}
