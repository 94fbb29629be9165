package gotemplate

import (
	"errors"
	"strings"
	"testing"
)

func execute(t *testing.T, text string, params map[string]any) (string, error) {
	t.Helper()
	engine, err := New(&Budget{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return engine.Execute(text, params)
}

func TestTemplatesHaveSprigAndArgoCDsFunctions(t *testing.T) {
	for text, want := range map[string]string{
		`{{ normalize "-My_App.v2!" }}`:                                      "my-app.v2",
		`{{ slugify "Fix/the.big Bug" }} {{ slugify 9 "fix/the big bug" }}`:  "fix-the-big-bug fix-the",
		`{{ slugify 9 false "fix/the big bug" }}`:                            "fix-the-b",
		`{{ fromYaml "a: [1]" | toYaml | nindent 1 }}`:                       "\n a:\n - 1",
		`{{ range fromYamlArray "[a, b]" }}{{ . }}{{ else }}none{{ end }}`:   "ab",
		`{{ define "x" }}<{{ . }}>{{ end }}{{ template "x" printf "%d" 3 }}`: "<3>",
		`{{ $d := merge (dict "a" 1) (dict "b" 2) }}{{ $d }} {{ .absent }}`:  "map[a:1 b:2] <no value>",
		`{{ .absent | default "x" }}{{ list 1 2 | join "," }}{{ seq 2 }}`:    "x1,21 2",
	} {
		if got, err := execute(t, text, map[string]any{}); got != want || err != nil {
			t.Errorf("%s gives %q, %v", text, got, err)
		}
	}
}

func TestATemplateCannotReadTheMachine(t *testing.T) {
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		if _, err := execute(t, "{{ if false }}{{ "+name+` "" }}{{ end }}`, nil); err == nil || !strings.Contains(err.Error(), "not defined") {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestATemplateCannotChangeItsParameters(t *testing.T) {
	inner := map[string]any{}
	_, err := execute(t, `{{ set .inner "a" 1 }}`, map[string]any{"inner": inner})
	if err != nil || len(inner) > 0 {
		t.Errorf("they are %v, %v", inner, err)
	}
}

func TestTemplatesThatWouldNotEndAreRefused(t *testing.T) {
	for _, text := range []string{
		`{{ range 100000000000 }}{{ end }}`,
		`{{ range 100000 }}` + strings.Repeat("x", 1000) + `{{ end }}`,
		`{{ define "x" }}{{ template "x" }}{{ template "x" }}{{ end }}{{ template "x" }}`,
		`{{ $s := "x" }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}`,
		`{{ $l := list }}{{ range 50 }}{{ $l = list $l $l }}{{ end }}`,
		`{{ $d := dict }}{{ $_ := set $d "d" $d }}`,
		`{{ until 2000000000 }}`,
		`{{ seq -2000000000 }}`,
		`{{ repeat 2000000000 "x" }}`,
		`{{ indent 2000000000 "x" }}`,
		`{{ $s := repeat 100000 "x" }}{{ replace "" $s $s }}`,
		`{{ regexMatch (repeat 100 "a{0,999}") (repeat 100000 "a") }}`,
		`{{ printf (repeat 10000 "%999999[1]d") 1 }}`,
	} {
		if _, err := execute(t, text, nil); !errors.Is(err, ErrLimit) {
			t.Errorf("%.80s gives %v", text, err)
		}
	}
}

func TestMergingADictionaryIntoItselfEnds(t *testing.T) {
	got, err := execute(t, `{{ $d := dict }}{{ merge $d (dict "d" $d) (dict "d" $d) }}`, nil)
	if got != "map[d:map[]]" || err != nil {
		t.Errorf("it gives %q, %v", got, err)
	}
}

func TestAnErrorRepeatsNoValue(t *testing.T) {
	for _, text := range []string{`{{ fail .token }}`, `{{ "hunter2"x }}`, `{{ range .token }}{{ end }}`, `{{ mustFromJson "hunter2" }}`} {
		if _, err := execute(t, text, map[string]any{"token": "hunter2"}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
