package k0rdent

import (
	"maps"
	"strconv"
	"testing"

	"github.com/atoll/atoll/sync/source/internal/flux"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

func object(kind, name, spec string) string {
	return sitetest.Object(group+"/v1beta1", kind, name, "spec: {"+spec+"}")
}

func fluxSource(kind, name, url string) string {
	return sitetest.Object("source.toolkit.fluxcd.io/v1", kind, name, "spec: {url: '"+url+"'}")
}

func chartTemplate(kind, name string) string {
	return object(kind, name, "helm: {chartSpec: {chart: "+name+", version: 1.0.0}}")
}

var repository = fluxSource(flux.HelmRepository, defaultRepository, "oci://r.example/own")

func run(t *testing.T, top string) sitetest.Result {
	t.Helper()
	readers := maps.Clone(Readers)
	maps.Copy(readers, flux.Readers)
	return sitetest.Case{Readers: readers, Files: sitetest.Files{
		"top.yaml":         top,
		"chart/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}",
		"app/pod.yaml":     sitetest.Pod("a", "r.example/app:1"),
	}}.Apply(t, "top.yaml")
}

func TestAUsedTemplateIsRenderedOnlyWithItsUsersValues(t *testing.T) {
	const services = "services: [{name: s, template: t, values: 'a: 1'}, {name: disabled, template: gone, disable: true}]"
	for name, top := range map[string]string{
		"MultiClusterService": object("MultiClusterService", "u", "serviceSpec: {"+services+"}") + chartTemplate("ServiceTemplate", "t"),
		"ServiceSet":          object("ServiceSet", "u", services) + chartTemplate("ServiceTemplate", "t"),
		"ClusterDeployment":   object("ClusterDeployment", "u", "template: t, config: {a: 1}") + chartTemplate("ClusterTemplate", "t"),
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, top+repository)
			got.Expect(t, "chart oci://r.example/own t 1.0.0 (top.yaml:1)")
			got.ExpectValues(t, "a: 1")
		})
	}
}

func TestAMissingTemplateHoldsUpNoOther(t *testing.T) {
	got := run(t, object("ClusterDeployment", "u", "template: gone, serviceSpec: {services: [{name: s, template: t}]}")+chartTemplate("ServiceTemplate", "t")+repository)
	got.Expect(t, "unresolved (top.yaml:1)", "chart oci://r.example/own t 1.0.0 (top.yaml:1)")
	got.ExpectMessage(t, "ClusterTemplate gone")
}

func TestAnUnusedTemplateIsReadFromEachKindOfSource(t *testing.T) {
	const own = "localSourceRef: {kind: GitRepository, name: flux-system}"
	for spec, want := range map[string]string{
		"helm: {chartSpec: {chart: c, sourceRef: {kind: HelmRepository, name: x}}}":              "chart https://charts.example c (top.yaml:1)",
		"helm: {chartSource: {path: chart, " + own + "}}":                                        "chart local (top.yaml:1)",
		"kustomize: {path: app, remoteSourceSpec: {git: {url: '" + sitetest.CheckoutURL + "'}}}": "image r.example/app:1 (app/pod.yaml:1)",
		"resources: {path: app, " + own + "}":                                                    "image r.example/app:1 (app/pod.yaml:1)",
		"resources: {localSourceRef: {kind: Secret, name: m}}":                                   "image r.example/held:1 (top.yaml:3)",
		"resources: {remoteSourceSpec: {bucket: {bucketName: b}}}":                               "unresolved (top.yaml:1)",
	} {
		t.Run(spec, func(t *testing.T) {
			run(t, object("ServiceTemplate", "t", spec)+fluxSource(flux.HelmRepository, "x", "https://charts.example")+
				sitetest.Object("v1", "Secret", "m", "stringData: {a: "+strconv.Quote(sitetest.Pod("a", "r.example/held:1"))+"}")).Expect(t, want)
		})
	}
}

func TestTheSourceOfAnUnusedTemplateIsListedOnce(t *testing.T) {
	run(t, fluxSource(flux.OCIRepository, "x", "oci://r.example/c")+object("ServiceTemplate", "t", "helm: {chartRef: {kind: OCIRepository, name: x}}")).
		Expect(t, "chart oci://r.example c latest (top.yaml:2)")
}

func TestTheDefaultRepositoryIsAsTheSourcesShowIt(t *testing.T) {
	const shown = "chart oci://r.example/own t 1.0.0 (top.yaml:1)"
	for name, tt := range map[string]struct {
		more string
		want []string
	}{
		"nowhere": {"", []string{"chart " + defaultURL + " t 1.0.0 (top.yaml:1)", "warning (top.yaml:1)"}},
		"in values": {
			sitetest.Object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "kcm",
				"spec: {chartRef: {kind: OCIRepository, name: kcm}, values: {controller: {templatesRepoURL: 'oci://r.example/own'}}}") +
				fluxSource(flux.OCIRepository, "kcm", "oci://r.example/kcm"),
			[]string{shown, "chart oci://r.example kcm latest (top.yaml:2)"},
		},
	} {
		t.Run(name, func(t *testing.T) { run(t, chartTemplate("ProviderTemplate", "t")+tt.more).Expect(t, tt.want...) })
	}
}

func TestAManagementTakesItsTemplatesFromItsRelease(t *testing.T) {
	run(t, object("Management", "kcm", "release: r, core: {kcm: {config: {controller: {templatesRepoURL: 'oci://r.example/m'}}}, capi: {template: b}}, providers: [{name: p}]")+
		object("Release", "r", "version: 2.0.0, kcm: {template: a}, capi: {template: old}, providers: [{name: p, template: c}]")+
		chartTemplate("ProviderTemplate", "a")+chartTemplate("ProviderTemplate", "b")+chartTemplate("ProviderTemplate", "c"),
	).Expect(t, "chart oci://r.example/m a 1.0.0 (top.yaml:1)", "chart oci://r.example/m b 1.0.0 (top.yaml:1)", "chart oci://r.example/m c 1.0.0 (top.yaml:1)",
		"chart oci://r.example/m kcm-templates 2.0.0 (top.yaml:2)")
}

func TestAReleaseThatNoSourceHasIsAskedOfItsChart(t *testing.T) {
	got := run(t, object("Management", "kcm", "release: kcm-1-2-3")+repository)
	got.Expect(t, "chart oci://r.example/own kcm-templates 1.2.3 (top.yaml:1)", "unresolved (top.yaml:1)") // nothing renders it here
	got.ExpectValues(t, "createRelease: true")
}
