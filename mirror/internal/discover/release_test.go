package discover

import (
	"strings"
	"testing"
)

// when returns text under a condition.
func when(condition, text string) string { return "{{ if " + condition + " }}" + text + "{{ end }}" }

const refuse = `{{ fail "no" }}`

func TestEveryNamespaceAndNameThatAChartTellsApartIsRendered(t *testing.T) {
	app := pod("a/app:1")
	for name, tt := range map[string]struct {
		chart         files
		in            Inputs
		want, warning string
	}{
		"given": {chart: template(pod("{{ .Release.Name }}/{{ .Release.Namespace }}:1")), in: Inputs{Namespace: "tools", Release: "mine"}, want: "pod mine/tools:1"},
		"given, so no other": {chart: template(app + when(`ne .Release.Namespace "default"`, pod("a/other:1"))),
			in: Inputs{Namespace: "default"}, want: "pod a/app:1"},
		"refuses default": {chart: template(when(`eq .Release.Namespace "default"`, refuse) + app), want: "pod a/app:1"},
		"refuses a list, in its notes": {want: "pod a/app:1", chart: files{
			"templates/NOTES.txt": when(`has .Release.Namespace (list "default" "kube-system")`, refuse), "templates/t.yaml": app}},
		"wants one, through a helper": {want: "pod a/app:1", chart: template(
			`{{ define "n" }}{{ .Release.Namespace }}{{ end }}{{ $n := include "n" . }}` + when(`ne $n "cattle-system"`, refuse) + app)},
		"a subchart wants the one in its values": {want: "pod a/app:1", chart: files{
			"charts/db/Chart.yaml": metadata("db", ""), "charts/db/values.yaml": "home: storage",
			"charts/db/templates/t.yaml": when(`ne .Values.home .Release.Namespace`, refuse) + app}},
		"refuses default with no comparison": {want: "pod a/app:1", chart: template(when(`index (dict "default" true) .Release.Namespace`, refuse) + app)},
		"wants a prefix":                     {chart: template(when(`not (hasPrefix "openshift-" .Release.Namespace)`, refuse) + app), want: "pod a/app:1"},
		"wants a suffix":                     {chart: template(when(`not (hasSuffix "-prod" .Release.Namespace)`, refuse) + app), want: "pod a/app:1"},
		"wants a pattern":                    {chart: template(when(`not (regexMatch "^kube-.+" .Release.Namespace)`, refuse) + app), want: "pod a/app:1"},
		"other images elsewhere": {want: "pod a/app:1, referenced a/critical:1, referenced a/other:1", chart: template(app +
			when(`ne .Release.Namespace "default"`, pod("a/other:1")) + when(`eq .Release.Namespace "kube-system"`, pod("a/critical:1")))},
		"an upgrade elsewhere": {want: "referenced a/app:1", chart: template(when(`and .Release.IsUpgrade (eq .Release.Namespace "x")`, app))},
		"too many": {chart: template(when(`has .Release.Namespace (splitList "" "abcdefgh")`, "")),
			warning: "it tells more than 8 namespaces apart, and images that only the others need are not listed; " + Inputs{}.giveNamespace()},
		"refuses the default name": {chart: template(when(`eq .Release.Name "release-name"`, refuse) + app), want: "pod a/app:1"},
		"wants a name and a namespace": {want: "pod a/app:1",
			chart: template(when(`ne .Release.Name "mesh"`, refuse) + when(`ne .Release.Namespace "kube-system"`, refuse) + app)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectImages(t, tt.chart, tt.in, tt.want, tt.warning)
		})
	}
}

