package discover

import (
	"fmt"
	"strings"
	"testing"
)

const lookUp = `{{ $s := lookup "v1" "Secret" "a" "b" }}`

func incomplete(documents ...string) Inputs {
	in := values(documents...)
	in.Incomplete = true
	return in
}

func secretWith(text string) string {
	return "apiVersion: v1\nkind: Secret\nstringData:\n  " + text + "\n"
}

func TestAMissingValueGetsAPlaceholder(t *testing.T) {
	const web = "pod a/web:1"
	beside := func(text string) files {
		return files{"templates/pod.yaml": pod("a/web:1"), "templates/t.yaml": lookUp + "\n" + secretWith(text)}
	}
	var many strings.Builder
	for i := range 40 {
		fmt.Fprintf(&many, `{{ required "say" .Values.key%d }}`, i)
	}
	withVar := incomplete()
	withVar.Vars = map[string]string{"IMAGE_TAG": "7", "A": "b"}
	requiredTag := `{{ $_ := required "say" .Values.image.tag }}{{ $_ := required "say" .Values.key }}` + pod("a/web:{{ .Values.image.tag }}")
	for name, tt := range map[string]struct {
		chart         files
		in            Inputs
		want, warning string
	}{
		"required":      {beside(`a: {{ required "say" .Values.db.password }}{{ .Values.key | b64enc }}`), incomplete(), web, "for db.password, key;"},
		"behind a fail": {beside(`{{ if and .Values.on (not .Values.key) }}{{ fail "say" }}{{ end }}`), incomplete("'on': true"), web, "for key;"},
		"two at once":   {beside(`{{ if or (not .Values.a) (not .Values.b) }}{{ fail "say" }}{{ end }}`), incomplete(), web, "for a, b;"},
		"only the one that helps": {
			template(pod(`{{ print (default "a" .Values.team) (required "say" .Values.key | trunc 0) }}/web:1`)), incomplete(), web, "for key;",
		},
		"of a subchart": {
			files{"charts/db/Chart.yaml": metadata("db", ""), "charts/db/templates/t.yaml": `{{ $_ := required "say" .Values.key }}` + pod("a/web:1")},
			incomplete(), web, "for db.key;",
		},
		"in an image":          {template(requiredTag), incomplete(), "pod a/web:atoll-unknown-image-tag-x", "for image.tag, key;"},
		"from vars":            {template(requiredTag), withVar, "pod a/web:7", "for key;"},
		"of the wrong type":    {beside(`{{ range required "say" .Values.list }}{{ end }}`), incomplete(), web, "for list, what it misses at"},
		"more than are tried":  {beside("a: " + many.String()), incomplete(), web, "what it misses at app/templates/t.yaml:5"},
		"with no key":          {beside(`{{ $m := "say" }}{{ if $m }}{{ fail $m }}{{ end }}`), incomplete(), web, "what it misses at app/templates/t.yaml:5: say"},
		"a loop in a Secret":   {beside(`{{ range $s.data.a }}{{ end }}`), incomplete(), web, "what it misses at"},
		"looked up, in a pod":  {template(lookUp + pod("a/web:1") + `    args: [{{ index $s.data "a" }}]`), incomplete(), web, "index of untyped nil"},
		"looked up, its image": {template(lookUp + "{{ $t := $s.data.tag }}" + pod("a/web:{{ b64dec $t }}")), incomplete(), "pod a/web:atoll-unknown-missing-value-x", "$s.data.tag"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := Images(t.Context(), pack(t, tt.chart), tt.in)
			if err != nil || listing(got.Images) != tt.want || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], tt.warning) {
				t.Errorf("got %q, %q and %v; want %q and a warning with %q", listing(got.Images), got.Warnings, err, tt.want, tt.warning)
			}
		})
	}
}

func TestWhatAPlaceholderCannotFixStillFails(t *testing.T) {
	const loop = "{{ range $s.data.a }}{{ end }}"
	for name, text := range map[string]string{
		"a loop in a pod":           lookUp + pod("a/web:1") + loop,
		"a block in a pod":          lookUp + pod("a/web:1") + "{{ toYaml $s.data.a | nindent 2 }}",
		"a loop in an installer":    lookUp + "\napiVersion: helm.cattle.io/v1\nkind: HelmChart\n" + loop,
		"a loop of unknown kinds":   lookUp + loop,
		"a part of an image's name": `{{ $t := "" }}{{ if not $t }}{{ fail "say" }}{{ end }}` + pod(`"a/web:{{ $t }}"`),
		"a value that is refused":   `{{ if .Values.old }}{{ fail "say" }}{{ end }}` + pod("a/web:1"),
		"another fault":             `{{ eq 1 "a" }}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := Images(t.Context(), pack(t, template(text)), incomplete("old: true"))
			if err == nil || !strings.Contains(err.Error(), "in the release's values, or leave the release out") {
				t.Errorf("got %v", err)
			}
		})
	}
}
