package argocd

import (
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

func ownChart(helm string, f files) files {
	f["app.yaml"] = app("source: {" + here + ", path: c, helm: {" + helm + "}}")
	f["c/Chart.yaml"] = chartYAML
	return f
}

func TestValuesFollowArgoCDsPrecedence(t *testing.T) {
	expectValues(t, read(t, ownChart(`
		fileParameters: [{name: f, path: f.txt}],
		parameters: [{name: e, value: '5', forceString: true}, {name: d, value: '4'}, {name: e, value: '4'}, {name: f, value: '4'}],
		values: 'ignored: true', valuesObject: {c: 3, d: 3}, valueFiles: [one.yaml, /two.yaml]`,
		files{"c/one.yaml": "{a: 1, b: 1}", "two.yaml": "{b: 2, c: 2}", "c/f.txt": `{x,y\z}`})),
		`{"a":1,"b":2,"c":3,"d":4,"e":"5","f":"{x,y\\z}"}`)
}

func TestParametersTakeCommasAndTheBuildEnvironment(t *testing.T) {
	t.Setenv("OF_THE_PROCESS", "leaked")
	expectValues(t, read(t, ownChart(`parameters: [{name: a, value: 'x,y\,z'}, {name: b, value: '{x,y}'},
		{name: c, value: '$ARGOCD_APP_NAME.${ARGOCD_APP_NAMESPACE}$OF_THE_PROCESS$$'}, {name: d, value: $ARGOCD_APP_REVISION}]`, files{})),
		`{"a":"x,y,z","b":["x","y"],"c":"shop.retail$","d":"`+site.Unknown("ARGOCD_APP_REVISION")+`"}`)
}

func TestANamedValueFileKeepsItsPlaceAmongAPatternsMatches(t *testing.T) {
	expectValues(t, read(t, ownChart("valueFiles: [v/b.yaml, 'v/**/*.yaml']",
		files{"c/v/a.yaml": "{a: a, x: a}", "c/v/b.yaml": "{b: b, x: b}", "c/v/deep/c.yaml": "c: c"})), `{"a":"a","b":"b","c":"c","x":"a"}`)
}

func TestAMissingValueFileIsUnresolvedUnlessIgnored(t *testing.T) {
	const chart = "chart local (app.yaml:1)"
	read(t, ownChart("valueFiles: [gone.yaml, 'none-*.yaml']", files{})).Expect(t, chart, unresolved, unresolved)
	read(t, ownChart("valueFiles: [gone.yaml, 'none-*.yaml'], ignoreMissingValueFiles: true", files{})).Expect(t, chart)
}

func TestAChartsOwnValueFilesStandAmongTheOthers(t *testing.T) {
	r := run(t, sitetest.Case{
		Files:  files{"app.yaml": app("source: {" + web + ", helm: {valueFiles: ['https://f.example.com/v.yaml', ./prod.yaml], values: 'b: 2'}}")},
		Remote: map[string]files{"https://f.example.com/v.yaml": {"": "a: 1"}},
	})
	expectValues(t, r, `{"a":1}`, `{"b":2}`)
	if got := onlyRelease(t, r).Rendering.ValuesFiles; !slices.Equal(got, []mirror.ValuesFile{{Name: "prod.yaml", Before: 1}}) {
		t.Errorf("the chart's files are %+v", got)
	}
}

func TestHelmSecretsGiveUnknownValues(t *testing.T) {
	for _, scheme := range []string{"secrets://", "secrets+age-import:///keys/key.txt?", "secrets+gpg-import-kubernetes://argocd/keys#key.asc?"} {
		r := read(t, ownChart("valueFiles: ['"+scheme+"s.yaml']", files{"c/s.yaml": "token: ENC[AES256_GCM,data:x]\nsops: {version: 3}"}))
		r.Expect(t, "chart local (app.yaml:1)", warning)
		expectValues(t, r, `{"token":"`+site.Unknown("token")+`"}`)
	}
}

func TestTheReleaseIsNamedAfterTheApplicationByDefault(t *testing.T) {
	for helm, want := range map[string][]string{"": {"shop", "retail"}, "releaseName: r, namespace: ns, kubeVersion: 1.29.0": {"r", "ns", "1.29.0"}} {
		r := onlyRelease(t, read(t, ownChart(helm, files{}))).Rendering
		if got := []string{r.Release, r.Namespace, r.KubeVersion}; !slices.Equal(got[:len(want)], want) {
			t.Errorf("%q gives %q", helm, got)
		}
	}
}

func TestNoMessageRepeatsAValue(t *testing.T) {
	r := read(t, ownChart("values: 'a: [hunter2', valueFiles: [v.yaml], parameters: [{name: 'a[', value: hunter2}]", files{"c/v.yaml": "hunter2"}))
	if len(r.Unresolved) != 3 || strings.Contains(r.Messages(), "hunter2") {
		t.Error(r.Messages())
	}
}
