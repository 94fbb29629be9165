package site_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

const header = "apiVersion: v1\nkind: Thing\n"

func places(objects []*site.Object) string {
	var places []string
	for _, o := range objects {
		places = append(places, fmt.Sprintf("%s %s:%d", o.APIVersion, o.Origin.Object, o.Origin.Line))
	}
	return strings.Join(places, ", ")
}

var streams = map[string]string{
	"": "",
	"# only a comment\n---\n---\n- a list\n---\nkind: Pod\n---\napiVersion: v1\nkind: {a: b}":                 "",
	"# a comment\n" + pod("a", "x") + "---\nvalues: {}\n---\n" + pod("b", "x"):                                "v1 Pod/a:2, v1 Pod/b:10",
	"{\n\t\"apiVersion\": \"apps\\/v1\",\n\t\"kind\":\"A\", \"metadata\":{\"name\":\"\\ud83d\\ude00\"}}":      "apps/v1 A/😀:1",
	"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: A}\n- 7\n- {apiVersion: v1, kind: B}":       "v1 A/:4, v1 B/:6",
	"{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: A}]}]}": "v1 A/:1",
	"{apiVersion: v1, kind: List, items: null}":                                                               "",
	"{apiVersion: apps/v1, kind: DeploymentList, items: [{metadata: {name: a}}]}":                             "apps/v1 Deployment/a:1",
	"{apiVersion: x/v1, kind: AllowList, spec: {}}":                                                           "x/v1 AllowList/:1",
	"{apiVersion: x/v1, kind: Cart, items: [{apiVersion: v1, kind: A}]}":                                      "x/v1 Cart/:1",
	"apiVersion: v1\nkind: List\nitems:\n- &a {apiVersion: v1, kind: A}\n- {<<: *a, metadata: {name: b}}":     "v1 A/:4, v1 A/b:5",
	"x: &a {apiVersion: v1, kind: A}\ny: &b [*a]\napiVersion: v1\nkind: List\nitems: *b":                      "v1 A/:1",
	"{kind: List, apiVersion: v1, kind: A, items: []}":                                                        "v1 A/:1",
	"&a {<<: *a}": "",
}

func TestParseFindsEachObjectAndItsLine(t *testing.T) {
	for text, want := range streams {
		objects, err := site.Parse([]byte(text), at("a.yaml", 0))
		if got := places(objects); err != nil || got != want {
			t.Errorf("%q has %q (%v), want %q", text, got, err, want)
		}
	}
}

var likeKubernetes = []string{
	"a: &a {b: 1, c: [2]}\nd: *a",
	"a: &a {b: 1, c: 1}\nd: {<<: *a, c: 2}",
	"a: &a {b: 1}\nc: &c {b: 2, d: 2}\ne: {<<: [*a, *c]}",
	"a: &a {b: 1, f: 1}\nc: &c {b: 2, d: 2}\ne:\n  <<: *a\n  <<: *c",
	"a: {b: 1}\na: {c: 2}",
	"a: 2024-01-02\nb: [2024-01-02T03:04:05Z]\n2024-01-03: c",
	"a: {8080: b, true: c, 1.5: d}",
	"a: [0644, 0x10, 1e3, 1_000, 1.10, '1.10', 9007199254740993, 18446744073709551615, -1, ~, null, '']",
	"a: !!binary aGk=\nb: !!str 1",
	"a: |\n  one\n  two\nb: >-\n  three\n  four",
}

func TestFieldsAreWhatKubernetesWouldDecode(t *testing.T) {
	for _, text := range likeKubernetes {
		var want map[string]any
		must(t, yaml.Unmarshal([]byte(header+text), &want))
		objects, err := site.Parse([]byte(header+text), at("a.yaml", 0))
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if !reflect.DeepEqual(objects[0].Fields, want) {
			t.Errorf("%q gives\n%v, want\n%v", text, objects[0].Fields, want)
		}
	}
}

func TestANumberThatJSONLacksBecomesText(t *testing.T) {
	if got := site.Text(parse(t, header+"a: [.inf, .nan]")[0].Get("a")); got != `["+Inf","NaN"]` {
		t.Errorf("got %s", got)
	}
}

