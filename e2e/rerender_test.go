package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func sharedValues(kind, field, image string) string {
	return "{apiVersion: v1, kind: " + kind + ", metadata: {name: shared, namespace: apps}, " + field + `: {values.yaml: "image: registry.example/` + image + `"}}`
}

const localRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: own, namespace: apps}
spec:
  chart:
    spec: {chart: ./own, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}
`

func TestASyncAfterAnEditRendersOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	const fromConfigMap = "valuesFrom: [{kind: ConfigMap, name: shared}]"
	const patched = "postRenderers: [{kustomize: {images: [{name: registry.example/web, newTag: patched}]}}]"
	site := siteFiles{
		"apps/repository.yaml":    helmRepository,
		"apps/configmap.yaml":     sharedValues("ConfigMap", "data", "web:1"),
		"apps/secret.yaml":        sharedValues("Secret", "stringData", "web:1"),
		"apps/a.yaml":             helmRelease("a", "web", "1.0.0", "values: {image: registry.example/web:1, replicas: 2}"),
		"apps/b.yaml":             helmRelease("b", "web", "1.0.0", fromConfigMap, patched),
		"apps/c.yaml":             helmRelease("c", "web", "1.0.0", fromConfigMap),
		"apps/d.yaml":             helmRelease("d", "web", "1.0.0", "valuesFrom: [{kind: Secret, name: shared}]"),
		"apps/own.yaml":           localRelease,
		"own/Chart.yaml":          "{apiVersion: v2, name: own, version: 1.0.0}",
		"own/templates/main.yaml": podManifest("own", "registry.example/web:1"),
	}
	edits := []struct {
		what, file, text string
		renders          int
		brings           string
	}{
		{"moved lines", "apps/b.yaml", "# a comment\n\n" + helmRelease("b", "web", "1.0.0", patched, fromConfigMap), 0, "web:patched"},
		{"reordered values", "apps/a.yaml", helmRelease("a", "web", "1.0.0", "values: {replicas: 2, image: registry.example/web:1}"), 0, "web:1"},
		{"values", "apps/a.yaml", helmRelease("a", "web", "1.0.0", "values: {image: registry.example/web:values}"), 1, "web:values"},
		{"a version", "apps/c.yaml", helmRelease("c", "web", "2.0.0", fromConfigMap), 1, "web:1"},
		{"a template", "own/templates/main.yaml", podManifest("own", "registry.example/web:template"), 1, "web:template"},
		{"a ConfigMap", "apps/configmap.yaml", sharedValues("ConfigMap", "data", "web:configmap"), 2, "web:configmap"},
		{"a Secret", "apps/secret.yaml", sharedValues("Secret", "stringData", "web:secret"), 1, "web:secret"},
	}
	for _, mode := range []string{"one-shot", "daemon"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			up := upstream.Start(t)
			up.AddChart("stable", valuedChart("web", "1.0.0").Archive())
			up.AddChart("stable", valuedChart("web", "2.0.0").Archive())
			pushImages(up, Args("web:1 web:patched web:values web:template web:configmap web:secret")...)
			a := New(t, "sources: [{path: site/apps, root: site}]", standIns(up))
			site.writeTo(a, "site")
			first := func() { a.Run("sync") }
			if mode == "daemon" {
				first = func() { a.Synced() }
			}
			if got := a.Renders(first); got != 5 {
				t.Fatalf("the first sync rendered %d of 5 releases", got)
			}
			for _, edit := range edits {
				got := a.Renders(func() {
					// A daemon watches the file, and must not see half of it.
					if err := os.Rename(a.Write("edited", []byte(edit.text)), filepath.Join(a.Dir, "site", edit.file)); err != nil {
						t.Fatal(err)
					}
					a.Exit(0, Args("sync --json"), "registry.example/"+edit.brings)
				})
				if got != edit.renders {
					t.Errorf("an edit of %s caused %d renders, want %d", edit.what, got, edit.renders)
				}
			}
		})
	}
}

func TestTheDataFolderAloneCannotConfirmAGuessAtASecret(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", valuedChart("web", "1.0.0").Archive())
	pushImages(up, "web:1")
	// namesWith syncs the same site, as one who has guessed all its values would.
	namesWith := func(kind, field string, cacheHome func(*Atoll) string) string {
		a := New(t, "sources: [site]", `addresses: ["http://atoll.example"]`, standIns(up))
		a.Env = []string{"XDG_CACHE_HOME=" + cacheHome(a)}
		siteFiles{
			"repository.yaml": helmRepository,
			"shared.yaml":     sharedValues(kind, field, "web:1"),
			"web.yaml":        helmRelease("web", "web", "1.0.0", "valuesFrom: [{kind: "+kind+", name: shared}]"),
		}.writeTo(a, "site")
		a.Run("sync")
		for path := range Snapshot(t, a.Data()) {
			Lacks(t, path, "render.key")
		}
		return strings.Join(slices.Collect(maps.Keys(a.SavedRenders())), " ")
	}
	atHome := func(a *Atoll) string { return filepath.Join(a.Dir, ".cache") }
	plain := namesWith("ConfigMap", "data", atHome)
	if again := namesWith("ConfigMap", "data", atHome); again != plain || plain == "" {
		t.Fatalf("with no Secret, the renders are %q and %q", plain, again)
	}
	names := []string{plain}
	for _, cacheHome := range []func(*Atoll) string{atHome, atHome, (*Atoll).Data} {
		name := namesWith("Secret", "stringData", cacheHome)
		if name == "" || slices.Contains(names, name) {
			t.Errorf("the render is %q, after %q", name, names)
		}
		names = append(names, name)
	}
}
