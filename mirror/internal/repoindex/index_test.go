package repoindex

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"helm.sh/helm/v3/pkg/chart"
)

const (
	head = "apiVersion: v1\nentries:\n  a:\n"
	one  = "  - {version: 1.0.0, urls: [a1]}\n"
	two  = "  - {version: 2.0.0, urls: [a2]}\n"
	both = "a: 2.0.0=a2 1.0.0=a1"
)

// largeSize stands in for maxPiece as the size from which an index counts as large.
const largeSize = 16 << 10

func parseScaled(r io.Reader) (*Index, error) { return parseAbove(r, largeSize) }

func mustParse(t testing.TB, text string) *Index {
	t.Helper()
	index, err := parseScaled(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return index
}

// large pads text so that it is read piece by piece.
func large(text string) string {
	padding := strings.Repeat(strings.Repeat(" ", 4095)+"\n", largeSize/4096)
	if strings.ContainsAny(text[:4], "{<") {
		return text + padding
	}
	return padding + text
}

// summary returns "name: version=url …" for each chart, and all warnings.
func summary(index *Index) (string, []string) {
	var charts, warnings []string
	for _, name := range index.Names() {
		entries, more := index.Versions(name)
		line := name + ":"
		for _, entry := range entries {
			line += " " + entry.Version + "=" + strings.Join(entry.URLs, ",")
		}
		charts = append(charts, line)
		for _, warning := range more {
			warnings = append(warnings, "chart "+name+": "+warning)
		}
	}
	return strings.Join(charts, "; "), warnings
}

func described(description string) string {
	return head + "  - description: " + description + "\n    urls:\n    - a1\n    version: 1.0.0\n" + two
}

func lenientCases() []struct{ name, text, want, warning string } {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(head + one + two)
	return []struct{ name, text, want, warning string }{
		{"newest first", head + one + "  - {version: v10.0.0-rc.1, urls: [x, z]}\n" + two, "a: v10.0.0-rc.1=x,z 2.0.0=a2 1.0.0=a1", ""},
		{"equal versions", head + "  - {version: 1.0.0+a, urls: [x]}\n" + one + "  - {version: 1.0.0+b, urls: [z]}\n", "a: 1.0.0+b=z 1.0.0+a=x 1.0.0=a1", ""},
		{"version is text", head + "  - version: 1.10\n    urls: [u]\n", "a: 1.10=u", ""},
		{"no apiVersion", "entries:\n  a:\n" + one + two, both, ""},
		{"no entries", "apiVersion: v1\ngenerated: 2020-01-01\n", "", ""},
		{"empty entries", "entries: {}\n", "", ""},
		{"empty lists", "entries:\n  b: []\n  c:\n  d: null\n  a:\n" + one + two, both + "; b:; c:; d:", ""},
		{"unknown fields", "x:\n  b:\n  - 1\n" + head + "  - {version: 1.0.0, urls: [a1], x: {y: 1}}\n" + two + "y:\n  c:\n  - 2\n", both, ""},
		{"keys in any case", "Entries:\n  a:\n  - {Version: 1.0.0, URLs: [a1]}\n" + two, both, ""},
		{"a lone URL", head + "  - {version: 1.0.0, urls: a1}\n" + two, both, ""},
		{"repeated field", head + "  - {version: 1.0.0, urls: [x], urls: [a1]}\n" + two, both, ""},
		{"repeated chart", head + one + "  a:\n" + two, both, ""},
		{"repeated version", head + one + two + "  - {version: 1.0.0, urls: [x]}\n", both, "skipped entry 3 of the index: version 1.0.0 is listed again"},
		{"null entry", head + one + "  -\n" + two, both, "entry 2 of the index: it has no version"},
		{"invalid version", head + one + "  - {version: latest, urls: [x]}\n" + two, both, `version "latest" is not a semantic version`},
		{"no URL", head + "  - {version: 1.0.0, urls: ['', {}]}\n" + one + two, both, "version 1.0.0 has no URL"},
		{"chart of the wrong type", "entries:\n  b: 5\n  a:\n" + one + two, both + "; b:", "skipped entry 1"},
		{"syntax error", head + one + "  - description: a: b: c\n" + two, both, "is not valid YAML: mapping values"},
		{"open quote", head + one + "  - description: \"oops\n" + two, both, "is not valid YAML: found unexpected end"},
		{"stray top-level line", head + one + "  - description: see\nNote: this\n    version: 3.0.0\n" + two, both, "version 3.0.0 has no URL"},
		{"stray line among names", head + one + "  - description: see\n  Note: this\n" + two + "  - [\n", both, "entry 4"},
		{"control characters", described("a\x00b\x1b[0m\x7f\u0085c\u0099"), both, ""},
		{"invalid UTF-8", described("caf\xe9 \xed\xa0\x80"), both, ""},
		{"bare line separators", described("a\u2028b\rc"), "a: 2.0.0=a2", "entry 1"},
		{"a byte order mark further on", described("a\uFEFFb"), both, ""},
		{"YAML in a description", described("|\n      entries:\n      - version: 9.9.9\n\n      # &x *y\n      ---"), both, ""},
		{"BOM and CRLF", "\uFEFF" + strings.ReplaceAll(described("x"), "\n", "\r\n"), both, ""},
		{"UTF-16", utf16, both, ""},
		{"document markers", "%YAML 1.1\n--- !ruby/object:Index\n" + head + one + "# note\n" + two + "---\nentries:\n  b: []\n", both, ""},
		{"deep indentation", "  entries:\n        'a':  # note\n             -   version: 1.0.0\n                 urls:\n                  - a1\n", "a: 1.0.0=a1", ""},
		{"flow list", "entries:\n  a: [\n    {version: 1.0.0, urls: [a1]},\n    {version: 2.0.0, urls: [a2]}\n  ]\n", both, ""},
		{"alias within an entry", head + "  - {appVersion: &1 1.0.0, version: *1, urls: [a1]}\n" + two, both, ""},
		{"a shared date", head + "  - {version: 1.0.0, urls: [a1], created: &id001 2020-01-02}\n  - {version: 2.0.0, urls: [a2], created: *id001}\ngenerated: *id001\n", both, ""},
		{"alias of a whole list", "entries:\n  a: &all\n" + one + "  b: *all\n", "a: 1.0.0=a1; b: 1.0.0=a1", ""},
		{"alias into a broken entry", head + "  - x: &m [\n" + one + "  - {version: 2.0.0, urls: [a2], maintainers: *m}\n", both, "entry 1"},
		{"keys after the entries", head + one + two + "generated: 2020-01-01\nserverInfo:\n  contextPath: /x\npublicKeys:\n- k\n", both, ""},
		{"alias of itself", head + one + "  - &x {version: 3.0.0, urls: [x], y: *x}\n" + two, both, "aliases refer to themselves"},
		{"JSON", `{"entries":{"a":[{"version":"1.10","appVersion":2,"urls":["a\/1"],"description":"\ud83d\ude00"}],"b":null},"apiVersion":"v1"}`, "a: 1.10=a/1; b:", ""},
		{"JSON with bad text", "\uFEFF{\t\"entries\":{\"a\":[null,{\"version\":\"1.0.0\",\"urls\":[\"u\"],\"description\":\"\x01\n\xff\"}]}}", "a: 1.0.0=u", "entry 1"},
		{"JSON of the wrong types", `{"entries":{"b":5,"c":{"x":[{}]},"a":[{"version":2},{"version":"1.0.0","urls":"u"}]}}`, "a: 1.0.0=u; b:; c:", "chart c: skipped entry 1 of the index: it is not in a list"},
		{"JSON from PHP", `{"entries":[]}`, "", ""},
	}
}

// piecewise reads text as Parse would if it were large.
func piecewise(r io.Reader) (*Index, error) {
	text := must(io.ReadAll(readable(r)))
	if bytes.HasPrefix(text, []byte("{")) {
		return splitJSON(bytes.NewReader(text))
	}
	return splitLines(bytes.NewReader(text))
}

func TestALargeIndexIsReadInEitherFormat(t *testing.T) {
	for _, text := range []string{head + one + two, `{"entries":{"a":[{"version":"1.0.0","urls":["a1"]},{"version":"2.0.0","urls":["a2"]}]}}`} {
		if got, warnings := summary(mustParse(t, large(text))); got != both || warnings != nil {
			t.Errorf("%q: got %q, %q", text, got, warnings)
		}
	}
}

func TestEntriesAreReadBackFromEveryBlockAndCountInTheFingerprint(t *testing.T) {
	text, filler := head, strings.Repeat("x", blockSize/2)
	for i := range 5 {
		text += fmt.Sprintf("  - {version: 1.0.%d, urls: [u%[1]d], description: %s}\n", i, filler)
	}
	index := mustParse(t, text)
	if got, _ := summary(index); got != "a: 1.0.4=u4 1.0.3=u3 1.0.2=u2 1.0.1=u1 1.0.0=u0" || len(index.texts.blocks) < 2 {
		t.Errorf("got %q from %d blocks", got, len(index.texts.blocks))
	}
	for old, same := range map[string]bool{"absent": true, "u0": false, "u4": false} {
		if other := mustParse(t, strings.Replace(text, old, "u9", 1)); other.Fingerprint() == index.Fingerprint() != same {
			t.Errorf("with %s replaced, the fingerprints are %s and %s", old, index.Fingerprint(), other.Fingerprint())
		}
	}
}

func TestABadEntryCostsOnlyItself(t *testing.T) {
	for _, c := range lenientCases() {
		for way, read := range map[string]func(io.Reader) (*Index, error){"whole": parseScaled, "piecewise": piecewise} {
			t.Run(c.name+"/"+way, func(t *testing.T) {
				index, err := read(strings.NewReader(c.text))
				if err != nil {
					t.Fatal(err)
				}
				got, warnings := summary(index)
				if got != c.want {
					t.Errorf("got %q, want %q", got, c.want)
				}
				if all := strings.Join(warnings, "\n"); !strings.Contains(all, c.warning) || c.warning == "" && all != "" {
					t.Errorf("warnings %q, want %q", warnings, c.warning)
				}
			})
		}
	}
}

func TestASmallIndexMayHaveAnyLayout(t *testing.T) {
	for _, text := range []string{
		"{entries: {a: [{version: 1.0.0, urls: [a1]}, {version: 2.0.0, urls: [a2]},]}}",
		"entries:\n  ? a\n  :\n" + one + two,
		described("\"quoted\nover: lines\n  - too\""),
		strings.ReplaceAll(head+one+two, "\n", "\r"),
	} {
		if got, warnings := summary(mustParse(t, text)); got != both || warnings != nil {
			t.Errorf("%q: got %q, %q", text, got, warnings)
		}
	}
}

func TestEntriesOfASmallIndexMayShareValues(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"aliases", head + "  - &1\n    version: 1.0.0\n    urls: &id001\n    - u\n  b:\n  - {version: 2.0.0, urls: *id001}\n  - *1\n", "a: 1.0.0=u; b: 2.0.0=u 1.0.0=u"},
		{"merge keys", "base: &b\n  urls: [u]\n  version: 9.0.0\n" + head + "  - &c {version: 1.0.0, <<: *b}\n  - {<<: [*c, *b], version: 2.0.0}\n", "a: 2.0.0=u 1.0.0=u"},
		{"redefined anchor", head + "  - {version: 1.0.0, urls: &u [a]}\n  - {version: 2.0.0, urls: &u [b]}\n  - {version: 3.0.0, urls: [c], x: 'R &u'}\n  - {version: 4.0.0, urls: *u}\n  - {version: 5.0.0, urls: &u [d]}\n", "a: 5.0.0=d 4.0.0=b 3.0.0=c 2.0.0=b 1.0.0=a"},
		{"PyYAML", "entries:\n  a:\n  - created: &id001 2020-01-02 12:00:00\n    urls: &id002\n    - u\n    version: 1.0.0\n  - created: *id001\n    urls: *id002\n    version: 2.0.0\ngenerated: *id001\n", "a: 2.0.0=u 1.0.0=u"},
	} {
		if got, warnings := summary(mustParse(t, c.text)); got != c.want || warnings != nil {
			t.Errorf("%s: got %q, %q, want %q", c.name, got, warnings, c.want)
		}
	}
}