func TestWhatOnlyAnUpgradeRendersIsFound(t *testing.T) {
	const secret = `(lookup "v1" "Secret" "" "db")`
	hook := pod("a/hook:1")
	onUpgrade := func(text string) files { return template(when(".Release.IsUpgrade", text)) }
	for name, tt := range map[string]struct {
		chart         files
		want, warning string
	}{
		"an upgrade":      {chart: onUpgrade(hook), want: "pod a/hook:1"},
		"no install":      {chart: template(when("not .Release.IsInstall", hook)), want: "pod a/hook:1"},
		"the second":      {chart: template(when("eq .Release.Revision 2", hook)), want: "pod a/hook:1"},
		"a late revision": {chart: template(when("gt (int .Release.Revision) 5", hook)), want: "pod a/hook:1"},
		"in tpl": {want: "pod a/hook:1", chart: files{
			"values.yaml": "tag: '{{ ternary 1 0 .Release.IsUpgrade }}'", "templates/t.yaml": when(`eq (tpl .Values.tag .) "1"`, hook)}},
		"with an add-on": {chart: onUpgrade(when(`.Capabilities.APIVersions.Has "mesh.example/v1"`, hook)), want: "pod a/hook:1"},
		"a password check in other files": {want: "pod a/hook:1", chart: files{
			"templates/NOTES.txt": when(".Release.IsUpgrade", refuse),
			"templates/a.yaml":    when(".Release.IsUpgrade", "password: {{ "+secret+".data.password }}"),
			"templates/t.yaml":    when(".Release.IsUpgrade", hook)}},
		"a check in the same file": {chart: onUpgrade(refuse + hook + `    args: [{{ required "say" .Values.password }}]`), want: "referenced a/hook:1"},
		"lookups in the same file": {want: "referenced a/hook:1", chart: onUpgrade(
			"{{ $data := " + secret + ".data.all }}{{ $data.user | b64dec }}{{ range index $data 1 }}{{ end }}" + when(secret+".a.b", "") + hook)},
		"a helper that fails for one file still serves the next": {want: "pod a/hook:1", chart: files{
			"templates/_h.tpl": `{{ define "tag" }}{{ .image.tag }}{{ end }}`,
			"templates/z.yaml": when(".Release.IsUpgrade", `tag: {{ include "tag" `+secret+` }}`),
			"templates/a.yaml": when(".Release.IsUpgrade", pod(`a/hook:{{ include "tag" (dict "image" (dict "tag" 1)) }}`))}},
		"broken YAML": {chart: onUpgrade(hook + "a: [" + pod("a/next:1")), want: "referenced a/hook:1, referenced a/next:1"},
		"a tag from the cluster": {chart: onUpgrade(pod(`"a/hook:{{ ` + secret + `.data.tag }}"`)),
			warning: `"a/hook:" is not an image reference, so it is not mirrored: Pod p spec.containers[c].image in app/templates/t.yaml on upgrade`},
		"too many errors": {chart: onUpgrade(hook + strings.Repeat("\n{{ .Values.x.y }}", 65)), want: "referenced a/hook:1",
			warning: "some images that only an upgrade needs may not be listed: the chart needs a value for x.y " +
				"(app/templates/t.yaml:74:10: <.Values.x.y>: nil pointer evaluating interface {}.y); give it " + how},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectImages(t, tt.chart, Inputs{}, tt.want, tt.warning)
		})
	}
}

func TestOnlyAChartThatCanDifferIsRenderedAgain(t *testing.T) {
	for text, want := range map[string]int{
		`namespace: {{ .Release.Namespace }}`:          1,
		when(`contains "app" .Release.Name`, ""):       1,
		when(`eq "default" "fast"`, ""):                2,
		when(`eq .Release.Namespace "tools"`, ""):      3,
		when(`.Release.IsUpgrade`, ""):                 2,
		`revision: {{ .Release.Revision }}`:            2,
		`helm: {{ .Capabilities.HelmVersion.Version}}`: 3, // one step loads it for Helm 4
	} {
		steps := -1 // the first loads the chart
		_, err := renderAndScan(request{Archive: pack(t, template(text))}, func() { steps++ })
		if err != nil || steps != want {
			t.Errorf("%s took %d steps, want %d (%v)", text, steps, want, err)
		}
	}
}

func TestAPlaceNamesItsRenderAndNoValue(t *testing.T) {
	text := when("ne .Release.Namespace .Values.v", refuse) + when("ne .Release.Name .Values.v", refuse) + when(".Release.IsUpgrade", pod("a/b:1"))
	got, err := Images(t.Context(), pack(t, template(text)), values("v: hunter2"))
	const want = "Pod p spec.containers[c].image in app/templates/t.yaml in namespace *** as release *** on upgrade"
	if err != nil || len(got.Images) != 1 || got.Images[0].From != want {
		t.Errorf("got %+v, %v, want an image from %s", got, err, want)
	}
}

func TestABrokenUpgradeRepeatsNoValue(t *testing.T) {
	text := "kind: Secret\nstringData: [\n  image: {{ .Values.v }}\n---\nlogin: {{ .Values.v }}\n" + strings.Repeat("{{ mustToDuration .Values.v }}", 65)
	got, err := Images(t.Context(), pack(t, template(when(".Release.IsUpgrade", text))), values("v: bob:hunter2"))
	if err != nil || len(got.Images) > 0 || len(got.Warnings) != 1 || strings.Contains(got.Warnings[0], "hunter") {
		t.Errorf("got %+v, %v, want one warning and no value", got, err)
	}
}
