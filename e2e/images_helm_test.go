package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// digestPods returns a template with a pod for each of templates, whose image is tagged with a hash of its output.
func digestPods(templates map[string]string) (text string) {
	for name, template := range templates {
		text += fmt.Sprintf("{{ define %q }}%s{{ end }}\n", name, template)
		text += podOf(fmt.Sprintf("registry.example/%s:{{ include %q . | sha1sum }}", name, name))
	}
	return text
}

const helmValues = `
object: {b: [1, 2.5, {c: "<x>"}], a: {text: "two\nlines", flag: true}}
durations: [90s, " 1h30m ", "2.5", "0", 45, 0.0015, -90, 400h, soon, "", .5h, true, null, [], 1e10, "1e10", NaN]
nested: '{{ define "inner" }}{{ .Values.absent }}in{{ end }}{{ tpl "{{ include \"inner\" . }}" . }}{{ template "inner" . }}'
`

var inBothHelms = map[string]string{
	"encoders": `{{ with .Values.object }}{{ toYaml . }}{{ toYamlPretty . }}{{ toJson . }}{{ mustToJson . }}{{ toToml . }}{{ end }}` +
		`{{ toYaml (float64 "NaN") }}{{ toJson (float64 "NaN") }}{{ toToml (list (list nil)) }}{{ toYaml nil }}`,
	"decoders": `{{ range list "a: 1" "[1, 2]" "{\"a\": 1}" "a = 1" "" "{" }}` +
		`{{ fromYaml . }}{{ fromYamlArray . }}{{ fromJson . }}{{ fromJsonArray . }}{{ fromToml . }}{{ end }}`,
	"files": `{{ .Files.Get "data/a.txt" }}{{ .Files.GetBytes "none" }}{{ .Files.Lines "data/a.txt" }}{{ .Files.Lines "none" }}` +
		`{{ (.Files.Glob "data/*").AsConfig }}{{ (.Files.Glob "**.txt").AsSecrets }}{{ (.Files.Glob "none").AsConfig }}` +
		`{{ range $name, $_ := .Files.Glob "[" }}{{ $name }}{{ end }}`,
	"objects": `{{ .Release }}{{ .Template }}{{ .Chart.Name }}{{ .Chart.IsRoot }}{{ keys . | sortAlpha }}{{ .Values.AsMap.object }}` +
		`{{ .Capabilities.KubeVersion }}{{ lookup "v1" "Pod" "" "" }}{{ getHostByName "localhost" }}`,
	"tpl": `{{ tpl .Values.nested . }}{{ tpl "" . }}{{ tpl "{{ .Values.absent }}a" . }}{{ tpl "{{/* */}}" . }}{{ include "inner" . }}`,
	"comparisons": `{{ eq 1 2 1 }}{{ eq .Values.absent "a" }}{{ eq .Values.absent nil }}{{ ne (int64 1) 1 }}{{ "a" | ne "b" }}` +
		`{{ .Values.absent | eq "" }}{{ has nil (list nil) }}{{ required "say" false }}{{ required "say" .Values.object }}`,
	"chart":   `{{ kindOf .Chart }}{{ toJson .Chart }}`,
	"version": `{{ semverCompare ">=4" .Capabilities.HelmVersion.Version }}`,
}

var onlyInHelm4 = map[string]string{
	"units": `{{ range concat .Values.durations (list 7 (int64 9223372036) (int64 9223372037) (mustToDuration "1ms")) }}` +
		`{{ durationNanoseconds . }} {{ durationMicroseconds . }} {{ durationMilliseconds . }} {{ durationSeconds . }} ` +
		`{{ durationMinutes . }} {{ durationHours . }} {{ durationDays . }} {{ durationWeeks . }} {{ end }}`,
	"steps": `{{ range $a := .Values.durations }}{{ range $.Values.durations }}{{ durationRoundTo $a . }} {{ durationTruncateTo $a . }} {{ end }}{{ end }}`,
	"types": `{{ typeOf (durationSeconds 1) }}{{ typeOf (durationMilliseconds 1) }}{{ (mustToDuration 90).Minutes }}`,
	"must":  `{{ mustToYaml .Values.object }}{{ tpl "{{ mustToToml .Values.object }}{{ 60 | mustToDuration }}" . }} mustToYaml `,
	"chart": `{{ dig "Annotations" "none" .Chart }}{{ hasKey .Chart "Name" }}{{ .Chart.Absent }}{{ .Capabilities.HelmVersion.KubeClientVersion }}`,
}

