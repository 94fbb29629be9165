package flux

import (
	"reflect"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

const (
	bySpec = "chart: {spec: {chart: c, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts}}}, "
	byRef  = "chartRef: {kind: OCIRepository, name: chart}, "
	found  = "chart https://charts.example c 1.0.0 (top.yaml:1)"
)

var (
	charts     = source(HelmRepository, "charts", "url: 'https://charts.example'")
	someDigest = "sha256:" + strings.Repeat("a", 64)
)

func TestAReleaseFindsItsChart(t *testing.T) {
	oci := func(ref string) string {
		return release("r", byRef) + source(OCIRepository, "chart", "url: 'oci://r.example/org/c', ref: {"+ref+"}")
	}
	for name, tt := range map[string]struct{ top, want string }{
		"classic": {release("r", bySpec) + charts, "https://charts.example c 1.0.0"},
		"in another namespace": {
			release("a/r", "chart: {spec: {chart: c, sourceRef: {kind: HelmRepository, name: x, namespace: b}}}") +
				source(HelmRepository, "a/x", "url: 'https://a.example'") + source(HelmRepository, "b/x", "url: 'https://b.example'"),
			"https://b.example c",
		},
		"with a path in its name": {
			release("r", "chart: {spec: {chart: org/c, version: 1.x, sourceRef: {kind: HelmRepository, name: x}}}") + source(HelmRepository, "x", "type: oci, url: 'oci://r.example/'"),
			"oci://r.example/org c 1.x",
		},
		"by a HelmChart": {
			release("r", "chartRef: {kind: HelmChart, name: x}") + source(helmChart, "x", "chart: c, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts}") + charts,
			"https://charts.example c 1.0.0",
		},
		"no ref":             {oci(""), "oci://r.example/org c latest"},
		"semver outranks it": {oci("tag: 1.0.0, semver: 2.x"), "oci://r.example/org c 2.x"},
		"digest":             {oci("digest: '" + someDigest + "'"), "oci://r.example/org c " + someDigest},
		"digest in the tag":  {oci("tag: '1.0.0@" + someDigest + "'"), "oci://r.example/org c 1.0.0 " + someDigest},
	} {
		t.Run(name, func(t *testing.T) { readTop(t, tt.top).Expect(t, "chart "+tt.want+" (top.yaml:1)") })
	}
}

func TestATagIsNoRange(t *testing.T) {
	got := readTop(t, release("r", byRef)+source(OCIRepository, "chart", "url: 'oci://r.example/c', ref: {tag: '1.2'}"))
	if tag := got.Releases[0].Tag; tag != "1.2" {
		t.Errorf("the tag is %q", tag)
	}
}

func TestAMissingSourceIsUnresolvedWithItsChart(t *testing.T) {
	got := readTop(t, release("r", bySpec))
	got.Expect(t, "unresolved (top.yaml:1)")
	got.ExpectMessage(t, "chart c 1.0.0", "HelmRepository charts")
}

func TestWhatNothingUsesIsFetchedButNotInstalled(t *testing.T) {
	got := readTop(t, source(OCIRepository, "a", "url: 'oci://r.example/a'")+
		source(OCIRepository, "b", "url: 'oci://r.example/b', ref: {tag: 1.0.0}, layerSelector: {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip}")+
		source(helmChart, "c", "chart: c, sourceRef: {kind: HelmRepository, name: charts}")+charts)
	got.Expect(t, "artifact r.example/a:latest (top.yaml:1)", "chart oci://r.example b 1.0.0 (top.yaml:2)", "chart https://charts.example c (top.yaml:3)")
	for _, r := range got.Releases {
		if r.Chart.Images != config.ImagesNone {
			t.Errorf("%s wants its images", r.Chart.Name)
		}
	}
}

func TestValuesAreMergedInFluxsOrder(t *testing.T) {
	readTop(t, release("r", bySpec+`values: {c: inline, list: [{keep: 1}], set: inline}, valuesFrom: [
		{kind: ConfigMap, name: m}, {kind: Secret, name: s, valuesKey: more}, {kind: ConfigMap, name: gone, optional: true},
		{kind: ConfigMap, name: m, valuesKey: gone, optional: true},
		{kind: Secret, name: s, valuesKey: plain, targetPath: to.number}, {kind: Secret, name: s, valuesKey: quoted, targetPath: to.text},
		{kind: Secret, name: s, valuesKey: list, targetPath: to.literal, literal: true}, {kind: Secret, name: s, valuesKey: plain, targetPath: set}]`)+
		charts+configMap("m", `values.yaml: "{a: m, b: m, c: m}"`)+secret("s", `more: "b: s", plain: "1", quoted: "'1'", list: "{a,b}"`),
	).ExpectValues(t, `{a: m, b: s, c: inline, list: [{keep: 1}], set: inline, to: {number: 1, text: "1", literal: "{a,b}"}}`)
}

func TestValuesThatCannotBeHadLeaveTheChart(t *testing.T) {
	const tag = "{kind: Secret, name: s, valuesKey: app-tag, targetPath: tag}"
	for name, tt := range map[string]struct {
		from, more string
		vars       map[string]string
		values     string
		notes      []string
	}{
		"an absent Secret":    {"{kind: Secret, name: s}", "", nil, "", []string{"warning (top.yaml:1)"}},
		"an encrypted Secret": {"{kind: Secret, name: s}", secret("s", "values.yaml: "+encrypted), nil, "", []string{"warning (top.yaml:1)"}},
		"an absent ConfigMap": {"{kind: ConfigMap, name: m}", "", nil, "", []string{"unresolved (top.yaml:1)"}},
		"an absent key":       {"{kind: ConfigMap, name: m}", configMap("m", ""), nil, "", []string{"unresolved (top.yaml:1)"}},
		"a placeholder":       {tag, "", nil, "tag: " + site.Unknown("app-tag"), nil},
		"given by vars":       {tag, secret("s", "app-tag: "+encrypted), map[string]string{"APP_TAG": "v1"}, "tag: v1", nil},
	} {
		t.Run(name, func(t *testing.T) {
			got := read(t, sitetest.Case{Source: withVars(tt.vars), Files: files{"top.yaml": release("r", bySpec+"valuesFrom: ["+tt.from+"]") + charts + tt.more}})
			got.Expect(t, append(tt.notes, found)...)
			got.ExpectValues(t, tt.values)
		})
	}
}

func TestAReleaseIsRenderedAsFluxInstallsIt(t *testing.T) {
	got := readTop(t, release("own/r", `targetNamespace: target, postRenderers: [{kustomize: {images: [{name: a, newTag: b}]}}],
		chart: {spec: {chart: c, valuesFile: old.yaml, valuesFiles: [./prod.yaml], ignoreMissingValuesFiles: true, sourceRef: {kind: HelmRepository, name: charts}}}`)+charts,
	).Releases[0].Rendering
	want := []mirror.ValuesFile{{Name: "old.yaml", Default: true, Optional: true}, {Name: "prod.yaml", Default: true, Optional: true}}
	if got.Release != "target-r" || got.Namespace != "target" || !reflect.DeepEqual(got.ValuesFiles, want) || !strings.Contains(string(got.Overlays[0]), `"newTag":"b"`) {
		t.Errorf("got %+v", got)
	}
	if name := shortened(strings.Repeat("a", 54)); len(name) != 53 {
		t.Errorf("a long name became %s", name)
	}
}

func TestAChartInGitTakesValuesFilesFromTheRoot(t *testing.T) {
	got := read(t, sitetest.Case{Files: files{
		"top.yaml":             release("r", "values: {c: inline}, chart: {spec: {"+own+"chart: ./charts/c, valuesFiles: [charts/c/values.yaml, ./env/prod.yaml]}}"),
		"charts/c/Chart.yaml":  "{apiVersion: v2, name: c, version: 1.0.0}",
		"charts/c/values.yaml": "{a: own, b: own}",
		"env/prod.yaml":        "{b: prod, c: prod}",
	}})
	got.Expect(t, "chart local (top.yaml:1)")
	got.ExpectValues(t, "{a: own, b: prod, c: inline}")
}
