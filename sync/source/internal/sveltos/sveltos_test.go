package sveltos

import (
	"strconv"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

const (
	classic = "repositoryURL: 'https://charts.example', repositoryName: repo, chartName: repo/c, releaseName: r, releaseNamespace: ns, "
	found   = "chart https://charts.example c (top.yaml:1)"
	warning = "warning (top.yaml:1)"
)

func profile(spec string) string {
	return sitetest.Object(group+"/v1beta1", "ClusterProfile", "p", "spec: {"+spec+"}")
}

func configMap(name, key, text string) string {
	return sitetest.Object("v1", "ConfigMap", name, "data: {"+key+": "+strconv.Quote(text)+"}")
}

func secret(name, text string) string {
	return sitetest.Object("v1", "Secret", name, "stringData: {a.yaml: "+strconv.Quote(text)+"}")
}

func asTemplate(object string) string {
	return strings.Replace(object, "metadata: {", "metadata: {annotations: {projectsveltos.io/template: ok}, ", 1)
}

func run(t *testing.T, top string, vars map[string]string) sitetest.Result {
	t.Helper()
	return sitetest.Case{Readers: Readers, Source: config.Source{Vars: vars}, Files: sitetest.Files{
		"top.yaml":                 top,
		"chart/Chart.yaml":         "{apiVersion: v2, name: c, version: 1.0.0}",
		"plain/deep/pod.yaml":      sitetest.Pod("a", "r.example/plain:1"),
		"built/kustomization.yaml": "resources: [pod.yaml]",
		"built/pod.yaml":           sitetest.Pod("a", "r.example/built:{{ .Tag }}"),
	}}.Apply(t, "top.yaml")
}

func TestAProfileNamesItsCharts(t *testing.T) {
	const byLabel = `chartVersion: '{{ index .Cluster.metadata.labels "app-version" }}'`
	for name, tt := range map[string]struct {
		charts string
		vars   map[string]string
		want   []string
	}{
		"with the repository's prefix": {"{" + classic + "}", nil, []string{found}},
		"in a registry": {
			"{repositoryURL: 'oci://r.example/org', repositoryName: repo, chartName: sub/c, chartVersion: 1.0.0}", nil,
			[]string{"chart oci://r.example/org/sub c 1.0.0 (top.yaml:1)"},
		},
		"in a Flux source":        {"{repositoryURL: 'gitrepository://flux-system/flux-system/chart'}", nil, []string{"chart local (top.yaml:1)"}},
		"to be uninstalled":       {"{" + classic + "helmChartAction: Uninstall}", nil, nil},
		"by the cluster":          {"{" + classic + byLabel + "}, {" + classic + "}", nil, []string{"unresolved (top.yaml:1)", found}},
		"by the cluster, in vars": {"{" + classic + byLabel + "}", map[string]string{"CLUSTER_APP_VERSION": "2.0.0"}, []string{"chart https://charts.example c 2.0.0 (top.yaml:1)"}},
	} {
		t.Run(name, func(t *testing.T) { run(t, profile("helmCharts: ["+tt.charts+"]"), tt.vars).Expect(t, tt.want...) })
	}
}

func TestValuesAreTemplatesOverAnUnknownCluster(t *testing.T) {
	for name, tt := range map[string]struct {
		values, want string
		notes        []string
	}{
		"a field":    {"a: {{ .Cluster.spec.some.field | quote }}", "a: " + site.Unknown("cluster field"), nil},
		"a resource": {`{a: {{ getField "Known" "data.tag" }}, b: {{ (getResource "Known").data.tag }} }`, "{a: v1, b: v1}", nil},
		"a choice":   {`{{ .Cluster.metadata | dig "annotations" "x" "a: 1" | fromYaml | toYaml }}`, "a: 1", []string{warning}},
		"a failure": {
			"tag: v1\n{{ range .Cluster.spec.blocks }}\ncidr: {{ . }}\n{{ end }}\n", "{tag: v1, cidr: " + site.Unknown("cluster value") + "}", []string{warning},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, profile("templateResourceRefs: [{identifier: Known, resource: {apiVersion: v1, kind: ConfigMap, name: known}}], "+
				"helmCharts: [{"+classic+"values: "+strconv.Quote(tt.values)+"}]")+configMap("known", "tag", "v1"), nil)
			got.Expect(t, append(tt.notes, found)...)
			got.ExpectValues(t, tt.want)
		})
	}
}

func TestValuesFromOutrankValuesAndTemplatesComeLast(t *testing.T) {
	got := run(t, profile("patches: [{target: {kind: Pod}, patch: '[]'}], helmCharts: [{"+classic+`values: "{a: inline, b: inline}", valuesFrom: [
		{kind: ConfigMap, name: template}, {kind: ConfigMap, name: plain}, {kind: Secret, name: gone}, {kind: ConfigMap, name: "{{ .Cluster.metadata.name }}"}]}]`)+
		asTemplate(configMap("template", "v", `c: {{ upper "t" }}`))+configMap("plain", "v", "{b: '{{ plain }}', c: plain}"), nil)
	got.Expect(t, found, warning, warning)
	got.ExpectValues(t, "{a: inline, b: '{{ plain }}', c: T}")
	if r := got.Releases[0].Rendering; r.Release != "r" || r.Namespace != "ns" || len(r.Overlays) != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestPoliciesAndKustomizationsAreApplied(t *testing.T) {
	const own = "kind: GitRepository, name: flux-system, "
	run(t, profile("policyRefs: [{kind: ConfigMap, name: gone}, {kind: Secret, name: pods}, {"+own+"path: plain}, {kind: GitRepository, name: gone, optional: true}], "+
		"kustomizationRefs: [{"+own+"path: built, values: {Tag: v2}}]")+
		asTemplate(secret("pods", sitetest.Pod("{{ .Cluster.metadata.name }}", "r.example/held:1"))), nil,
	).Expect(t, "unresolved (top.yaml:1)", "image r.example/held:1 (top.yaml:2)", "image r.example/plain:1 (plain/deep/pod.yaml:1)", "image r.example/built:v2 (built/pod.yaml:1)")
}

func TestAProfileThatDeploysItselfEnds(t *testing.T) {
	self := profile("policyRefs: [{kind: Secret, name: self}]")
	run(t, self+secret("self", self+sitetest.Pod("a", "r.example/a:1")), nil).Expect(t, "image r.example/a:1 (top.yaml:2)")
}

func TestASubmoduleInAPolicysFolderDropsNoOtherFile(t *testing.T) {
	const url = "https://git.example.com/other.git"
	top := sitetest.Object("source.toolkit.fluxcd.io/v1", "GitRepository", "other", "spec: {url: '"+url+"', recurseSubmodules: true}") +
		profile("policyRefs: [{kind: GitRepository, name: other}]")
	sitetest.Case{
		Files:   sitetest.Files{"top.yaml": top},
		Readers: Readers,
		Remote:  map[string]sitetest.Files{url: {"lib/" + sitetest.Submodule: "", "web/pod.yaml": sitetest.Pod("web", "r.io/web:1")}},
	}.Apply(t, "top.yaml").Expect(t, "warning (top.yaml:1)", "unresolved ("+url+"//lib:1)", "image r.io/web:1 ("+url+"//web/pod.yaml:1)")
}
