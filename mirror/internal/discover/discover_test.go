package discover

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/mirror/internal/discover/sandbox"
)

type files map[string]string

func metadata(name, more string) string {
	return "apiVersion: v2\nversion: 1.0.0\nname: " + name + "\n" + more
}

// pack makes an archive, of a chart named app unless it has a Chart.yaml.
func pack(t *testing.T, chart files) []byte {
	t.Helper()
	if chart["Chart.yaml"] == "" {
		chart["Chart.yaml"] = metadata("app", "")
	}
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipped)
	for name, text := range chart {
		if err := w.WriteHeader(&tar.Header{Name: "chart/" + name, Size: int64(len(text))}); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	if w.Close() != nil || zipped.Close() != nil {
		t.Fatal("the archive did not close")
	}
	return archive.Bytes()
}

func pod(image string) string {
	return "\n---\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  - name: c\n    image: " + image + "\n"
}

func template(text string) files { return files{"templates/t.yaml": text} }

func values(documents ...string) Inputs {
	var in Inputs
	for _, document := range documents {
		in.Values = append(in.Values, []byte(document))
	}
	return in
}

func TestImagesAreSortedWithTheirStrongestKindAndItsSource(t *testing.T) {
	got, err := Images(t.Context(), pack(t, files{
		"Chart.yaml":            metadata("app", "annotations: {helm.sh/images: '[{image: a/listed}, {image: a/web}]'}"),
		"values.yaml":           "{debug: {image: a/debug}, image: a/web}",
		"crds/db.yaml":          "{kind: Db, metadata: {name: d}, spec: {image: a/db, otherImage: a/web}}",
		"templates/NOTES.txt":   "Try: quay.io/a/notes:1",
		"templates/tests/t.yml": pod("{{ .Values.image }}") + pod("auto"),
	}), Inputs{})
	want := Result{
		Images: []Image{
			{Image: "docker.io/a/db:latest", Kind: Referenced, From: "Db d spec.image in app/crds/db.yaml"},
			{Image: "docker.io/a/debug:latest", Kind: Optional, From: "debug.image in app/values.yaml"},
			{Image: "docker.io/a/listed:latest", Kind: Optional, From: "annotation helm.sh/images in app/Chart.yaml"},
			{Image: "docker.io/a/web:latest", Kind: Pod, From: "Pod p spec.containers[c].image in app/templates/tests/t.yml"},
		},
		Warnings: []string{`"auto" is not an image reference, so it is not mirrored: Pod p spec.containers[c].image in app/templates/tests/t.yml`},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v; (-want +got):\n%s", err, diff)
	}
}