func TestALargeIndexWarnsOfAnEntryWhoseURLIsInAnother(t *testing.T) {
	got, warnings := summary(mustParse(t, large(head+"  - {version: 1.0.0, urls: &u [a1]}\n  - {version: 2.0.0, urls: *u}\n")))
	if got != "a: 1.0.0=a1" || len(warnings) != 1 || !strings.Contains(warnings[0], "version 2.0.0 has no URL") {
		t.Errorf("got %q, %q", got, warnings)
	}
}

func TestWhatIsNoIndexIsNamed(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"empty", "", "is empty; check"},
		{"blank", "\uFEFF \r\n", "is empty"},
		{"comment", "# nothing\n", "is empty"},
		{"login page", "\n<!DOCTYPE html>\n<title>Sign in</title>", "HTML page, such as a login page"},
		{"large page", large(`<?xml version="1.0"?><HTML lang="en">`), "HTML page"},
		{"XML", `<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>`, "not a chart repository's index"},
		{"text", "404: Not Found", "not a chart repository's index"},
		{"large text", large("Not Found"), "not a chart repository's index"},
		{"binary", "\x1f\x8b\x08\x00@\xff: [", "not a chart repository's index"},
		{"Chart.yaml", "apiVersion: v2\nname: a\n", "not a chart repository's index"},
		{"JSON error", `{"errors":[{"status":401}]}`, "not a chart repository's index"},
		{"entries as a list", "entries:\n- a\n", "not a chart repository's index"},
		{"JSON cut short", `{"entries":{"a":[{"version":"1"},`, "cut short"},
		{"JSON cut between entries", `{"entries":{"a":[{"version":"1"}`, "cut short"},
		{"broken JSON", `{"entries":{"a":[}}`, "not valid JSON"},
		{"large flow style", large("entries: {a: [" + strings.Repeat("{},\n", maxPiece/4) + "]}"), "flow style"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, err := parseScaled(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestABrokenDownloadIsReportedAsItself(t *testing.T) {
	for _, text := range []string{head + one, large(head + one), large(`{"entries":{}}`), large(`{"entries":{`)} {
		_, err := parseScaled(io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF)))
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
}

// endless is a stream of whatever the buffer already holds.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnIndexPastMaxSizeIsRefused(t *testing.T) {
	_, err := parseScaled(io.MultiReader(strings.NewReader(large(`{"entries":{}}`)), endless{}))
	if !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestAnIndexWithTooManyEntriesIsRefused(t *testing.T) {
	text := "entries:\n  a: &a\n" + strings.Repeat("  -\n", 2000) + strings.Repeat("  b: *a\n", maxParts/2000)
	if _, err := parseScaled(strings.NewReader(large(text))); err == nil || !strings.Contains(err.Error(), "more than 2000000 entries") {
		t.Errorf("got %v", err)
	}
}

func TestAnEntryPastALimitIsSkipped(t *testing.T) {
	bomb := "  - version: 3.0.0\n    urls: &n0 [x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("    k%d: &n%d [*n%[1]d, *n%[1]d]\n", i, i+1)
	}
	for entry, want := range map[string]string{
		bomb: "expand past the limit",
		"  - description: " + strings.Repeat("x", 2*maxPiece) + "\n": "larger than the limit of 2 MiB",
	} {
		for _, text := range []string{head + one + entry + two, large(head + one + entry + two)} {
			got, warnings := summary(mustParse(t, text))
			if got != both || len(warnings) != 1 || !strings.Contains(warnings[0], want) {
				t.Errorf("got %q, %q, want %q", got, warnings, want)
			}
		}
	}
}

