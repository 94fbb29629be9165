package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// siteFiles holds texts by their names.
type siteFiles map[string]string

// writeTo puts the files in a folder beside a's config.
func (f siteFiles) writeTo(a *Atoll, folder string) {
	for name, text := range f {
		a.Write(filepath.Join(folder, name), []byte(text))
	}
}

// asCheckout returns the files with as much of a .git as says where they came from.
func (f siteFiles) asCheckout(url string) siteFiles {
	all := maps.Clone(f)
	all[".git/HEAD"] = "ref: refs/heads/main\n"
	all[".git/config"] = "[remote \"origin\"]\n\turl = " + url + "\n"
	return all
}

// pushImages pushes each NAME:TAG.
func pushImages(up *upstream.Server, images ...string) {
	for _, image := range images {
		name, tag, _ := strings.Cut(image, ":")
		up.Push(name, tag, upstream.Image{Seed: image}.Build())
	}
}

// valuedChart runs the image that its values name, which is registry.example/NAME:1 by default.
func valuedChart(name, version string) upstream.Chart {
	return upstream.Chart{Name: name, Version: version, Files: map[string]string{
		"values.yaml":         "image: registry.example/" + name + ":1\n",
		"templates/main.yaml": podManifest("{{ .Release.Name }}", "{{ .Values.image }}"),
	}}
}

// podManifest has its image on line 7.
func podManifest(name, image string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata:\n  name: %s\nspec:\n  containers:\n    - image: %s\n      name: main\n", name, image)
}

const helmRepository = `apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: stable, namespace: apps}
spec: {url: "https://charts.example/stable"}
`

// helmRelease installs a chart of helmRepository. more is further keys of its spec.
func helmRelease(name, chart, version string, more ...string) string {
	return fmt.Sprintf(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %s, namespace: apps}
spec:
  chart:
    spec: {chart: %s, version: "%s", sourceRef: {kind: HelmRepository, name: stable}}
  %s
`, name, chart, version, strings.Join(more, "\n  "))
}

func fluxKustomization(path string, more ...string) string {
	return fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  path: %s
  sourceRef: {kind: GitRepository, name: flux-system}
  %s
`, path, strings.Join(more, "\n  "))
}

func documents(texts ...string) string { return strings.Join(texts, "---\n") }

// expectSynced checks the charts, as REPOSITORY:VERSION, and the images of a report.
func expectSynced(t *testing.T, report Report, want ...string) {
	t.Helper()
	var got []string
	for _, chart := range report.Charts {
		got = append(got, chart.Stored+":"+chart.Version)
	}
	for _, image := range report.Images {
		got = append(got, image.Image)
	}
	slices.Sort(got)
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Errorf("the report has\n%s\nwant\n%s\nfailures: %v", strings.Join(got, "\n"), strings.Join(want, "\n"), report.Failures)
	}
}

func verifyAndReport(t *testing.T, a *Atoll, code int, args ...string) Report {
	t.Helper()
	return Decode[Report](t, a.Exit(code, append(Args("verify --json"), args...)).Stdout)
}

// scanned is the output of atoll scan --json.
type scanned struct {
	Charts     []struct{ Repo, Name, Versions, Digest, From string }
	Images     []struct{ Image, From string }
	Files      []struct{ URL, From string }
	Unresolved []struct{ From, Message string }
}

func (s scanned) lines() string {
	var text strings.Builder
	for _, c := range s.Charts {
		fmt.Fprintln(&text, "chart", c.Repo, c.Name, c.Versions+c.Digest, c.From)
	}
	for _, image := range s.Images {
		fmt.Fprintln(&text, "image", image.Image, image.From)
	}
	for _, file := range s.Files {
		fmt.Fprintln(&text, "file", file.URL, file.From)
	}
	for _, unresolved := range s.Unresolved {
		fmt.Fprintln(&text, "unresolved", unresolved.From)
	}
	return text.String()
}

func expectScan(t *testing.T, a *Atoll, args string, want ...string) {
	t.Helper()
	output := a.Run(Args("scan --json " + args)...)
	if got := Decode[scanned](t, output).lines(); got != strings.Join(want, "\n")+"\n" {
		t.Errorf("scan %s found\n%swant\n%s\nin\n%s", args, got, strings.Join(want, "\n"), output)
	}
}