func TestImagesFollowTheRender(t *testing.T) {
	has := func(api string) string { return `{{ if .Capabilities.APIVersions.Has "` + api + `" }}` }
	const otherwise, end = "{{ else }}", "{{ end }}"
	parent := func() files {
		return files{"Chart.yaml": metadata("app", "dependencies: [{name: db, version: 1.x, alias: store, condition: store.enabled}]")}
	}
	vendoring := func() files {
		chart := parent()
		chart["charts/db/Chart.yaml"] = metadata("db", "")
		chart["charts/db/values.yaml"] = "{tag: '1', debug: {image: 'a/debug:1'}}"
		chart["charts/db/templates/t.yaml"] = pod("a/db:{{ .Values.tag }}")
		return chart
	}
	supplied := Inputs{Subcharts: [][]byte{
		pack(t, files{"Chart.yaml": metadata("stranger", ""), "templates/t.yaml": pod("a/stranger:1")}),
		pack(t, files{"Chart.yaml": metadata("db", ""), "templates/t.yaml": pod("a/supplied:1")}),
	}}
	tests := []struct {
		name          string
		chart         files
		in            Inputs
		want, warning string
	}{
		{name: "release and default version", want: "pod release-name/default:v1.34.0",
			chart: template(pod("{{ .Release.Name }}/{{ .Release.Namespace }}:{{ .Capabilities.KubeVersion.GitVersion }}"))},
		{name: "supplied at every depth, as locked, and round a cycle", chart: parent(), want: "pod a/cache:1.0.0", in: Inputs{Subcharts: [][]byte{
			pack(t, files{"Chart.yaml": metadata("db", "dependencies: [{name: cache, version: 1.x}]"), "Chart.lock": "dependencies: [{name: cache, version: 1.0.0}]"}),
			pack(t, files{"Chart.yaml": "{apiVersion: v2, name: cache, version: 1.1.0}", "templates/t.yaml": pod("a/cache:1.1.0")}),
			pack(t, files{"Chart.yaml": metadata("cache", "dependencies: [{name: db, version: 1.x}]"), "templates/t.yaml": pod("a/cache:1.0.0")}),
		}}, warning: "dependency db of cache is enabled but not in the archive, so its images are not listed"},
		{name: "given version", in: Inputs{KubeVersion: "v1.30.2"}, want: "pod a/b:v1.30.2",
			chart: template(pod("a/b:{{ .Capabilities.KubeVersion }}"))},
		{name: "values merge in order and null deletes", in: values("m: {a: one, b: one}", "", "m: {b: two, c: null}"), want: "pod a/b:one-two-gone-kept",
			chart: files{"values.yaml": "m: {c: kept, d: kept}", "templates/t.yaml": pod(`a/b:{{ with .Values.m }}{{ .a }}-{{ .b }}-{{ .c | default "gone" }}-{{ .d }}{{ end }}`)}},
		{name: "no DNS and no lookup", want: "pod a/b:x0",
			chart: template(pod(`a/b:x{{ getHostByName "localhost" }}{{ len (lookup "v1" "Pod" "" "") }}`))},
		{name: "each Helm's reading of several documents in the user's values", in: values("tag: '3'\n---\ntag: '4'"), want: "pod a/b:3, pod a/b:4",
			chart: template(pod("a/b:{{ .Values.tag }}"))},
		{name: "a subchart's values that only Helm 4 finds", want: "pod a/b:4", chart: files{
			"charts/db/Chart.yaml": metadata("db", ""), "charts/db/values.yaml": "a: 1\n---\ntag: '4'",
			"charts/db/templates/t.yaml": pod(`a/b:{{ required "say" .Values.tag }}`)}},
		{name: "a later document that Helm 4 refuses", in: values("tag: '3'\n---\n- list"), want: "pod a/b:3", chart: template(pod("a/b:{{ .Values.tag }}"))},
		{name: "Helm 4's encoders", want: "pod a/b:1", chart: template(`# {{dict "a" 1|mustToToml}}` + pod(`{{ mustToYaml "a/b:1" }}`))},
		{name: "a file past Helm 3's limit", want: "pod a/b:1", chart: files{"large": strings.Repeat("x", 5<<20+1), "templates/t.yaml": pod("a/b:1")}},
		{name: "library", chart: files{"Chart.yaml": metadata("app", "type: library"), "values.yaml": "image: a/b:1"}},

		{name: "enabled subchart", chart: vendoring(), in: values("store: {tag: '2'}"), want: "pod a/db:2, optional a/debug:1"},
		{name: "disabled subchart", chart: vendoring(), in: values("store: {enabled: false}")},
		{name: "supplied subchart", chart: parent(), in: supplied, want: "pod a/supplied:1"},
		{name: "vendored beats supplied", chart: vendoring(), in: supplied, want: "pod a/db:1, optional a/debug:1"},
		{name: "missing subchart", chart: parent(), warning: "dependency store of app is enabled but not in the archive, so its images are not listed"},
		{name: "missing but disabled subchart", chart: parent(), in: values("store: {enabled: false}")},

		{name: "add-on swaps an image", want: "pod a/addon:1, pod a/plain:1",
			chart: template(has("mesh.example/v1") + pod("a/addon:1") + otherwise + pod("a/plain:1") + end)},
		{name: "question built by a helper", want: "pod a/b:1", chart: template(
			`{{ define "has" }}{{ if .c.Capabilities.APIVersions.Has (printf "%s.example/v1" .g) }}y{{ end }}{{ end }}` +
				`{{ if include "has" (dict "c" (deepCopy .) "g" "mesh") }}` + pod("a/b:1") + end)},
		{name: "list searched by hand", want: "pod a/b:1",
			chart: template(`{{ if has "mesh.example/v1" .Capabilities.APIVersions }}` + pod("a/b:1") + end)},
		{name: "own CRD without add-ons", want: "pod a/b:1", chart: files{
			"crds/c.yaml":      "{apiVersion: v1, kind: CustomResourceDefinition, spec: {group: own.example, names: {kind: Db}, versions: [{name: v1}]}}",
			"templates/t.yaml": has("own.example/v1/Db") + has("mesh.example/v1") + otherwise + pod("a/b:1") + end + end}},
		{name: "built-in kind", want: "pod a/b:1", chart: template(has("apps/v1/Deployment") + pod("a/b:1") + end)},
		{name: "removed API", want: "pod a/new:1, pod a/old:1",
			chart: template(has("batch/v1beta1") + pod("a/old:1") + otherwise + pod("a/new:1") + end)},
		{name: "removed kind", chart: template(has("batch/v1beta1/CronJob") + pod("a/old:1") + end)},
		{name: "OpenShift only refers", want: "pod a/plain:1, referenced a/shift:1",
			chart: template(has("route.openshift.io/v1") + pod("a/shift:1") + otherwise + pod("a/plain:1") + end)},
		{name: "chart insists on OpenShift", want: "pod a/b:1",
			chart: template(has("route.openshift.io/v1") + pod("a/b:1") + otherwise + `{{ fail "no" }}` + end)},
		{name: "chart insists on an add-on", want: "pod a/b:1",
			chart: template(has("mesh.example/v1") + pod("a/b:1") + otherwise + `{{ fail "no" }}` + end)},
		{name: "add-on needs a value", want: "pod a/b:1",
			chart:   template(has("mesh.example/v1") + `{{ required "say" .Values.mesh }}` + end + pod("a/b:1")),
			warning: "images that only a cluster with add-on APIs needs are not listed: the chart needs a value for mesh (app/templates/t.yaml:1: say); give it " + how},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			expectImages(t, tt.chart, tt.in, tt.want, tt.warning)
		})
	}
}

