package helmfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

type files = sitetest.Files

const (
	repositories = "repositories: [{name: r, url: 'https://r.io'}, {name: o, url: o.io/charts, oci: true}]\n"
	chartYAML    = "apiVersion: v2\nname: local\nversion: 1.0.0\n"
	pod          = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{name: c, image: r.io/pod:1}]}\n"
)

func read(t testing.TB, c sitetest.Case, name string) sitetest.Result {
	t.Helper()
	return c.Run(t, func(s *site.Scope, top tree.Path) { Read(s, top.Join(name)) })
}

func readDefault(t testing.TB, f files) sitetest.Result {
	t.Helper()
	return read(t, sitetest.Case{Files: f}, "helmfile.yaml")
}

func expectValues(t *testing.T, release *site.Release, want string) {
	t.Helper()
	got := site.Readable(strings.Join(strings.Fields(fmt.Sprintf("%s", release.Rendering.Values)), " "))
	if got != want {
		t.Errorf("got values %s, want %s", got, want)
	}
}

func TestEachFormOfAChartIsFound(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	readDefault(t, files{
		"helmfile.yaml": repositories + `releases:
- {name: a, chart: r/a, version: 1.10, hooks: [{command: "{{ exec }}"}]}
- {name: b, chart: o/team/b, version: 2.0.0}
- {name: c, chart: "oci://o.io/c:3.0.0"}
- {name: d, chart: "oci://o.io/d", version: 4.0.0@` + digest + `}
- {name: e, chart: charts/local, dependencies: [{chart: r/dep, version: 5.0.0}]}
- {name: f, chart: ./manifests}
- {name: g, chart: r/off, installed: false}
- {name: h, chart: undeclared/h}
- {name: i, chart: ../outside}
`,
		"charts/local/Chart.yaml": chartYAML,
		"manifests/pod.yaml":      pod,
	}).Expect(t, "chart https://r.io a 1.10 (helmfile.yaml:3)", "chart oci://o.io/charts/team b 2.0.0 (helmfile.yaml:4)",
		"chart oci://o.io c 3.0.0 (helmfile.yaml:5)", "chart oci://o.io d 4.0.0 "+digest+" (helmfile.yaml:6)",
		"chart local (helmfile.yaml:7)", "chart https://r.io dep 5.0.0 (helmfile.yaml:7)", "image r.io/pod:1 (manifests/pod.yaml:4)",
		"unresolved (helmfile.yaml:10)", "unresolved (helmfile.yaml:11)")
}

func TestValuesAreMergedInHelmfilesOrder(t *testing.T) {
	result := readDefault(t, files{
		"helmfile.yaml": repositories + `kubeVersion: 1.30.0
templates:
  anchored: &anchored {namespace: ns}
  parent: {chart: "r/{{ .Release.Name }}", version: 1.0.0, values: ["values/{{ .Release.Name }}.yaml"], set: [{name: dropped, value: x}]}
releases:
- <<: *anchored
  name: app
  version: 2.0.0
  inherit: [{template: parent, except: [set]}]
  values: [{b: inline, alert: "{{ $labels }}", vault: "ref+vault://a#b"}]
  secrets: [secret.yaml]
  set: [{name: c, value: "1,2"}, {name: list, values: [1]}]
  setString: [{name: d, value: 1}]
  jsonPatches: [{target: {kind: Pod, name: p}, patch: [{op: remove, path: /a}]}]
`,
		"values/app.yaml": "a: file\nb: file\nc: file\n",
		"secret.yaml":     "password: hunter2\nsops: {version: 3}\n",
	})
	result.Expect(t, "chart https://r.io app 2.0.0 (helmfile.yaml:7)", "warning (helmfile.yaml:7)")
	release := result.Releases[0]
	expectValues(t, release, `[a: file alert: '{{ $labels }}' b: inline c: 1,2 d: "1" list: - 1 password: ${PASSWORD} vault: ${VAULT} ]`)
	r := release.Rendering
	if r.Namespace != "ns" || r.Release != "app" || r.KubeVersion != "1.30.0" || !strings.Contains(fmt.Sprintf("%s", r.Overlays), `"kind":"Pod"`) {
		t.Errorf("got %+v", r)
	}
}

