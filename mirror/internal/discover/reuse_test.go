package discover

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"
)

// Files run in the reverse order of their names, so z.yaml is before a.yaml.
func TestAFileRunsAgainIfAnUpgradeOrAClusterMayChangeIt(t *testing.T) {
	const both = "pod a/app:1, pod a/app:2"
	const tag = `{{ ternary 2 1 .Release.IsUpgrade }}`
	const mention = "# IsUpgrade"
	fromValues := pod("a/app:{{ .Values.image.tag }}")
	for name, chart := range map[string]files{
		"by include":    {"templates/_h.tpl": `{{ define "tag" }}` + tag + `{{ end }}`, "templates/a.yaml": pod(`a/app:{{ include (print "t" "ag") . }}`)},
		"by template":   {"templates/_h.tpl": `{{ define "tag" }}` + tag + `{{ end }}`, "templates/a.yaml": pod(`a/app:{{ template "tag" . }}`)},
		"by tpl":        {"values.yaml": "tag: '" + tag + "'", "templates/a.yaml": pod(`a/app:{{ tpl .Values.tag . }}`)},
		"by a new name": {"values.yaml": `tag: '{{ define "x" }}` + tag + `{{ end }}{{ template "x" . }}'`, "templates/a.yaml": pod(`a/app:{{ tpl .Values.tag . }}`)},
		"by a key":      {"values.yaml": "key: IsUpgrade", "templates/a.yaml": pod(`a/app:{{ ternary 2 1 (get .Release .Values.key) }}`)},
		"by a chain":    template(pod(`a/app:{{ (index . "Release").Revision }}`)),
		"by an API":     template(pod(`a/app:{{ ternary 2 1 ($.Capabilities.APIVersions.Has "a.example/v1") }}`)),
		"by all APIs":   template("# APIVersions a.example/v1" + pod(`a/app:{{ ternary 2 1 (contains "a.example" (toJson .Capabilities)) }}`)),
		"by set": {"values.yaml": "image: {tag: 1}", "templates/a.yaml": fromValues,
			"templates/z.yaml": when(".Release.IsUpgrade", `{{ $_ := set .Values.image "tag" 2 }}`)},
		"by set, on install": {"values.yaml": "image: {tag: 1}", "templates/a.yaml": fromValues,
			"templates/z.yaml": when(".Release.IsInstall", `{{ $_ := set .Values.image "tag" 2 }}`)},
		"by a merge into a new mapping": {"values.yaml": "image: {tag: 1}", "templates/a.yaml": fromValues,
			"templates/z.yaml": when(".Release.IsUpgrade", `{{ $_ := mergeOverwrite (dict) .Values (dict "image" (dict "tag" 2)) }}`)},
		"after a file that always sets": {"templates/z.yaml": mention + `{{ $_ := set .Values "name" "app" }}`,
			"templates/a.yaml": pod("a/{{ .Values.name }}:" + tag)},
		"with fresh values": {"values.yaml": "count: {runs: 0}",
			"templates/a.yaml": `{{ $_ := set .Values.count "runs" (add1 .Values.count.runs) }}` + pod("a/app:{{ mul .Values.count.runs .Release.Revision }}")},
		"with a global that a subchart sets": {"values.yaml": "global: {a: {image: {tag: 1}}}", "templates/a.yaml": pod("a/app:{{ .Values.global.a.image.tag }}"),
			"charts/db/Chart.yaml":       metadata("db", ""),
			"charts/db/templates/z.yaml": `{{ $_ := set .Values.global.a.image "tag" .Release.Revision }}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectImages(t, chart, Inputs{}, both, "")
		})
	}
}

func TestAFileRunsAgainIfItReachesTheReleaseWithoutNamingIt(t *testing.T) {
	const keys = "{object: Release, field: IsUpgrade, path: Release.IsUpgrade}"
	const root = `(omit . "Chart" "Files" "Values")`
	for name, condition := range map[string]string{
		"toYaml":    `regexFind "Upgrade: true" (toYaml ` + root + `)`,
		"toJson":    `regexFind "Upgrade.:true" (toJson $)`,
		"deepCopy":  `regexFind "Upgrade.:true" (deepCopy . | mustToRawJson)`,
		"printf":    `regexFind "Upgrade:true" (printf "%v" ` + root + `)`,
		"an action": `regexFind "Upgrade:true" (include "print" ` + root + `)`,
		"YAML":      `regexFind "Upgrade: true" .YAML`,
		"PathValue": `.PathValue .Values.path`,
		"Subcharts": `regexFind "Upgrade.:true" (toJson .Subcharts)`,
		"get":       `get (get . .Values.object) .Values.field`,
		"index":     `index . .Values.object .Values.field`,
		"piped key": `.Values.field | index (.Values.object | index .)`,
		"dig":       `dig .Values.object .Values.field false .AsMap`,
		"pluck":     `pluck .Values.object . | first | pluck .Values.field | first`,
		"pick":      `pick (pick . .Values.object | values | first) .Values.field | values | first`,
		"range":     `include "search" .`,
		"an API":    `regexFind "a.example/v1" (toJson ` + root + `)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectImages(t, files{
				"values.yaml": keys,
				"templates/_h.tpl": `# APIVersions a.example/v1
{{ define "print" }}{{ . }}{{ end }}
{{ define "search" }}{{ range . }}{{ if kindIs "map" . }}{{ range $key, $value := . }}
{{- if and (eq $key $.Values.field) $value }}yes{{ end }}{{ end }}{{ end }}{{ end }}{{ end }}`,
				"templates/a.yaml":     pod("a/app:{{ if " + condition + " }}2{{ else }}1{{ end }}"),
				"charts/db/Chart.yaml": metadata("db", ""),
			}, Inputs{}, "pod a/app:1, pod a/app:2", "")
		})
	}
}

