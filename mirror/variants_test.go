package mirror_test

import (
	"slices"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
)

func TestAVariantPointsItsDependenciesAtItsTargetAndIsMadeOnce(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.AddSignedChart("charts", webChart.Archive(), provenance)
	mustSyncWeb(t, site, classicRepo)
	original := storedChart(t, site, webRepo)
	configured := site.Config().Targets()[0]
	if original.Record.Chart.Variants[configured] == "" {
		t.Errorf("the sync made the variants %v", original.Record.Chart.Variants)
	}

	var made []digest.Digest
	for _, target := range []string{configured, "oci://other.example", configured, "oci://other.example"} {
		d, err := site.Variant(t.Context(), original, target)
		must(t, err)
		variant, err := site.Store().Manifests.Chart(t.Context(), webRepo, d)
		must(t, err)
		if got := variant.Metadata.Dependencies[0].Repository; got != target+"/up.example/charts" || variant.Provenance != "" {
			t.Errorf("for %s the dependency is at %s, and the provenance is %q", target, got, variant.Provenance)
		}
		made = append(made, d)
	}
	recorded := storedChart(t, site, webRepo).Record.Variants()
	if !slices.Equal(made[:2], made[2:]) || !slices.Equal(recorded, slices.Sorted(slices.Values(made[:2]))) {
		t.Errorf("it served %v, and recorded %v", made, recorded)
	}
	site.ExpectTag(webRepo, "1.0.0", original.Manifest)
}

func TestAPushedChartAndOneWithNoDependenciesAreServedAsTheyAre(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.AddChart("charts", archiveOf("web", "1.0.0"))
	mustSyncWeb(t, site, classicRepo)
	push(t, site, "mine/web", "1.0.0", upstream.ChartArtifact(webChart.Archive(), nil))
	for _, repo := range []string{webRepo, "mine/web"} {
		chart := storedChart(t, site, repo)
		if d, err := site.Variant(t.Context(), chart, "oci://other.example"); err != nil || d != chart.Manifest {
			t.Errorf("%s is served as %s (%v), want %s", repo, d, err, chart.Manifest)
		}
	}
}
