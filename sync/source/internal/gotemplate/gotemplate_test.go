package gotemplate

import (
	"errors"
	"strings"
	"testing"
)

func TestTemplatesRunWithSprigAndTheirOwnDelimiters(t *testing.T) {
	text := `<< range $i, $n := .names >><< if $i >>,<< end >><< $n | upper | printf "%3s" >><< end >> << fromYaml "a: 1" | toYaml >> {{ x }} << .none >>`
	got, err := Dialect{Left: "<<", Right: ">>"}.Execute(text, map[string]any{"names": []any{"a", "b"}})
	if want := "  A,  B a: 1 {{ x }} <no value>"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestADictionaryCanBeMergedWithOneThatHoldsIt(t *testing.T) {
	got, err := Dialect{}.Execute(`{{ $d := dict "a" (dict) }}{{ mergeOverwrite $d (dict "a" $d) | toJson }} {{ merge (dict) | toJson }}`, nil)
	if want := `{"a":{"a":{}}} {}`; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestTheEnvironmentAndTheNetworkAreOutOfReach(t *testing.T) {
	for _, name := range []string{"env", "expandenv", "getHostByName", "genPrivateKey"} {
		_, err := Dialect{}.Execute(`{{ if false }}{{ `+name+` "" }}{{ end }}`, nil)
		if err == nil || !strings.Contains(err.Error(), name+`" not defined`) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestErrorsQuoteNoValue(t *testing.T) {
	for _, text := range []string{`{{ fail .secret }}`, `{{ "hunter2" | nope }}`, `{{ range .secret }}{{ end }}`, `{{ hunter2" }}`} {
		_, err := Dialect{}.Execute(text, map[string]any{"secret": "hunter2"})
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestATemplateThatDoesTooMuchIsStopped(t *testing.T) {
	for _, text := range []string{
		`{{ range 9000000000 }}{{ end }}`,
		`{{ until 9000000000 }}`,
		`{{ repeat 9000000000 "x" }}`,
		`{{ indent 9000000000 "x" }}`,
		`{{ $s := repeat 100000 "x" }}{{ replace "x" $s $s }}`,
		`{{ $s := "x" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`,
		`{{ $d := dict }}{{ $_ := set $d "self" $d }}{{ $d }}`,
		`{{ printf (repeat 9999 "%999999[1]d") 1 }}`,
		`{{ range 9999 }}` + strings.Repeat("x", 1000) + `{{ end }}`,
	} {
		if _, err := (Dialect{}).Execute(text, nil); !errors.Is(err, ErrLimit) {
			t.Errorf("%.60s: got %v", text, err)
		}
	}
}