var nested = files{
	"helmfile.yaml": `bases: [base/environments.yaml]
---
bases: [base/repositories.yaml]
helmfiles: [apps/*.yaml]
releases:
- {name: a, chart: r/a, version: ^1.0.0, condition: a.enabled}
- {name: b, chart: r/b, condition: b.enabled}
`,
	"base/environments.yaml": "environments:\n  default: {values: [default.yaml]}\n  prod: {values: [default.yaml, {a: {enabled: true}}]}\n",
	"base/repositories.yaml": repositories + "releases: [{name: base, chart: o/base}]\n",
	"default.yaml":           "a: {enabled: false}\nb: {enabled: false}\n",
	"helmfile.lock":          "dependencies: [{name: a, version: 2.0.0}, {name: a, version: 1.2.0}, {name: base, version: 3.0.0}]\n",
	"apps/one.yaml":          "releases: [{name: one, chart: ../chart}]\n",
	"chart/Chart.yaml":       chartYAML,
}

func TestBasesHelmfilesEnvironmentsAndTheLockAreFollowed(t *testing.T) {
	readDefault(t, nested).Expect(t, "chart https://r.io a 1.2.0 (helmfile.yaml:6)",
		"chart oci://o.io/charts base 3.0.0 (base/repositories.yaml:2)", "chart local (apps/one.yaml:1)")
}

func TestUsesListsThePartsAndUsesNone(t *testing.T) {
	sitetest.Case{Files: nested}.Run(t, func(_ *site.Scope, top tree.Path) {
		parts := Uses(top.Join("helmfile.yaml"))
		if fmt.Sprint(parts) != "[base/environments.yaml base/repositories.yaml apps/one.yaml]" || slices.ContainsFunc(parts, tree.Path.Used) {
			t.Errorf("got %v", parts)
		}
	})
}

const templated = `environments: {default: {values: [{version: 1.0.0, "off": false}]}}
---
` + repositories + `releases:
- name: a
  chart: r/a
  version: {{ .Values.version | quote }}
  values:
  - plain: 1
    {{- if .Values.x }}
    maybe: 2
    {{- end }}
    {{ toYaml .Values.more | nindent 4 }}
- {name: b, chart: r/b, version: {{ env "B" | default "2.0.0" }} }
- {name: c, chart: r/c, version: "{{ requiredEnv "C" }}" }
- {name: d, chart: r/d, version: {{ readFile "v" }} }
- name: e
  chart: r/e
{{ if .Values.x }}
  version: 1.0.0
{{ else }}
  version: 2.0.0
{{ end }}
{{ range .Values.list }}
- {name: {{ .name }}, chart: r/f, version: {{ $.Values.version }} }
- {name: g, chart: r/g, version: {{ .Values.version }} }
{{ end }}
- {name: h, chart: r/h, installed: {{ .Values.off }} }
- {name: i, chart: "r/{{` + "`{{ .Release.Name }}`" + `}}", version: 9.0.0}
`

func TestATemplateIsUnresolvedAndItsPlainReleasesAreListed(t *testing.T) {
	for _, name := range []string{"helmfile.yaml.gotmpl", "helmfile.yaml"} {
		result := read(t, sitetest.Case{Files: files{name: templated}, Source: config.Source{Vars: map[string]string{"C": "3.0.0"}}}, name)
		at := func(what string, line int) string { return fmt.Sprintf("%s (%s:%d)", what, name, line) }
		result.Expect(t, at("unresolved", 7), at("chart https://r.io a 1.0.0", 5), at("chart https://r.io b 2.0.0", 14), at("chart https://r.io c 3.0.0", 15),
			at("unresolved", 16), at("unresolved", 17), at("chart https://r.io f 1.0.0", 25), at("unresolved", 26), at("chart https://r.io i 9.0.0", 29))
		expectValues(t, result.Releases[0], "[maybe: ${TEMPLATE} plain: 1 ]")
		for _, want := range []string{"{exec: [helmfile, build, --embed-values]}", "the version of its chart d"} {
			if !strings.Contains(result.Messages(), want) {
				t.Errorf("%q is not in %s", want, result.Messages())
			}
		}
	}
}