func TestASyntaxErrorNamesItsLine(t *testing.T) {
	_, warnings := mustParse(t, head+one+"  - [\n").Versions("a")
	if len(warnings) != 1 || !strings.Contains(warnings[0], "entry 2 of the index: the text from line 5 is") {
		t.Errorf("got %q", warnings)
	}
}

func TestWarningsPastTheLimitAreCounted(t *testing.T) {
	_, warnings := mustParse(t, head+strings.Repeat("  -\n", maxWarnings+7)).Versions("a")
	if len(warnings) != maxWarnings+1 || warnings[maxWarnings] != "skipped 7 more entries of the index" {
		t.Errorf("got %d warnings, the last %q", len(warnings), warnings[len(warnings)-1])
	}
}

func TestDigestAndCreatedAreReadOrLeftZero(t *testing.T) {
	hex, noon := strings.Repeat("ab", 32), time.Date(2020, 1, 2, 12, 0, 0, 0, time.UTC)
	for fields, want := range map[string]Entry{
		"digest: " + hex:                             {Digest: hex},
		"digest: SHA256:" + strings.ToUpper(hex):     {Digest: hex},
		"digest: " + strings.Repeat("1", 64):         {Digest: strings.Repeat("1", 64)},
		"digest: " + hex[:40]:                        {},
		"digest: " + strings.Repeat("z", 64):         {},
		"created: '2020-01-02T13:00:00.5+01:00'":     {Created: noon.Add(time.Second / 2)},
		"created: 2020-01-02 12:00:00.000000000 Z":   {Created: noon},
		"created: 2020-01-02 14:00:00.000000 +02:00": {Created: noon},
		"created: 2020-01-02 12:00:00+00:00":         {Created: noon},
		"created: 2020-01-02T12:00:00":               {Created: noon},
		"created: yesterday":                         {},
	} {
		want.Version, want.URLs = "1.0.0", []string{"u"}
		got, _ := mustParse(t, head+"  - version: 1.0.0\n    urls: [u]\n    "+fields).Versions("a")
		if diff := cmp.Diff([]Entry{want}, got); diff != "" {
			t.Errorf("%s: %s", fields, diff)
		}
	}
}

