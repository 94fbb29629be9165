package mirror_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
	"github.com/atoll/atoll/registry/graph"
)

func TestAPushedChartsDependenciesAreReadFromItsArchive(t *testing.T) {
	site := mirrortest.New(t, "")
	pushChart := func(repo string, chart upstream.Chart) {
		push(t, site, repo, chart.Version, upstream.ChartArtifact(chart.Archive(), nil))
	}
	pushChart(dbRepo, dbChart)
	pushChart("mine/common", upstream.Chart{Name: "common", Version: "1.2.0"})
	pushChart("mine/shop", upstream.Chart{Name: "shop", Version: "1.0.0", Dependencies: []upstream.Dependency{
		{Name: "common", Version: "^1", Repository: "oci://localhost:5000/mine"},
		{Name: "queue", Version: "2.0.0", Repository: classicRepo},
		{Name: "db", Version: "1.0.0", Repository: classicRepo, Vendored: &dbChart},
		{Name: "cache", Version: "1.0.0", Repository: classicRepo, Vendored: &upstream.Chart{Name: "cache", Version: "1.0.0"}},
	}})

	root := &graph.Root{Edge: graph.Edge{Repo: "mine/shop", Version: "1.0.0"}}
	g, err := graph.Walk(t.Context(), site.Stored(), []*graph.Root{root}, site.ImageFilter())
	must(t, err)
	gaps, err := g.Missing(t.Context(), site.CheckBlob)
	must(t, err)

	found := map[string]string{}
	for _, chart := range root.To.Charts() {
		found[chart.Repo] = chart.Version
	}
	if diff := cmp.Diff(map[string]string{"mine/shop": "1.0.0", "mine/common": "1.2.0", dbRepo: "1.0.0"}, found); diff != "" {
		t.Errorf("the charts (-want +got):\n%s", diff)
	}
	// Helm installs cache from the chart's own charts/ folder.
	if len(gaps) != 1 || gaps[0].Problem().Error() != "dependency queue 2.0.0: not in the store" {
		t.Errorf("the gaps are %v", gaps)
	}
	if requests := site.Up.Requests(); len(requests) > 0 {
		t.Errorf("the upstream was asked %v", requests)
	}
}
