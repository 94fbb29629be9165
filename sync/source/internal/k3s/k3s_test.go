package k3s

import (
	"testing"

	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

func object(kind, spec string) string {
	return sitetest.Object(group+"/v1", kind, "kube-system/app", "spec: {"+spec+"}")
}

func run(t *testing.T, top string) sitetest.Result {
	t.Helper()
	return sitetest.Case{
		Readers: Readers, Files: sitetest.Files{"top.yaml": top}, Remote: map[string]sitetest.Files{"https://files.example/c.tgz": {"": "archive"}},
	}.Apply(t, "top.yaml")
}

func TestAChartIsNamedInEachWay(t *testing.T) {
	for spec, want := range map[string][]string{
		"repo: 'https://charts.example', chart: c, version: 1.0.0": {"chart https://charts.example c 1.0.0 (top.yaml:1)"},
		"chart: 'oci://r.example/org/c', version: 1.x":             {"chart oci://r.example/org c 1.x (top.yaml:1)"},
		"chart: 'oci://r.example:5000/c:1.0.0'":                    {"chart oci://r.example:5000 c 1.0.0 (top.yaml:1)"},
		"chart: 'https://files.example/c.tgz'":                     {"chart local (top.yaml:1)", "file https://files.example/c.tgz (top.yaml:1)"},
		"chart: ignored, chartContent: YXJjaGl2ZQ==":               {"chart local (top.yaml:1)"},
		"chart: 'https://%{KUBERNETES_API}%/static/charts/c.tgz'":  {"warning (top.yaml:1)"},
		"chartContent: '?'":                                        {"unresolved (top.yaml:1)"},
		"chart: stable/c":                                          {"unresolved (top.yaml:1)"},
	} {
		t.Run(spec, func(t *testing.T) { run(t, object("HelmChart", spec)).Expect(t, want...) })
	}
}

func TestAConfigOutranksTheChartsValuesAndSetOutranksBoth(t *testing.T) {
	got := run(t, object("HelmChart", `repo: 'https://charts.example', chart: c, targetNamespace: apps, valuesContent: "{a: own, b: own}",
		valuesSecrets: [{name: s, keys: [k]}, {name: gone, keys: [k]}], set: {d: 'x,y\,z', e: "true", f: 1, g: "1"}`)+
		object("HelmChartConfig", `valuesContent: "{c: config, d: config}"`)+
		sitetest.Object("v1", "Secret", "kube-system/s", `stringData: {k: "{b: secret, c: secret}"}`))
	got.Expect(t, "chart https://charts.example c (top.yaml:1)", "warning (top.yaml:1)")
	got.ExpectValues(t, `{a: own, b: secret, c: config, d: "x,y,z", e: true, f: 1, g: "1"}`)
	if r := got.Releases[0].Rendering; r.Release != "app" || r.Namespace != "apps" {
		t.Errorf("got %+v", r)
	}
}
