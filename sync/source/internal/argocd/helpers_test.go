package argocd

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

type files = sitetest.Files

// Pieces of sources, in YAML's flow style.
const (
	here    = "repoURL: '" + sitetest.CheckoutURL + "'"
	web     = "repoURL: 'https://charts.example.com', chart: web, targetRevision: 1.0.0"
	webLine = "chart https://charts.example.com web 1.0.0 (app.yaml:1)"
)

const (
	unresolved = "unresolved (app.yaml:1)"
	warning    = "warning (app.yaml:1)"
	chartYAML  = "{apiVersion: v2, name: own, version: 0.1.0}"
)

func app(spec string) string {
	return "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop}, spec: {destination: {namespace: retail}, " + spec + "}}"
}

func appSet(spec string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: fleet}\nspec:" + strings.ReplaceAll(spec, "\n", "\n  ")
}

func pod(image string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: '" + image + "'}]}}"
}

// run applies app.yaml.
func run(t *testing.T, c sitetest.Case) sitetest.Result {
	t.Helper()
	c.Readers = Readers
	return c.Apply(t, "app.yaml")
}

func read(t *testing.T, f files) sitetest.Result {
	t.Helper()
	return run(t, sitetest.Case{Files: f})
}

func onlyRelease(t *testing.T, r sitetest.Result) *site.Release {
	t.Helper()
	if len(r.Releases) != 1 {
		t.Fatalf("found %q\n%s", r.Lines(), r.Messages())
	}
	return r.Releases[0]
}

func expectValues(t *testing.T, r sitetest.Result, want ...string) {
	t.Helper()
	var got []string
	for _, document := range onlyRelease(t, r).Rendering.Values {
		text, err := yaml.YAMLToJSON(document)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, string(text))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the values are\n%s\nwant\n%s\n%s", got, want, r.Messages())
	}
}
