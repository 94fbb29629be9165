package discover

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func overlays(texts ...string) (in Inputs) {
	for _, text := range texts {
		in.Overlays = append(in.Overlays, []byte(text))
	}
	return in
}

func deployment(metadata, image string) string {
	return "\n---\n{apiVersion: apps/v1, kind: Deployment, metadata: " + metadata +
		", spec: {template: {spec: {containers: [{name: c, image: '" + image + "'}]}}}}\n"
}

// listing is like "pod a/b:1, optional a/c:1", less Docker Hub's name.
func listing(images []Image) string {
	var lines []string
	for _, image := range images {
		lines = append(lines, string(image.Kind)+" "+strings.TrimPrefix(image.Image, "docker.io/"))
	}
	return strings.Join(lines, ", ")
}

const (
	retag      = "images: [{name: a/web, newTag: '2'}]"
	addSidecar = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: s, image: 'a/side:1'}]}}}}"
	swapImage  = `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "a/other:1"}]`
	missImage  = `[{"op": "replace", "path": "/spec/hunter2/image", "value": "hunter2"}]`
)

func patchOf(kind, patch string) string {
	return fmt.Sprintf("patches: [{target: {kind: %s}, patch: %q}]", kind, patch)
}

func replacement(source string) string {
	return "replacements: [{source: {kind: ConfigMap, name: " + source + ", fieldPath: data.tag}, targets: [{select: {kind: Deployment}, " +
		"fieldPaths: [spec.template.spec.containers.0.image], options: {delimiter: ':', index: 1}}]}]"
}

func TestOverlaysDecideTheImages(t *testing.T) {
	web := deployment("{name: web}", "a/web:1")
	hook := deployment("{name: job, annotations: {helm.sh/hook: pre-install}}", "a/web:1")
	settings := "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {tag: '7'}}"
	for name, tt := range map[string]struct {
		chart files
		in    Inputs
		want  string
	}{
		"a replaced image is not taken from values or annotations": {files{
			"Chart.yaml":       metadata("app", "annotations: {helm.sh/images: '[{image: a/web:1}]'}"),
			"values.yaml":      "{image: 'a/web:1', debug: {image: 'a/debug:1'}}",
			"templates/t.yaml": deployment("{name: web}", "{{ .Values.image }}"),
		}, overlays(retag), "optional a/debug:1, pod a/web:2"},
		"one after the other":       {template(web), overlays("images: [{name: a/web, newName: a/new}]", "images: [{name: a/new, newTag: '3'}]"), "pod a/new:3"},
		"a merge patch":             {template(web), overlays(fmt.Sprintf("patches: [{patch: %q}]", addSidecar)), "pod a/side:1, pod a/web:1"},
		"a JSON patch":              {template(web), overlays(patchOf("Deployment", swapImage)), "pod a/other:1"},
		"by its earlier name":       {template(web), overlays("namePrefix: my-", fmt.Sprintf("patchesStrategicMerge: [%q]", addSidecar)), "pod a/side:1, pod a/web:1"},
		"a deleted object":          {template(web), overlays(patchOf("Deployment", "{$patch: delete, kind: Deployment, metadata: {name: any}}")), ""},
		"targets that are not":      {template(deployment("{name: webs}", "a/web:1")), overlays(fmt.Sprintf("patches: [{patch: %q}]\nreplicas: [{name: db, count: 1}]", addSidecar), patchOf("Job", swapImage)), "pod a/web:1"},
		"two of one name":           {template(web + deployment("{name: web}", "a/db:1")), overlays(retag), "pod a/db:1, pod a/web:2"},
		"annotations wiped":         {template(web + deployment("{name: db}", "a/db:1")), overlays(retag + "\n" + patchOf("Deployment", "{kind: Deployment, metadata: {name: any, annotations: {$patch: replace, a: b}}}")), "pod a/db:1, pod a/web:2"},
		"in a List":                 {template("{kind: List, items: [" + strings.TrimPrefix(web, "\n---") + "]}"), overlays(retag), "pod a/web:2"},
		"a hook may go by":          {template(hook), overlays(retag), "referenced a/web:1, pod a/web:2"},
		"a hook that no patch fits": {template(hook), overlays(patchOf("Deployment", missImage)), "pod a/web:1"},
		"crds/ may go by":           {files{"crds/t.yaml": web}, overlays(retag), "referenced a/web:1, pod a/web:2"},
		"a broken upgrade":          {template(`{{ if .Release.IsUpgrade }}{{ fail "no" }}{{ end }}` + web), overlays(retag), "pod a/web:2"},
		"a replacement":             {template(web + settings), overlays(replacement("settings")), "pod a/web:7"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := Images(t.Context(), pack(t, tt.chart), tt.in)
			if err != nil || listing(got.Images) != tt.want {
				t.Errorf("got %s, %v; want %s", listing(got.Images), err, tt.want)
			}
		})
	}
}