// expectImages checks each image's kind and name, less "docker.io/", and the warnings.
func expectImages(t *testing.T, chart files, in Inputs, want, warning string) {
	t.Helper()
	result, err := Images(t.Context(), pack(t, chart), in)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, image := range result.Images {
		got = append(got, string(image.Kind)+" "+strings.TrimPrefix(image.Image, "docker.io/"))
	}
	if strings.Join(got, ", ") != want || strings.Join(result.Warnings, "\n") != warning || result.Images == nil {
		t.Errorf("got %q and warnings %q, want %q and %q", got, result.Warnings, want, warning)
	}
}

const how = "under `values` in the chart's config entry, or with -f"

func TestErrorsSayWhatToDo(t *testing.T) {
	tests := []struct {
		name  string
		chart files
		in    Inputs
		want  []string
	}{
		{name: "required", chart: template("\na: {{ .Values.other }}{{ .Values.key | required \"say\" }}"),
			want: []string{"needs a value for key (app/templates/t.yaml:2: say)", how}},
		{name: "required in a helper",
			chart: files{"templates/_h.tpl": `{{ define "h" }}{{ required "say" .Values.key }}{{ end }}`, "templates/t.yaml": `{{ include "h" . }}`},
			want:  []string{"needs a value for key (", how}},
		{name: "fail", chart: template("{{ if not .Values.key }}\n{{ fail \"say\" }}{{ end }}"), want: []string{"needs a value for key (", how}},
		{name: "nil pointer", chart: template("{{ .Values.x.y }}"), want: []string{"needs a value for x.y (", how}},
		{name: "nil argument", chart: template("{{ .Values.key | b64enc }}"), want: []string{"needs a value for key (", how}},
		{name: "value of a subchart", chart: files{"charts/db/Chart.yaml": metadata("db", ""), "charts/db/templates/t.yaml": "{{ .Values.x.y }}"},
			want: []string{"needs a value for db.x.y (", how}},
		{name: "missing library", want: []string{`no template "lib.name"`, "lacks dependency lib of app"},
			chart: files{"Chart.yaml": metadata("app", "dependencies: [{name: lib, version: 1.x}]"), "templates/t.yaml": `{{ include "lib.name" . }}`}},
		{name: "refused version", chart: files{"Chart.yaml": metadata("app", "kubeVersion: <1.25")},
			want: []string{"needs Kubernetes <1.25, not v1.34.0; set `kubeVersion` or --kube-version"}},
		{name: "bad version", chart: files{}, in: Inputs{KubeVersion: "new"}, want: []string{`"new" is not a Kubernetes version`}},
		{name: "bad values", chart: files{}, in: values("a: 1", "[]"), want: []string{"values document 2 is not a YAML mapping"}},
		{name: "bad subchart", chart: files{}, in: Inputs{Subcharts: [][]byte{nil}}, want: []string{"dependency archive 1"}},
		{name: "bad chart", chart: files{"Chart.yaml": "name: app"}, want: []string{"not a chart archive that Helm can load"}},
		{name: "bad template", chart: template(`{{ env "HOME" }}`), want: []string{"app/templates/t.yaml:1", `"env" not defined`}},
		{name: "bad duration", chart: template(`{{ mustToDuration "soon" }}`), want: []string{"t.yaml:1:3 does not render at <mustToDuration", "invalid duration"}},
		{name: "bad comparison", chart: template(`{{ eq 1 "a" }}`), want: []string{`t.yaml:1:3 does not render at <eq 1 "a">: error calling eq: incompatible types`}},
		{name: "refused namespace", chart: template(`{{ if ne .Release.Namespace "a" }}{{ fail "not here" }}{{ end }}`), in: Inputs{Namespace: "b"},
			want: []string{"not here", Inputs{}.giveNamespace()}},
		{name: "every namespace refused", chart: template(`{{ if eq .Release.Namespace "default" }}{{ fail "not here" }}{{ end }}{{ .Values.x.y }}`),
			want: []string{"not here", Inputs{}.giveNamespace()}},
		{name: "only the install refused", chart: template(`{{ if .Release.IsInstall }}{{ required "say" .Values.key }}{{ end }}` + pod("a/b:1")),
			want: []string{"needs a value for key ("}},
		{name: "bad output", chart: template("a: ["), want: []string{"app/templates/t.yaml is not a valid manifest"}},
		{name: "huge input", chart: files{}, in: Inputs{Values: slices.Repeat([][]byte{make([]byte, 1<<20)}, 64)}, want: []string{"input limit of 64 MiB"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			_, err := Images(t.Context(), pack(t, tt.chart), tt.in)
			for _, want := range tt.want {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want it to say %q", err, want)
				}
			}
		})
	}
}

