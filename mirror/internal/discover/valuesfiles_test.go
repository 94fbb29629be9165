package discover

import (
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
)

func chartWithValuesFiles() files {
	return files{
		"values.yaml":      "{name: base, tag: base}",
		"env/prod.yaml":    "tag: prod",
		"templates/t.yaml": pod(`a/{{ .Values.name | default "none" }}:{{ .Values.tag | default "none" }}`),
	}
}

func TestAChartsOwnFilesAreValuesAtTheirPlace(t *testing.T) {
	for name, tt := range map[string]struct {
		files  []ValuesFile
		values []string
		want   string
	}{
		"over the defaults":        {[]ValuesFile{{Name: "./env/prod.yaml"}}, nil, "base:prod"},
		"before a document":        {[]ValuesFile{{Name: "env/prod.yaml"}}, []string{"tag: mine"}, "base:mine"},
		"after a document":         {[]ValuesFile{{Name: "env/prod.yaml", Before: 1}}, []string{"tag: mine"}, "base:prod"},
		"in place of the defaults": {[]ValuesFile{{Name: "env/prod.yaml", Default: true}}, nil, "none:prod"},
		"with the defaults":        {[]ValuesFile{{Name: "values.yaml", Default: true}, {Name: "env/prod.yaml", Default: true}}, nil, "base:prod"},
		"a default is under all":   {[]ValuesFile{{Name: "env/prod.yaml", Default: true, Before: 1}}, []string{"tag: mine"}, "none:mine"},
		"an optional one":          {[]ValuesFile{{Name: "absent.yaml", Optional: true}}, nil, "base:base"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := values(tt.values...)
			in.ValuesFiles = tt.files
			got, err := Images(t.Context(), pack(t, chartWithValuesFiles()), in)
			if err != nil || listing(got.Images) != "pod a/"+tt.want {
				t.Errorf("got %s, %v; want %s", listing(got.Images), err, tt.want)
			}
		})
	}
}

func TestAMissingValuesFileIsAnError(t *testing.T) {
	_, err := Images(t.Context(), pack(t, chartWithValuesFiles()), Inputs{ValuesFiles: []ValuesFile{{Name: "../prod.yaml"}}})
	if err == nil || !strings.Contains(err.Error(), `the chart has no values file "../prod.yaml"; give`) {
		t.Errorf("got %v", err)
	}
}

func TestValuesFilesAndOverlaysArePartOfTheKey(t *testing.T) {
	all := []Inputs{{}, overlays("a"), overlays("a", "b"), overlays("b", "a"), values("a")}
	for _, file := range []ValuesFile{{Name: "a"}, {Name: "b"}, {Name: "a", Before: 1}, {Name: "a", Default: true}, {Name: "a", Optional: true}} {
		all = append(all, Inputs{ValuesFiles: []ValuesFile{file}})
	}
	keys := map[digest.Digest]bool{}
	for _, in := range all {
		keys[Key("", in)] = true
	}
	if len(keys) != len(all) {
		t.Errorf("%d inputs have %d keys", len(all), len(keys))
	}
}
