package argocd

import (
	"strings"
	"testing"
)

func TestKustomizeImagesTakeEachForm(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("b", 64)
	for image, want := range map[string]string{
		"q.io/a:2":                    "q.io/a:2",
		"q.io/a" + digest:             "q.io/a" + digest,
		"q.io/a=r.io:5000/b":          "r.io:5000/b:1",
		"q.io/a=r.io/b:3":             "r.io/b:3",
		"q.io/a=*:4":                  "q.io/own:4",
		"q.io/a:${ARGOCD_APP_NAME}-5": "q.io/a:shop-5",
	} {
		r := read(t, files{
			"app.yaml":             app("source: {" + here + ", path: a, kustomize: {images: ['" + image + "']}}"),
			"a/kustomization.yaml": "{resources: [p.yaml], images: [{name: q.io/a, newName: q.io/own}]}",
			"a/p.yaml":             pod("q.io/a:1"),
		})
		if len(r.Images) != 1 || r.Images[0].Image != want {
			t.Errorf("%s gives %q, want %s\n%s", image, r.Lines(), want, r.Messages())
		}
	}
}

func TestKustomizePatchesAndComponentsAreApplied(t *testing.T) {
	r := read(t, files{
		"app.yaml": app("source: {" + here + `, path: a, kustomize: {components: [../extra], patches: [{target: {kind: Pod, name: p},
			patch: '[{op: replace, path: /spec/containers/0/image, value: "q.io/patched:1"}]'}]}}`),
		"a/kustomization.yaml":     "resources: []",
		"extra/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [p.yaml]}",
		"extra/p.yaml":             pod("q.io/a:1"),
	})
	if len(r.Images) != 1 || r.Images[0].Image != "q.io/patched:1" {
		t.Errorf("found %q\n%s", r.Lines(), r.Messages())
	}
}

func FuzzAnImageLosesNoPart(f *testing.F) {
	f.Add("a=r.io:5000/b:1@sha256:0")
	f.Fuzz(func(t *testing.T, text string) {
		image := parseImage(text)
		signs := strings.NewReplacer("=", "", ":", "", "@", "")
		if signs.Replace(image.Name+image.NewName+image.NewTag+image.Digest) != signs.Replace(text) {
			t.Errorf("%q gives %+v", text, image)
		}
	})
}