func TestRunawayTemplatesNameTheLimitThatTheyMet(t *testing.T) {
	tests := []struct {
		name, text    string
		cpu           time.Duration
		memory, stack uint64
		want          string
	}{
		{"include", `{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`, maxWall, maxMemory, maxStack, "Helm's recursion limit in app/templates/t.yaml:1"},
		{"tpl", `{{ $t := "{{ tpl .t . }}" }}{{ tpl $t (dict "t" $t) }}`, maxWall, maxMemory, 1 << 20, "the recursion limit"},
		{"both", `{{ define "a" }}{{ tpl "{{ include \"a\" . }}" . }}{{ end }}{{ include "a" . }}`, maxWall, maxMemory, 1 << 20, "the recursion limit"},
		{"loop", `{{ range 1000000000000 }}{{ end }}`, 300 * time.Millisecond, maxMemory, maxStack, "the processor time limit of 300ms"},
		{"until", `{{ until 2000000000 }}`, maxWall, 64 << 20, maxStack, "the memory limit of 64 MiB"},
		{"repeat", `{{ repeat 1000000000000 "x" }}`, maxWall, maxMemory, maxStack, "the memory limit of 512 MiB"},
		{"output", `{{ repeat 68000000 "x" }}`, maxWall, maxMemory, maxStack, "the output limit of 64 MiB"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			limits := sandbox.Limits{CPU: tt.cpu, Wall: maxWall, Memory: tt.memory, Stack: tt.stack, Output: maxResult}
			_, err := Series{}.run(t.Context(), request{Archive: pack(t, template(tt.text))}, limits)
			if err == nil || !strings.HasPrefix(err.Error(), "rendering met "+tt.want) || !strings.HasSuffix(err.Error(), (Inputs{}).listByHand()) {
				t.Errorf("got %v, want it to have met %s", err, tt.want)
			}
		})
	}
}

func TestSchemaReferencesAreNotFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	chart := files{"values.schema.json": `{"$ref": "` + server.URL + `/schema.json"}`, "templates/t.yaml": pod("a/b:1")}
	if got, err := Images(t.Context(), pack(t, chart), Inputs{}); err != nil || len(got.Images) != 1 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestKeyChangesWithEveryInput(t *testing.T) {
	chart := digest.FromString("chart")
	keys := []digest.Digest{
		Key(chart, Inputs{}),
		Key(digest.FromString("other"), Inputs{}),
		Key(chart, Inputs{KubeVersion: "1.30"}),
		Key(chart, Inputs{Hosts: []string{"a.example"}}),
		Key(chart, Inputs{Namespace: "default"}),
		Key(chart, Inputs{Release: "default"}),
		Key(chart, values("a", "b")),
		Key(chart, values("b", "a")),
		Key(chart, values("ab")),
		Key(chart, Inputs{Incomplete: true}),
		Key(chart, Inputs{Incomplete: true, Vars: map[string]string{"A": "b"}}),
		Key(chart, Inputs{Subcharts: [][]byte{[]byte("ab")}}),
	}
	for i, key := range keys {
		if first := slices.Index(keys, key); first != i {
			t.Errorf("inputs %d and %d share a key", first, i)
		}
	}
	if got := Key(chart, Inputs{KubeVersion: defaultKubeVersion}); got != keys[0] {
		t.Errorf("naming the default version changed the key from %s to %s", keys[0], got)
	}
}
