package argocd

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

// installing returns a template for a chart, and expectCharts checks which were found, as NAME VERSION.
func installing(name, version string) string {
	return fmt.Sprintf("\ntemplate: {metadata: {name: app}, spec: {source: {repoURL: 'https://charts.example.com', chart: '%s', targetRevision: '%s'}}}", name, version)
}

func expectCharts(t *testing.T, r sitetest.Result, want ...string) {
	t.Helper()
	var got []string
	for _, release := range r.Releases {
		got = append(got, strings.TrimSpace(release.Chart.Name+" "+release.Version))
	}
	slices.Sort(got)
	if got = slices.Compact(got); !slices.Equal(got, want) || len(r.Unresolved) > 0 {
		t.Errorf("found %q, want %q\n%s", got, want, r.Messages())
	}
}

const goSyntax = "\ngoTemplate: true\ngoTemplateOptions: [missingkey=error]"

func TestAListGivesAnApplicationForEachElementThatTheSelectorKeeps(t *testing.T) {
	const list = `
generators:
- list:
    elements: [{name: a, values: {v: 1.0.0}}, {name: b, values: {v: 9.0.0}}]
    elementsYaml: '[{name: c, values: {v: 2.0.0}}]'
  selector: {matchExpressions: [{key: values.v, operator: NotIn, values: [9.0.0]}]}`
	expectCharts(t, read(t, files{"app.yaml": appSet(list + installing("{{ name }}", "{{values.v}}"))}), "a 1.0.0", "c 2.0.0")
	expectCharts(t, read(t, files{"app.yaml": appSet(goSyntax + list + installing("{{ .name }}", "{{ .values.v }}"))}), "a 1.0.0", "c 2.0.0")
}

func TestGitDirectoriesGiveThePathParameters(t *testing.T) {
	const git = "\ngenerators: [{git: {" + here + ", pathParamPrefix: p, directories: [{path: 'apps/*'}, {path: apps/old, exclude: true}], values: {v: '%s'}}}]"
	f := files{"apps/My_App/deep/x": "", "apps/old/x": "", "apps/.hidden/x": "", "apps/file": ""}
	f["app.yaml"] = appSet(fmt.Sprintf(git, "{{p.path[0]}}") + installing("{{values.v}}-{{p.path.basenameNormalized}}", ""))
	expectCharts(t, read(t, f), "apps-my-app")
	f["app.yaml"] = appSet(goSyntax + fmt.Sprintf(git, "{{index .p.path.segments 0}}") + installing("{{.values.v}}-{{base .p.path.path | normalize}}", ""))
	expectCharts(t, read(t, f), "apps-my-app")
}

func TestGitFilesAreJSONOrYAMLAtAnyDepth(t *testing.T) {
	const git = "\ngenerators: [{git: {" + here + ", files: [{path: 'env/*/config.*'}, {path: 'env/old/*', exclude: true}]}}]"
	f := files{
		"env/a/config.json":      `{"chart": {"v": "1.0.0"}}`,
		"env/deep/b/config.yaml": "[{chart: {v: 2.0.0}}, {chart: {v: 3.0.0}}]",
		"env/old/config.yaml":    "chart: {v: 0.0.1}",
	}
	want := []string{"a-config.json 1.0.0", "b-config.yaml 2.0.0", "b-config.yaml 3.0.0"}
	f["app.yaml"] = appSet(git + installing("{{path.basename}}-{{path.filename}}", "{{chart.v}}"))
	expectCharts(t, read(t, f), want...)
	f["app.yaml"] = appSet(goSyntax + git + installing("{{.path.basename}}-{{.path.filename}}", "{{.chart.v}}"))
	expectCharts(t, read(t, f), want...)

	f["env/a/config.json"] = "{"
	r := read(t, f)
	if len(r.Releases) != 2 || len(r.Unresolved) != 1 || r.Unresolved[0].From.File != "env/a/config.json" {
		t.Errorf("with a broken file, found %q", r.Lines())
	}
}