func TestAReleaseIsListedThoughItsBranchesAreNoYAMLTogether(t *testing.T) {
	readDefault(t, files{"helmfile.yaml": repositories + `releases:
- name: a
  values:
  - list:
    {{ if .Values.x }}
      - item
    {{ else }}
      key: value
    {{ end }}
  chart: r/a
  version: 1.0.0
`}).Expect(t, "chart https://r.io a 1.0.0 (helmfile.yaml:3)", "unresolved (helmfile.yaml:6)")
}

func TestTemplatedValuesAreUnresolvedAndTheChartIsAdded(t *testing.T) {
	result := readDefault(t, files{
		"helmfile.yaml": repositories + "releases: [{name: a, chart: r/a, values: [v.yaml.gotmpl]}]\n",
		"v.yaml.gotmpl": "name: {{ .Release.Name }}\ntag: {{ exec \"date\" }}\n",
	})
	result.Expect(t, "chart https://r.io a (helmfile.yaml:2)", "unresolved (v.yaml.gotmpl:1)")
	expectValues(t, result.Releases[0], "[name: a tag: ${TEMPLATE} ]")
}

func TestEachDocumentThatBuildPrintsIsAHelmfileOfItsOwn(t *testing.T) {
	text := `---
#  Source: apps/one.yaml

filepath: one.yaml
releases: [{name: one, chart: ../chart}]
renderedvalues: {}
---
#  Source: helmfile.yaml

filepath: helmfile.yaml
helmfiles: [{path: apps/one.yaml}]
` + repositories + `releases:
- {name: a, chart: r/a, version: ^1.0.0, values: [{text: "{{ kept }}"}]}
- {name: b, chart: r/b, condition: b.enabled}
templates: {t: {chart: "{{ unused }}"}}
renderedvalues: {b: {enabled: false}}
`
	if !IsText([]byte(text)) {
		t.Error("it is not known by its shape")
	}
	at := site.Origin{Position: config.Position{File: "exec"}}
	sitetest.Case{Files: nested}.Run(t, func(s *site.Scope, top tree.Path) { ReadText(s, []byte(text), at, top) }).
		Expect(t, "chart local (exec:5)", "chart https://r.io a 1.2.0 (exec:14)")
	sitetest.Case{}.Run(t, func(s *site.Scope, _ tree.Path) { ReadText(s, []byte(text), at, tree.Path{}) }).
		Expect(t, "unresolved (exec:5)", "chart https://r.io a ^1.0.0 (exec:14)")
}

func TestAChartInGitIsFetched(t *testing.T) {
	c := sitetest.Case{Remote: map[string]files{"https://git.example.com/org/r": {"charts/a/Chart.yaml": chartYAML}}, Files: files{
		"helmfile.yaml": `repositories: [{name: g, url: "git+https://git.example.com/org/r@charts?ref=v1"}]
releases:
- {name: a, chart: g/a}
- {name: b, chart: "git::https://git.example.com/org/r//charts/a?ref=v1"}
`}}
	read(t, c, "helmfile.yaml").Expect(t, "chart local (helmfile.yaml:3)", "warning (helmfile.yaml:3)", "chart local (helmfile.yaml:4)", "warning (helmfile.yaml:4)")
}

