package argocd

import (
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

func clusterSecret(name, labels string) string {
	return "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: " + name + ", labels: {argocd.argoproj.io/secret-type: cluster, " + labels + "}}, " +
		"stringData: {name: " + name + ", server: 'https://" + name + "', config: hunter2}}"
}

func withVars(t *testing.T, f files, vars map[string]string) sitetest.Result {
	t.Helper()
	return run(t, sitetest.Case{Files: f, Source: config.Source{Vars: vars}})
}

func TestAClusterGeneratorReadsTheSecrets(t *testing.T) {
	secrets := clusterSecret("east", "env: prod") + clusterSecret("west", "env: dev")
	for generator, want := range map[string][]string{
		"{}":                                     {"east", "in-cluster", "west"},
		"{selector: {matchLabels: {env: prod}}}": {"east"},
		"{selector: {matchLabels: {env: none}}}": nil,
		"{selector: {matchExpressions: [{key: gpu, operator: DoesNotExist}]}}": {"east", "west"},
	} {
		r := read(t, files{"app.yaml": appSet("\ngenerators: [{clusters: "+generator+"}]"+installing("{{name}}", "")) + secrets})
		expectCharts(t, r, want...)
		if r.Messages() != "" {
			t.Error(r.Messages())
		}
	}
}

func TestAFlatListHasAllClustersButNotTheirLogins(t *testing.T) {
	const name = `{{ range .clusters }}{{ .values.id }}{{ index .metadata.labels "absent" }}{{ end }}{{ contains "hunter2" (toJson .) }}`
	set := appSet(goSyntax + "\ngenerators: [{clusters: {flatList: true, selector: {matchLabels: {a: b}}, values: {id: '{{ .name }}-'}}}]" + installing(name, ""))
	expectCharts(t, read(t, files{"app.yaml": set + clusterSecret("east", "a: b") + clusterSecret("west", "a: b")}), "east-west-false")
}

const byEnvironment = `
generators:
- merge:
    mergeKeys: [server]
    generators:
    - clusters: {selector: {matchLabels: {web: enabled}, matchExpressions: [{key: env, operator: NotIn, values: [lab]}]}, values: {chart: web, v: 1.0.0}}
    - clusters: {selector: {matchLabels: {env: staging}}, values: {v: 2.0.0}}
    - clusters: {selector: {matchLabels: {env: prod}}, values: {v: 3.0.0}}
    - clusters: {selector: {matchLabels: {env: lab}}, values: {v: 4.0.0}}`

func TestWithNoClusterEachVariantIsAssumed(t *testing.T) {
	for _, spec := range []string{
		byEnvironment + installing("{{values.chart}}", "{{values.v}}"),
		goSyntax + byEnvironment + installing("{{.values.chart}}", "{{.values.v}}"),
	} {
		for _, vars := range []map[string]string{nil, {"DOMAIN": "example.com", "name": "east"}} {
			r := withVars(t, files{"app.yaml": appSet(spec)}, vars)
			expectCharts(t, r, "web 1.0.0", "web 2.0.0", "web 3.0.0")
			if len(r.Warnings) != 1 {
				t.Errorf("want one warning:\n%s", r.Messages())
			}
		}
	}
}

func TestAnAssumedClusterHasEachLabelThatItsSelectorAllows(t *testing.T) {
	expectCharts(t, read(t, files{"app.yaml": appSet(`
generators:
- merge:
    mergeKeys: [server]
    generators:
    - clusters: {selector: {matchExpressions: [{key: env, operator: In, values: [dev, prod]}]}, values: {v: 1.0.0}}
    - clusters: {selector: {matchLabels: {env: prod}}, values: {v: 2.0.0}}
    - list: {elements: [{server: 'https://canary', values.v: 3.0.0}]}` + installing("{{metadata.labels.env}}", "{{values.v}}"))}),
		"dev 1.0.0", "dev 3.0.0", "prod 2.0.0", "prod 3.0.0")
}

func TestAnAssumedClusterGetsAValueThatOnlyOthersHave(t *testing.T) {
	const merge = `
generators:
- merge:
    mergeKeys: [server]
    generators:
    - clusters: {values: {chart: base}}
    - clusters: {selector: {matchLabels: {kubernetes: old}}, values: {chart: web, v: 1.0.0}}
    - clusters: {selector: {matchLabels: {kubernetes: new}}, values: {chart: web, v: 2.0.0}}`
	for _, spec := range []string{merge + installing("{{values.chart}}", "{{values.v}}"), goSyntax + merge + installing("{{.values.chart}}", "{{.values.v}}")} {
		expectCharts(t, read(t, files{"app.yaml": appSet(spec)}), "base 1.0.0", "web 1.0.0", "web 2.0.0")
	}
	withDefault := "\ngoTemplate: true" + merge + installing("web", `{{ if .values.v }}{{ .values.v }}{{ else }}0.1.0{{ end }}`)
	expectCharts(t, read(t, files{"app.yaml": appSet(withDefault)}), "web 0.1.0", "web 1.0.0", "web 2.0.0")
}

func TestVarsDescribeOneCluster(t *testing.T) {
	f := files{"app.yaml": appSet(byEnvironment + installing("{{values.chart}}", "{{values.v}}"))}
	withVars(t, f, map[string]string{"web": "enabled", "metadata.labels.env": "prod"}).Expect(t, "chart https://charts.example.com web 3.0.0 (app.yaml:1)")
}

func TestSetsThatDoNotSelectTheClusterOfVarsShareOneWarning(t *testing.T) {
	set := appSet(byEnvironment + installing("{{values.chart}}", "{{values.v}}"))
	r := withVars(t, files{"app.yaml": set + "\n---\n" + strings.Replace(set, "fleet", "other", 1)}, map[string]string{"env": "prod"})
	r.ExpectMessage(t, "does not match a cluster generator's selector")
	if len(r.Lines()) != 2 || len(r.Warnings) != 2 || r.Warnings[0].Err.Error() != r.Warnings[1].Err.Error() {
		t.Errorf("found %q\n%s", r.Lines(), r.Messages())
	}
}

func TestAnUnknownParameterInANameIsUnresolvedUntilVarsGiveIt(t *testing.T) {
	const clusters = "\ngenerators: [{clusters: {}}]"
	for _, spec := range []string{
		clusters + installing("web", "{{metadata.annotations.web_version}}"),
		goSyntax + clusters + installing("web", `{{ index .metadata.annotations "web_version" }}`),
	} {
		f := files{"app.yaml": appSet(spec)}
		r := read(t, f)
		r.Expect(t, unresolved, warning)
		r.ExpectMessage(t, "${METADATA_ANNOTATIONS_WEB_VERSION}")
		for _, key := range []string{"web_version", "metadata.annotations.web_version", "METADATA_ANNOTATIONS_WEB_VERSION"} {
			expectCharts(t, withVars(t, f, map[string]string{key: "1.0.0"}), "web 1.0.0")
		}
	}
}

func TestValuesOfAnUnknownRepositoryAreLookedForInTheCheckout(t *testing.T) {
	r := read(t, files{"all/web.yaml": "a: 1", "app.yaml": appSet(`
generators: [{clusters: {}}]
template:
  spec:
    sources:
    - {repoURL: '{{metadata.annotations.url}}', targetRevision: '{{metadata.annotations.revision}}', ref: v}
    - {` + web + `, helm: {ignoreMissingValueFiles: true, valueFiles: ['$v/{{metadata.annotations.base}}all/web.yaml', '$v/{{name}}/all/web.yaml']}}`)})
	r.Expect(t, webLine, warning, warning, warning, warning)
	expectValues(t, r, `{"a":1}`)
	if strings.Contains(r.Messages(), "atoll-unknown") {
		t.Error(r.Messages())
	}
}