func TestAnOverlaidObjectKeepsItsTemplate(t *testing.T) {
	chart := files{}
	var want []Image
	for i := 10; i < 50; i++ {
		chart[fmt.Sprintf("templates/%d.yaml", i)] = deployment(fmt.Sprintf("{name: d%d}", i), fmt.Sprintf("a/web:%d", i))
		from := fmt.Sprintf("Deployment d%d spec.template.spec.containers[c].image in app/templates/%d.yaml", i, i)
		want = append(want, Image{Image: fmt.Sprintf("docker.io/a/new:%d", i), Kind: Pod, From: from})
	}
	got, err := Images(t.Context(), pack(t, chart), overlays("images: [{name: a/web, newName: a/new}]"))
	if diff := cmp.Diff(want, got.Images); diff != "" || err != nil {
		t.Errorf("error %v; (-want +got):\n%s", err, diff)
	}
}

func TestAReplacementFromOutsideTheChartGetsAWarning(t *testing.T) {
	got, err := Images(t.Context(), pack(t, template(deployment("{name: web}", "a/web:1"))), overlays(replacement("elsewhere")))
	if err != nil || listing(got.Images) != "pod a/web:1" || !strings.Contains(fmt.Sprint(got.Warnings), "replacement is not applied") {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestALoginInAPatchIsNoImage(t *testing.T) {
	patch := `[{"op": "add", "path": "/spec/template/spec/containers/0/env", "value": [{"name": "IMAGE_SOURCE", "value": "bob:hunter2"}]}]`
	got, err := Images(t.Context(), pack(t, template(deployment("{name: web}", "a/web:1"))), overlays(patchOf("Deployment", patch)))
	if err != nil || listing(got.Images) != "pod a/web:1" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestABadOverlayIsRefusedOpensNothingAndIsNotQuoted(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was asked") }))
	t.Cleanup(server.Close)
	url := server.URL + "/hunter2.yaml"
	for overlay, want := range map[string]string{
		"resources: [" + url + "]":              "has `resources`",
		"bases: [" + url + "]":                  "has `resources`",
		"transformers: [hunter2.yaml]":          "has `transformers`",
		"openapi: {path: " + url + "}":          "has `openapi`",
		"patches: [{path: " + url + "}]":        "not inline",
		"patchesStrategicMerge: [" + url + "]":  "not inline",
		"replacements: [{path: " + url + "}]":   "not inline",
		"patchesJson6902: [{patch: 'hunter2'}]": "not inline",
		"hunter2: 1":                            "not a valid kustomization",
		patchOf("Deployment", "hunter2: ["):     "unable to parse",
		patchOf("Deployment", missImage):        "does not apply to Deployment web in app/templates/t.yaml (missing value)",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			_, err := Images(t.Context(), pack(t, template(deployment("{name: web}", "a/web:1"))), overlays(overlay))
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
				t.Errorf("got %v, want it to say %q and no value", err, want)
			}
		})
	}
}
