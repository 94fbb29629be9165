package quickyaml

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// common are the forms that must not go to the library.
var common = []string{
	"# comment\na: b # comment\nc:\n  d: e#f\n  g:\n\n  h: i:j\n",
	"a:\n- b\n-\n- - c\n  - d: e\n    f: g\nh:\n  -   i\n",
	"a: one\n  two\n\n  - three\nb:\n  four\n five",
	"a: [1, -2, 0.5, 010, 0x1f, 1e3, 1_000, 1.10, 1.2.3, 2001-12-14, 10Gi, 12345678901234567890, -0]",
	"a: [yes, No, ~, null, on, 'on', nothing, -x, é]",
	`{"a": [{"b":1,"c":{}}, [], "\u00e9\n\"\\"], d: e,` + "\n  # comment\n f: [g, ]}",
	"'a b': 'it''s\n  two\n\n  lines '\n\"c\" : \"d\\\n   \\ e\"",
	"a: |\n\n  one\n   \ttwo\n  # three\n\n\nb: |-\n  four\nc: |+\n  five\n\nd: |\ne: |\n  six",
	"- >\n  one\n  two\n\n  three\n   four\n  five\n- >-\n  six\n # comment\n",
	"a: b\na: c\n",
}

// rare are those that must, since they are mistakes or need more than this parser knows.
var rare = []string{
	"", "a: &x b\nc: *x", "<<: {a: b}", "a: !!str 1", "? a\n: b", "1: a", "on: a", "a: b\n---\nc: d", "a: b\r\n", "a:\n\tb: c", "a: |2\n   b",
	"a: b: c", "a: 'b", "a: [b", "a: b\n c: d", "- a\nb: c", `a: "\/"`, "a: .nan", "a: \x00", "a: \xff", "a: {{ b }}",
	strings.Repeat("k", 1100) + ": a", strings.Repeat("[", 300) + strings.Repeat("]", 300),
}

func agree(t *testing.T, text string) (parsed bool) {
	t.Helper()
	got := parse(text)
	if got == nil {
		return false
	}
	var want any
	err := yaml.Unmarshal([]byte(text), &want)
	if err != nil || !reflect.DeepEqual(got, want) || fmt.Sprint(got) != fmt.Sprint(want) { // the latter tells 0 from -0
		t.Fatalf("%q: got %#v, and the library %#v, %v", text, got, want, err)
	}
	return true
}

func TestCommonFormsAreReadAsByTheLibrary(t *testing.T) {
	for _, text := range common {
		if !agree(t, text) {
			t.Errorf("%q is left to the library", text)
		}
	}
}

func TestTheRestGetsTheLibrarysValueOrError(t *testing.T) {
	for _, text := range append([]string{"- no mapping"}, rare...) {
		var got, want map[string]any
		err := Unmarshal(text, &got)
		wantErr := yaml.Unmarshal([]byte(text), &want)
		if !reflect.DeepEqual(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Errorf("%q: got %v, %v; want %v, %v", text, got, err, want, wantErr)
		}
	}
}

var pieces = []string{
	"a", "b c", "k: ", "k:", "l:\n", "- ", "-", "\n", "\n", "\n ", "\n  ", "\n    ", " ", ":", "#", " #", "'", "''", `"`, `\`, `\n`, `\u00e9`, "\t",
	"|\n", "|-\n", "|+\n", ">\n", ">+\n", "[", "]", "{", "}", ",", "?", "0", "1", ".", "e", "_", "x", "+", "no", "~", "é", "<<", "%", "&", "*",
}

func TestRandomEditsAreReadAsByTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parsed := 0
	const trials = 50_000
	for range trials {
		text := ""
		if random.IntN(2) == 0 {
			text = common[random.IntN(len(common))]
		}
		for range 1 + random.IntN(8) {
			from := random.IntN(len(text) + 1)
			to := min(from+random.IntN(2), len(text))
			text = text[:from] + pieces[random.IntN(len(pieces))] + text[to:]
		}
		if agree(t, text) {
			parsed++
		}
	}
	if parsed < trials/10 {
		t.Errorf("only %d of %d texts were compared", parsed, trials)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range append(common, rare...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { agree(t, text) })
}
