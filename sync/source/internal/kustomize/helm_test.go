package kustomize

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

func TestChartsAreAddedAtTheirLines(t *testing.T) {
	buildTop(t, files{
		"vendor/own/Chart.yaml": "{apiVersion: v2, name: own, version: 1.0.0}",
		"kustomization.yaml": `helmGlobals: {chartHome: vendor}
helmCharts:
- {name: a, repo: "https://charts.test/", version: 1.2.3}
- {name: b, repo: "oci://r.test/charts", version: 2.0.0}
- {name: own}
- {name: gone}
helmChartInflationGenerator:
- {chartName: c, chartRepoUrl: "https://charts.test", chartVersion: 3.0.0}`,
	}).Expect(t, "chart https://charts.test a 1.2.3 (kustomization.yaml:3)", "chart oci://r.test/charts b 2.0.0 (kustomization.yaml:4)",
		"chart local (kustomization.yaml:5)", "unresolved (kustomization.yaml:6)", "chart https://charts.test c 3.0.0 (kustomization.yaml:8)")
}

func TestValuesAreMergedAsValuesMergeSays(t *testing.T) {
	for merge, want := range map[string]string{
		"override": "a: inline b: file c: inline d: more",
		"merge":    "a: file b: file c: inline d: more",
		"replace":  "a: inline c: inline d: more",
	} {
		r := buildTop(t, files{"values.yaml": "{a: file, b: file}", "more.yaml": "d: more", "kustomization.yaml": `helmCharts:
- {name: a, repo: "https://charts.test", valuesFile: values.yaml, additionalValuesFiles: [more.yaml], valuesInline: {a: inline, c: inline}, valuesMerge: ` + merge + "}"})
		if got := bytes.Join(bytes.Fields(bytes.Join(r.Releases[0].Rendering.Values, nil)), []byte(" ")); string(got) != want {
			t.Errorf("%s gives %s, want %s", merge, got, want)
		}
	}
}

func TestChartGetsWhatEachLevelWouldDoToItsObjects(t *testing.T) {
	r := build(t, sitetest.Case{Files: files{
		"base/patch.yaml": podText("rendered", "r.test/patched:1"),
		"base/kustomization.yaml": `{helmCharts: [{name: a, repo: "https://charts.test", version: 1.0.0, releaseName: rel, kubeVersion: 1.30.0}],
  patches: [{path: patch.yaml}]}`,
		"other/kustomization.yaml": "images: [{name: unrelated, newTag: x}]",
		"part/kustomization.yaml":  "{kind: Component, images: [{name: a, newTag: part}]}",
		"kustomization.yaml": `{resources: [base, other], components: [part], configMapGenerator: [{name: c, literals: [tag=v9]}],
  replacements: [{source: {name: c, fieldPath: data.tag}, targets: [{select: {kind: Pod}}]}]}`,
	}}, ".", Overlay{Namespace: "prod"})
	r.Expect(t, "chart https://charts.test a 1.0.0 (base/kustomization.yaml:1)")
	got := r.Releases[0].Rendering
	if fmt.Sprintln(got.Release, got.Namespace, got.KubeVersion, len(got.Overlays)) != "rel prod 1.30.0 3\n" {
		t.Fatalf("got %s %s %s %s", got.Release, got.Namespace, got.KubeVersion, got.Overlays)
	}
	for i, want := range []string{"r.test/patched:1", `"newTag":"part"`, `"sourceValue":"v9"`} {
		if text := string(got.Overlays[i]); !strings.Contains(text, want) || strings.Contains(text, `"path"`) {
			t.Errorf("overlay %d is %s, and should have %s", i, text, want)
		}
	}
}