func TestAChartRendersAsTheRealHelmsDo(t *testing.T) {
	t.Parallel()
	const head = "apiVersion: v2\nversion: 1.0.0\n"
	tagged := podOf(`registry.example/{{ .Chart.Name }}:{{ .Values.tag | default "none" }}-{{ hasKey .Values "blank" }}`)
	image := regexp.MustCompile(`registry\.example/[^"\s]+`)
	a := New(t)
	helms := map[string]*Client{"helm3": NewClient(t, "helm3"), "helm4": NewClient(t, "helm4")}
	for name, tt := range map[string]struct {
		helms, values string
		files         map[string]string
	}{
		"common functions and objects": {helms: "helm3 helm4", files: map[string]string{
			"Chart.yaml":  head + "name: app\nkeywords: [k]\nmaintainers: [{name: m}]\nannotations: {a: b}",
			"values.yaml": helmValues, "data/a.txt": "one\n\ntwo\n", "data/deep/b.txt": "b",
			"templates/main.yaml":    `{{ define "inner" }}out{{ end }}` + digestPods(inBothHelms),
			"charts/db/Chart.yaml":   head + "name: db",
			"charts/db/templates/_h": `{{ define "inner" }}replaced{{ end }}`,
		}},
		"Helm 4's functions and objects": {helms: "helm4", files: map[string]string{
			"values.yaml": helmValues, "templates/main.yaml": digestPods(onlyInHelm4),
		}},
		"Helm 4's function in a value": {helms: "helm4", values: "tag: '{{ durationMinutes `2h` }}'", files: map[string]string{
			"templates/main.yaml": podOf("registry.example/app:{{ tpl .Values.tag . }}"),
		}},
		"the chart as text": {helms: "helm3 helm4", files: map[string]string{
			"templates/main.yaml": podOf(`registry.example/app:{{ (.Chart | toYaml | fromYaml).Version | default "none" }}`),
		}},
		"null defaults": {helms: "helm3 helm4", values: "given: {other: 1}", files: map[string]string{
			"Chart.yaml":  head + "name: app\ndependencies: [{name: db, version: 1.x}, {name: db, version: 1.x, alias: given}]",
			"values.yaml": "{blank: null, db: {tag: null}, given: {tag: null}}", "templates/main.yaml": tagged,
			"charts/db/Chart.yaml": head + "name: db", "charts/db/values.yaml": "{tag: own, blank: null}", "charts/db/templates/main.yaml": tagged,
		}},
		"a subchart under two aliases": {helms: "helm3 helm4", values: "{a: {deep: {tag: a}}, b: {deep: {tag: b}}}", files: map[string]string{
			"Chart.yaml":                       head + "name: app\ndependencies: [{name: db, version: 1.x, alias: a}, {name: db, version: 1.x, alias: b}]",
			"charts/db/Chart.yaml":             head + "name: db\ndependencies: [{name: deep, version: 1.x}]",
			"charts/db/charts/deep/Chart.yaml": head + "name: deep", "charts/db/charts/deep/templates/main.yaml": tagged,
		}},
	} {
		chart := a.Write("app.tgz", upstream.Chart{Name: "app", Version: "1.0.0", Files: tt.files}.Archive())
		args := []string{chart, "-f", a.Write("values.yaml", []byte(tt.values)), "--kube-version", "1.34.0"}
		want := map[string]bool{}
		for _, helm := range Args(tt.helms) {
			for _, found := range image.FindAllString(helms[helm].Run(append(Args("template"), args...)...), -1) {
				want[found] = true
			}
		}
		got := image.FindAllString(a.Run(append(Args("images"), args...)...), -1)
		if diff := cmp.Diff(slices.Sorted(maps.Keys(want)), got); diff != "" || len(got) == 0 {
			t.Errorf("%s (-Helm +Atoll):\n%s", name, diff)
		}
	}
}
