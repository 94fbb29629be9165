package gotemplate

import (
	"errors"
	"strings"
	"testing"
)

func execute(text string, data map[string]any) (string, error) {
	return New(Dialect{}, &Budget{}).Execute(text, data)
}

func TestADialectHasItsOwnDelimiters(t *testing.T) {
	text := `<< range $i, $n := .names >><< if $i >>,<< end >><< $n | upper | printf "%3s" >><< end >> << fromYaml "a: 1" | toYaml >> {{ x }} << .none >>`
	got, err := New(Dialect{Left: "<<", Right: ">>"}, &Budget{}).Execute(text, map[string]any{"names": []any{"a", "b"}})
	if want := "  A,  B a: 1 {{ x }} <no value>"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestTemplatesHaveSprigAndTheFunctionsForYAML(t *testing.T) {
	for text, want := range map[string]string{
		`{{ fromYaml "a: [1]" | toYaml | nindent 1 }}`:                       "\n a:\n - 1",
		`{{ range fromYamlArray "[a, b]" }}{{ . }}{{ else }}none{{ end }}`:   "ab",
		`{{ define "x" }}<{{ . }}>{{ end }}{{ template "x" printf "%d" 3 }}`: "<3>",
		`{{ $d := merge (dict "a" 1) (dict "b" 2) }}{{ $d }} {{ .absent }}`:  "map[a:1 b:2] <no value>",
		`{{ .absent | default "x" }}{{ list 1 2 | join "," }}{{ seq 2 }}`:    "x1,21 2",
	} {
		if got, err := execute(text, map[string]any{}); got != want || err != nil {
			t.Errorf("%s gives %q, %v", text, got, err)
		}
	}
}

func TestATemplateCannotReadTheMachine(t *testing.T) {
	for _, name := range []string{"env", "expandenv", "getHostByName", "genPrivateKey"} {
		_, err := New(Dialect{ClockAndRandom: true}, &Budget{}).Execute("{{ if false }}{{ "+name+` "" }}{{ end }}`, nil)
		if err == nil || !strings.Contains(err.Error(), name+`" not defined`) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestATemplateCannotChangeItsData(t *testing.T) {
	inner := map[string]any{}
	_, err := execute(`{{ set .inner "a" 1 }}`, map[string]any{"inner": inner})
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
		`{{ printf (repeat 100000 "%999[1]d") 1 }}`,
		`{{ printf "%*d" 999999 (until 10000) }}`,
		`{{ $s := repeat 100000 "x" }}{{ replace "x" $s $s }}`,
		`{{ template "" }}`,
	} {
		if _, err := execute(text, nil); !errors.Is(err, ErrLimit) {
			t.Errorf("%.80s gives %v", text, err)
		}
	}
}

func TestMergingADictionaryIntoItselfEnds(t *testing.T) {
	got, err := execute(`{{ $d := dict }}{{ merge $d (dict "d" $d) (dict "d" $d) }}`, nil)
	if got != "map[d:map[]]" || err != nil {
		t.Errorf("it gives %q, %v", got, err)
	}
}

func TestAnErrorRepeatsNoValue(t *testing.T) {
	for _, text := range []string{`{{ fail .token }}`, `{{ "hunter2"x }}`, `{{ range .token }}{{ end }}`, `{{ mustFromJson "hunter2" }}`, `{{ "hunter2" | nope }}`, `{{ hunter2" }}`} {
		if _, err := execute(text, map[string]any{"token": "hunter2"}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestADictionaryCanBeMergedWithOneThatHoldsIt(t *testing.T) {
	got, err := execute(`{{ $d := dict "a" (dict) }}{{ mergeOverwrite $d (dict "a" $d) | toJson }} {{ merge (dict) | toJson }}`, nil)
	if want := `{"a":{"a":{}}} {}`; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOnlyADialectThatAsksHasTheClockAndRandomness(t *testing.T) {
	for _, text := range []string{`{{ now }}`, `{{ randInt 0 9 }}`} {
		for _, asks := range []bool{false, true} {
			_, err := New(Dialect{ClockAndRandom: asks}, &Budget{}).Execute(text, nil)
			if (err == nil) != asks {
				t.Errorf("%s gives %v if it asks: %t", text, err, asks)
			}
		}
	}
}

func TestADialectSaysWhatAMissingKeyGives(t *testing.T) {
	data := map[string]any{"labels": map[string]string{}}
	for missingKey, want := range map[MissingKey]string{NoValue: "[<no value>]", Zero: "[]", Fail: ""} {
		got, err := New(Dialect{MissingKey: missingKey}, &Budget{}).Execute("[{{ .labels.a }}]", data)
		if got != want || (err != nil) != (missingKey == Fail) {
			t.Errorf("%s gives %q, %v", missingKey, got, err)
		}
	}
}

func TestRunsShareABudget(t *testing.T) {
	engine := New(Dialect{}, &Budget{})
	var runs int
	var err error
	for ; err == nil && runs < 1000; runs++ {
		_, err = engine.Execute(`{{ repeat 1000000 "x" }}`, nil)
	}
	if runs < 10 || !errors.Is(err, ErrLimit) {
		t.Errorf("run %d gives %v", runs, err)
	}
}

func TestABudgetLastsForTenThousandManifests(t *testing.T) {
	var budget Budget
	engine := New(Dialect{}, &budget)
	text := "spec:\n  template:\n" + strings.Repeat("    name: {{ .name | quote }}\n", 10)
	for range 100 {
		if _, err := engine.Execute(text, map[string]any{"name": "web"}); err != nil {
			t.Fatal(err)
		}
	}
	if budget.spent > maxWork/100 {
		t.Errorf("100 cost %d", budget.spent)
	}
}