func TestAMappingMayHaveVeryManyKeys(t *testing.T) {
	const keys = 100_000
	var text strings.Builder
	for i := range keys {
		fmt.Fprintf(&text, "k%d: v\n", i)
	}
	if got := len(parse(t, header+text.String())[0].Fields); got != keys+2 {
		t.Errorf("it has %d", got)
	}
}

func aliasBombs() map[string]string {
	doubling := "a0: &a0 [x]\n"
	for i := range 60 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return map[string]string{
		"doubling":              doubling,
		"a long text":           "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]",
		"inside its own anchor": "a: &a [*a]",
		"merging itself":        "a: &a {<<: *a}",
	}
}

func TestAliasesThatExpandTooFarAreRefused(t *testing.T) {
	for name, text := range aliasBombs() {
		t.Run(name, func(t *testing.T) {
			_, err := site.Parse([]byte(header+text), at("a.yaml", 0))
			expectError(t, err, "limit of 4 MiB")
			expectError(t, new(site.Values).MergeYAML("values.yaml", []byte(text)), "expand too far")
		})
	}
}

func TestTheItemsOfAListShareOneLimitOfAliases(t *testing.T) {
	const list = "apiVersion: v1\nkind: List\n"
	for _, text := range []string{
		list + "a: &a {apiVersion: v1, kind: A, b: " + strings.Repeat("x", 100_000) + "}\nitems: [" + strings.Repeat("*a,", 1000) + "]",
		list + "items: &a [{apiVersion: v1, kind: List, items: *a}]",
	} {
		_, err := site.Parse([]byte(text), at("a.yaml", 0))
		expectError(t, err, "limit of 4 MiB")
	}
}

var mistakes = []string{
	"a: \"" + secret, "a: *" + secret, "a: " + secret + ": b", "a: !!int " + secret, "a: !!binary " + secret + "!", "a: @" + secret,
	"a: {{ " + secret + " }}", "a: {<<: " + secret + "}", "a: \"\\" + secret + "\"", "\t" + secret + ": a", "a: " + secret + "\x00", "a: !" + secret + "!b c",
}

func TestAMistakeHasALineAndQuotesNothing(t *testing.T) {
	for _, text := range mistakes {
		_, err := site.Parse([]byte(header+text), at("a.yaml", 0))
		expectError(t, err, "a.yaml:")
		if mistake, ok := errors.AsType[*config.Error](err); !ok || mistake.Position.Line == 0 {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestTheObjectsBeforeAMistakeAreKept(t *testing.T) {
	for _, text := range []string{"a: [", "a: !!int b"} {
		objects, err := site.Parse([]byte(pod("a", "x")+"---\n"+header+text), at("a.yaml", 0))
		if got := places(objects); err == nil || got != "v1 Pod/a:1" {
			t.Errorf("%q gives %q (%v)", text, got, err)
		}
	}
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestAFileMayBeSavedByAnyEditor(t *testing.T) {
	text := "# é\n" + pod("a", "nginx")
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	for _, saved := range []string{
		crlf, "\uFEFF" + text, inUTF16(binary.LittleEndian, crlf), inUTF16(binary.BigEndian, text), strings.ReplaceAll(text, "é", "\xe9"),
	} {
		sitetest.Case{Files: sitetest.Files{"a.yaml": saved}}.Apply(t, "a.yaml").Expect(t, "image docker.io/library/nginx:latest (a.yaml:6)")
	}
}

func FuzzParse(f *testing.F) {
	for text := range streams {
		f.Add(text)
	}
	for _, text := range append(mistakes, likeKubernetes...) {
		f.Add(header + text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := site.Parse([]byte(text), at("a.yaml", 0))
		if _, isPlaced := errors.AsType[*config.Error](err); err != nil && (!isPlaced || strings.Contains(err.Error(), secret)) {
			t.Errorf("got %v", err)
		}
		for _, o := range objects {
			if _, err := json.Marshal(o.Fields); err != nil || o.Origin.Line < 1 {
				t.Errorf("line %d has %#v (%v)", o.Origin.Line, o.Fields, err)
			}
		}
	})
}