func TestAChartAtAnArchivesURLIsDownloaded(t *testing.T) {
	const url = "https://r.io/a-1.0.0.tgz"
	result := read(t, sitetest.Case{
		Files:  files{"helmfile.yaml": "releases: [{name: a, chart: '" + url + "', values: [{a: 1}]}]"},
		Remote: map[string]files{url: {"": "an archive"}},
	}, "helmfile.yaml")
	result.Expect(t, "chart local (helmfile.yaml:1)", "file "+url+" (helmfile.yaml:1)")
	result.ExpectValues(t, "a: 1")
	if got := result.Releases[0]; string(got.Archive) != "an archive" || got.NamedBy != "r.io" {
		t.Errorf("the archive is %q, from %q", got.Archive, got.NamedBy)
	}
}

func TestASubmoduleThatAGlobCouldMatchInIsUnresolved(t *testing.T) {
	const url = "https://git.example.com/org/r"
	read(t, sitetest.Case{
		Files:  files{"helmfile.yaml": "helmfiles: ['git::" + url + "@*/h.yaml']"},
		Remote: map[string]files{url: {"lib/" + sitetest.Submodule: "", "web/h.yaml": "releases: [{name: a, chart: 'oci://o.io/a:1.0.0'}]"}},
	}, "helmfile.yaml").Expect(t, "warning (helmfile.yaml:1)", "unresolved ("+url+"//lib:1)", "chart oci://o.io a 1.0.0 ("+url+"//web/h.yaml:1)")
}

func TestAFaultIsUnresolvedAndQuotesNoValue(t *testing.T) {
	for name, text := range map[string]string{
		"an empty file":         "",
		"a half-saved file":     "releases: [{name: 'hunter2",
		"a wrong type":          "releases: [{name: a, chart: r/a, set: hunter2}]",
		"missing values":        repositories + "releases: [{name: a, chart: r/a, values: [absent.yaml]}]",
		"a cycle of helmfiles":  "helmfiles: [helmfile.yaml]",
		"a cycle of bases":      "bases: [helmfile.yaml]",
		"a cycle of templates":  "templates: {t: {inherit: [{template: t}]}}\nreleases: [{name: a, inherit: [{template: t}]}]",
		"a login in a URL":      "releases: [{name: a, chart: 'https://me:hunter2@r.io/a.tgz'}]",
		"a base that is absent": "bases: [../base.yaml]",
	} {
		t.Run(name, func(t *testing.T) {
			result := readDefault(t, files{"helmfile.yaml": text})
			if len(result.Unresolved) != 1 || strings.Contains(result.Messages(), "hunter2") {
				t.Errorf("got %s", result.Messages())
			}
		})
	}
}

func TestAFileIsKnownByItsNameOrItsShape(t *testing.T) {
	all := files{
		"yes/helmfile.yaml":        "relea",
		"yes/helmfile.yaml.gotmpl": templated,
		"yes/helmfile.d/a.yaml":    "releases: []\n",
		"yes/apps.yaml":            "bases: [a.yaml]\nreleases:\n- name: a\n",
		"yes/anchors.yaml":         "common: &common\n  wait: true\nreleases:\n- chart: r/a\n",
		"no/base.yaml":             repositories,
		"no/changelog.yaml":        "releases:\n- version: 1\n",
		"no/values.yaml":           "replicas: 1\nreleases:\n- chart: a\n",
		"no/helmfile.yml":          "on: push\n",
		"no/helmfile.lock":         "",
	}
	sitetest.Case{}.Run(t, func(_ *site.Scope, top tree.Path) {
		for name, text := range all {
			if got := Is(top.Join(name), []byte(text)); got != strings.HasPrefix(name, "yes/") {
				t.Errorf("%s: got %t", name, got)
			}
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(templated)
	f.Add(nested["helmfile.yaml"])
	f.Fuzz(func(t *testing.T, text string) {
		masked := mask(part{text: []byte(text)}, context{})
		if got, want := strings.Count(string(masked.text), "\n"), strings.Count(text, "\n"); got != want {
			t.Errorf("the mask has %d lines, want %d", got, want)
		}
		readDefault(t, files{"helmfile.yaml": text})
	})
}