func TestAFileThatCannotTellRunsApartRunsOnce(t *testing.T) {
	result, err := Images(t.Context(), pack(t, files{
		"templates/a.yaml": `{{ $_ := merge (dict) .Values }}` + pod("a/{{ .Release.Name }}:{{ randNumeric 12 }}"),
		"templates/z.yaml": `# {{ .Release.IsUpgrade }} {{ .Capabilities.APIVersions.Has "a.example/v1" }}`,
	}), Inputs{})
	if err != nil || len(result.Images) != 1 {
		t.Errorf("got %v, %v; want the image of one run", result.Images, err)
	}
}

func TestReleasesThatShareAChildSeeNothingOfOneAnother(t *testing.T) {
	archive := pack(t, files{
		"Chart.yaml":  metadata("app", "keywords: [z, a]\ndependencies: [{name: db, version: 1.x, condition: db.enabled}]"),
		"values.yaml": "{tag: own, text: plain, blank: null, db: {enabled: false}}",
		"templates/a.yaml": pod(`a/{{ first .Chart.Keywords }}-{{ tpl .Values.text . }}:{{ .Values.tag }}`) +
			`{{ $_ := sortAlpha .Chart.Keywords }}`,
		"charts/db/Chart.yaml":       metadata("db", ""),
		"charts/db/templates/a.yaml": pod("a/db:1"),
	})
	first := values(`{tag: first, text: "{{ .Release.Name }}"}`)
	first.ExtraImages = []string{`{{ $_ := set .Defaults "tag" "changed" }}a/extra:1`}
	releases := []Inputs{first, {}, values("db: {enabled: true}"), {}}
	renderAll := func(series Series) (results []Result) {
		for _, in := range releases {
			result, err := series.Images(t.Context(), archive, in)
			if err != nil {
				t.Fatal(err)
			}
			results = append(results, result)
		}
		return results
	}
	alone := renderAll(Series{})
	series, done := Expect(digest.FromBytes(archive))
	defer done()
	if diff := cmp.Diff(alone, renderAll(series)); diff != "" {
		t.Errorf("(-alone +in one child):\n%s", diff)
	}
}
