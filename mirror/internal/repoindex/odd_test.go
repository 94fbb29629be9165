package repoindex

import (
	"encoding/json"
	"testing"
)

func TestAnOddKeyOrValueCostsNoEntry(t *testing.T) {
	for field, want := range map[string]string{
		`annotations: {<<: v, a: <<}`:                            `"annotations":{"\u003c\u003c":"v","a":"\u003c\u003c"}`,
		`annotations: {"<<": v}`:                                 `"annotations":{"\u003c\u003c":"v"}`,
		`annotations: {<<: {a: b}}`:                              `"annotations":{"a":"b"}`,
		`annotations: {<<: [{a: b}]}`:                            `"annotations":{"a":"b"}`,
		`annotations: {<<: *far, a: b}`:                          `"annotations":{"a":"b"}`,
		`annotations: {~: a, 1.10: b}`:                           `"annotations":{"1.10":"b","~":"a"}`,
		`annotations: {[a]: b, c: d}`:                            `"annotations":{"c":"d"}`,
		"annotations:\n      a: |-\n        b\n\u2028        c:": `"annotations":{"a":"b\n\u2028c:"}`,
		imports(`{<<: [a]}`):                                     imported(`{"\u003c\u003c":["a"]}`),
		imports(`{1: a, true: 2}`):                               imported(`{"1":"a","true":2}`),
		imports(`{{a: b}: c, d: e}`):                             imported(`{"d":"e"}`),
		imports(`.inf, -.Inf, .NaN, 1.5`):                        imported(`".inf","-.Inf",".NaN",1.5`),
		imports(`2001-01-01, <<`):                                imported(`"2001-01-01","\u003c\u003c"`),
	} {
		text := head + "  - version: 1.0.0\n    urls: [a1]\n    " + field + "\n"
		for _, text := range []string{text, large(text)} {
			metadata, err := mustParse(t, text).Metadata("a", "1.0.0")
			if err != nil {
				t.Errorf("%s: %v", field, err)
				continue
			}
			got, err := json.Marshal(metadata)
			if err != nil || string(got) != `{"name":"a","version":"1.0.0","apiVersion":"v1",`+want+`}` {
				t.Errorf("%s: got %v and %s, want %s", field, err, got, want)
			}
		}
	}
}

func imports(items string) string {
	return "dependencies: [{name: db, import-values: [" + items + "]}]"
}

func imported(items string) string {
	return `"dependencies":[{"name":"db","repository":"","import-values":[` + items + `]}]`
}

func TestATimeThatCannotBeWrittenAgainIsUnreadable(t *testing.T) {
	for _, text := range []string{"9999-12-31T23:59:59-10:00", "0000-01-01T00:00:00+01:00"} {
		if got := parseTime(text); !got.IsZero() {
			t.Errorf("%s is read as %v", text, got)
		}
	}
}
