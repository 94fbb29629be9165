package discover

import (
	"strings"
	"testing"
)

func withAgent() files {
	return files{
		"Chart.yaml":       metadata("app", "appVersion: v2.1"),
		"values.yaml":      "{agent: {name: agent, tag: '', enabled: false}, plugins: [x, z], none: ''}",
		"templates/_h.tpl": `{{ define "hub" }}{{ .Values.unset }}hub.example{{ end }}`,
		"templates/t.yaml": pod("a/manager:1"),
	}
}

func extra(in Inputs, templates ...string) Inputs {
	in.ExtraImages = templates
	return in
}

func TestExtraImagesArePodImagesThatFollowTheChartAndItsValues(t *testing.T) {
	t.Parallel()
	in := extra(values("agent: {name: mine}"),
		"a/{{ .Values.agent.name }}:{{ .Values.agent.tag | default .Chart.AppVersion }}",
		`{{ range .Values.plugins }}a/{{ . }}:{{ $.Chart.AppVersion | trimPrefix "v" }} {{ end }}`,
		"{{ if .Values.agent.enabled }}a/off:1{{ end }}{{ with .Values.unset }}a/unset:{{ . }}{{ end }}",
		`{{ include "hub" . }}/{{ .Release.Namespace }}:{{ .Values.unset | default .Chart.Version }}`,
		"a/plain",
	)
	want := "pod a/manager:1, pod a/mine:v2.1, pod a/plain:latest, pod a/x:2.1, pod a/z:2.1, pod hub.example/default:1.0.0"
	expectImages(t, withAgent(), in, want, "")

	result, err := Images(t.Context(), pack(t, withAgent()), in)
	if err != nil || result.Images[1].From != "extraImages[0]" {
		t.Errorf("got %+v (%v)", result.Images, err)
	}
}

func TestAnExtraImageThatIsNoneFailsAndRepeatsNoValue(t *testing.T) {
	const secret = "hunter2swordfish"
	in := values("{login: 'ann:" + secret + "', password: " + secret + ", code: '{{ ." + secret + ".a }}'}")
	for template, want := range map[string]string{
		"a/b:{{ .Values.tga }}":                              "{{ .Values.tga }} has no value",
		"a/b:{{ .Values.agnet.tag }}":                        "{{ .Values.agnet.tag }} has no value",
		`a/b:{{ .Values.tga | trimPrefix "v" }}`:             "has no value",
		"{{ if true }}a/b:{{ .Values.tga }}{{ end }}":        "{{ .Values.tga }} has no value",
		"a/b:{{ .Chart.appVersion }}":                        "{{ .Chart.appVersion }} fails",
		"a/b:{{ .Values.agent.tag }}":                        "is not an image reference",
		"a/b{{ with .Values.agent.tag }}:{{ . }}{{ end }}":   "has no tag or digest",
		"{{ .Values.none }}":                                 "its result is empty",
		"a/b:{{ nosuch 1 }}":                                 "not defined",
		`a/b:{{ env "HOME" }}`:                               "not defined",
		"{{ .Values.login }}":                                "holds a password",
		"a/b:{{ .Values.password }}":                         "holds a password",
		"{{ .Values.login }}@hub.example/b:1":                "is not an image reference",
		"a/b:{{ fail .Values.password }}":                    "fails",
		"a/b:{{ tpl .Values.code . }}":                       "nil pointer",
		"a/b:{{ .Values.password | upper | printf \"%q\" }}": "is not an image reference",
	} {
		t.Run(template, func(t *testing.T) {
			t.Parallel()
			_, err := Images(t.Context(), pack(t, withAgent()), extra(in, "a/right:1", template))
			if err == nil {
				t.Fatal("it passed")
			}
			got := err.Error()
			if !strings.HasPrefix(got, "extraImages[1]: ") || !strings.Contains(got, want) || strings.Contains(strings.ToLower(got), secret) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestExtraImagesAreAPartOfTheKey(t *testing.T) {
	if Key("sha256:a", extra(Inputs{}, "a/b:1")) == Key("sha256:a", extra(Inputs{}, "a/b:2")) {
		t.Error("two lists have one key")
	}
}
