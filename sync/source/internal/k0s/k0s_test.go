package k0s

import (
	"testing"

	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

func run(t *testing.T, top string) sitetest.Result {
	t.Helper()
	return sitetest.Case{Readers: Readers, Files: sitetest.Files{"top.yaml": top}}.Apply(t, "top.yaml")
}

func clusterConfig(charts string) string {
	return sitetest.Object("k0s.k0sproject.io/v1beta1", "ClusterConfig", "k0s",
		"spec: {extensions: {helm: {repositories: [{name: known, url: 'https://known.example'}], charts: ["+charts+"]}}}")
}

func TestAChartFindsItsRepository(t *testing.T) {
	for spec, want := range map[string]string{
		"chartName: known/c, version: 1.0.0":                       "chart https://known.example c 1.0.0",
		"chartName: x/c, repository: {url: 'https://own.example'}": "chart https://own.example c",
		"chartName: 'oci://r.example/c', version: 1.0.0":           "chart oci://r.example c 1.0.0",
		"chartName: other/c":                                       "unresolved",
	} {
		t.Run(spec, func(t *testing.T) {
			run(t, sitetest.Object("helm.k0sproject.io/v1beta1", "Chart", "a", "spec: {"+spec+"}")+clusterConfig("")).Expect(t, want+" (top.yaml:1)")
		})
	}
}

func TestAConfigInstallsItsCharts(t *testing.T) {
	got := run(t, clusterConfig("{name: a, chartname: known/c, values: 'a: 1'}"))
	got.Expect(t, "chart https://known.example c (top.yaml:1)")
	got.ExpectValues(t, "a: 1")
}

func TestAChartInsideAnotherObjectIsInstalled(t *testing.T) {
	const chart = "{apiVersion: helm.k0sproject.io/v1beta1, kind: Chart, metadata: {name: a}, spec: {chartName: 'oci://r.example/c'}}"
	holder := sitetest.Object("a.example/v1", "ControlPlane", "cp", `spec: {files: [{content: "`+chart+`"}]}`)
	run(t, holder).Expect(t, "chart oci://r.example c (top.yaml:1)")
}