func TestMetadataKeepsWhatIsValid(t *testing.T) {
	text := head + `  - version: 1.10
    name: other
    urls: [u]
    appVersion: 2.0
    description: !!binary Y2Fmw6k=
    type: plugin
    deprecated: yes
    home: [x]
    keywords: [db]
    sources: 5
    annotations: {size: 1.50, ok: true}
    maintainers: [null, Ann, {name: Bo, email: bo@example.com}]
    dependencies:
    - null
    - {name: b, version: 1.x, repository: "@r", tags: [t], import-values: [data, {child: c, parent: p}]}
    - {name: b, version: 2.x}
    - {name: c, alias: "not valid"}
`
	want := &chart.Metadata{
		APIVersion: "v1", Name: "a", Version: "1.10", AppVersion: "2.0", Description: "café", Deprecated: true,
		Keywords:    []string{"db"},
		Annotations: map[string]string{"size": "1.50", "ok": "true"},
		Maintainers: []*chart.Maintainer{{Name: "Bo", Email: "bo@example.com"}},
		Dependencies: []*chart.Dependency{{
			Name: "b", Version: "1.x", Repository: "@r", Tags: []string{"t"},
			ImportValues: []any{"data", map[string]any{"child": "c", "parent": "p"}},
		}},
	}
	for _, text := range []string{text, large(text)} {
		got, err := mustParse(t, text).Metadata("a", "1.10")
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v %s", err, diff)
		}
	}
}

func TestMetadataRefusesWhatIsUnlistedOrMisnamed(t *testing.T) {
	index := mustParse(t, head+one+"  ../b:\n"+one)
	for _, c := range []struct{ name, version, want string }{
		{"a", "3.0.0", "chart a 3.0.0 is not in the repository's index"},
		{"c", "1.0.0", "chart c 1.0.0 is not in the repository's index"},
		{"../b", "1.0.0", `name "../b" is invalid`},
	} {
		if _, err := index.Metadata(c.name, c.version); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestConcurrentCallersGetTheirOwnEntries(t *testing.T) {
	index := mustParse(t, head+one+two)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			entries, _ := index.Versions("a")
			entries[0].Version, entries[0].URLs[0] = "changed", "changed"
			if _, err := index.Metadata("a", "2.0.0"); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if got, _ := summary(index); got != both {
		t.Errorf("got %q", got)
	}
}