func TestAMatrixFillsItsSecondGeneratorFromItsFirst(t *testing.T) {
	expectCharts(t, read(t, files{"env/prod/a.yaml": "charts: [{name: x}, {name: z}]", "app.yaml": appSet(goSyntax + `
generators:
- matrix:
    generators:
    - matrix:
        generators:
        - list: {elements: [{env: prod}, {env: none}]}
        - git: {` + here + `, files: [{path: 'env/{{ .env }}/*.yaml'}], values: {id: '{{ .env }}-{{ .path.filename }}'}}
    - list: {elementsYaml: '{{ .charts | toJson }}'}` + installing("{{ .name }}-{{ .values.id }}", ""))}), "x-prod-a.yaml", "z-prod-a.yaml")
}

func TestAMergeOverridesTheRowsWithTheSameKeys(t *testing.T) {
	expectCharts(t, read(t, files{"app.yaml": appSet(`
generators:
- merge:
    mergeKeys: [name]
    generators:
    - list: {elements: [{name: a, v: 1.0.0}, {name: b, v: 1.0.0}]}
    - list: {elements: [{name: b, v: 2.0.0}, {name: c, v: 2.0.0}]}` + installing("{{name}}", "{{v}}"))}), "a 1.0.0", "b 2.0.0")
}

func TestAGeneratorsTemplateAndTheTemplatePatchChangeTheApplication(t *testing.T) {
	expectCharts(t, read(t, files{"app.yaml": appSet(goSyntax + `
generators:
- list: {elements: [{name: a, pin: false}, {name: b, pin: true}]}
- list: {elements: [{name: c, pin: false}], template: {spec: {source: {repoURL: '', targetRevision: 3.0.0}}}}
templatePatch: '{{ if .pin }}spec: {source: {targetRevision: 2.0.0}}{{ end }}'` + installing("{{ .name }}", "1.0.0"))}), "a 1.0.0", "b 2.0.0", "c 3.0.0")
}

func TestAParameterLeftInANameIsUnresolved(t *testing.T) {
	const list = "\ngenerators: [{list: {elements: [{name: a}]}}]"
	for spec, want := range map[string]string{
		list + installing("web", "{{typo}}"):                        "its targetRevision has {{typo}}",
		"\ngoTemplate: true" + list + installing("{{ .typo }}", ""): "its chart has <no value>",
		goSyntax + list + installing("{{ .typo }}", ""):             `template.spec.source.chart: its template fails: map has no entry for key "typo"`,
	} {
		r := read(t, files{"app.yaml": appSet(spec)})
		r.Expect(t, unresolved)
		r.ExpectMessage(t, "ApplicationSet fleet: "+want)
	}
}

func TestAGeneratorThatAsksAServiceDropsNoOther(t *testing.T) {
	r := read(t, files{"app.yaml": appSet("\ngenerators: [{pullRequest: {github: {}}}, {list: {elements: [{name: web}]}}]" + installing("{{name}}", "1.0.0"))})
	r.Expect(t, unresolved, webLine)
	r.ExpectMessage(t, "pullRequest generator")
}

func TestOneGeneratedApplicationCanBeSkipped(t *testing.T) {
	f := files{"app.yaml": appSet("\ngenerators: [{list: {elements: [{}]}}]" + installing("web", ""))}
	run(t, sitetest.Case{Files: f, Source: config.Source{Skip: config.Patterns{"Application/app"}}}).Expect(t, "excused (app.yaml:1)")
}

func TestAMatrixOfMatricesIsRefused(t *testing.T) {
	list := "{list: {elements: [" + strings.Repeat("{}, ", 60) + "]}}"
	matrix := func(of string) string { return "{matrix: {generators: [" + of + ", " + of + "]}}" }
	r := read(t, files{"app.yaml": appSet("\ngenerators: [" + matrix(matrix(list)) + "]" + installing("web", ""))})
	r.Expect(t, unresolved)
	r.ExpectMessage(t, "limit of 5000 Applications")
}
