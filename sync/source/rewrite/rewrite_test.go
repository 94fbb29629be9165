package rewrite_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/atoll/atoll/sync/source/rewrite"
)

func chart(name, repository string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\ndependencies: [{name: web, version: 1.0.0, repository: '" + repository + "'}]\n"
}

func TestEveryChartUnderTheFolderIsRewrittenOnce(t *testing.T) {
	expect(t, overHTTPS, files{
		"charts/shop/Chart.yaml":             chart("shop", "«https://→oci://atoll/»charts.example"),
		"charts/shop/charts/sub/Chart.yaml":  chart("sub", "oci://«→atoll/»harbor.corp/library"),
		"charts/shop/common/Chart.yaml":      chart("common", "«https://corp.example/Charts→oci://atoll/corp.example/charts»"),
		"charts/unknown/Chart.yaml":          chart("unknown", "@nowhere"),
		"node_modules/some/chart/Chart.yaml": chart("some", "https://charts.example"),
	},
		"charts/shop/common: dependency web: its URL at Atoll does not tell that the upstream is https://corp.example/Charts;",
		"charts/unknown: it is left as it is: dependency web: nothing says what the repository @nowhere is")
}

func TestAClassicDependencyKeepsItsSpellingAndALockOverHTTPIsToldOf(t *testing.T) {
	const repository = "https://corp.example/Charts"
	dir := files{"Chart.yaml": chart("shop", repository), "Chart.lock": "dependencies: [{name: web, version: 1.0.0, repository: " + repository + "}]"}.write(t)
	for range 2 {
		plan, err := rewrite.Dir(load(t, overHTTP), dir, "http://atoll:5000")
		must(t, err)
		must(t, plan.Apply())
		got := read(t, dir)["Chart.yaml"]
		if got != chart("shop", "http://atoll:5000/corp.example/Charts") || plan.Needs[0].Repo.String() != repository {
			t.Errorf("it needs %v, and is now:\n%s", plan.Needs, got)
		}
		if !strings.Contains(strings.Join(plan.Warnings, "\n"), "locked at a classic repository on plain HTTP") {
			t.Errorf("it warns %q", plan.Warnings)
		}
	}
}

func TestAFailureLeavesEveryFileAsItWas(t *testing.T) {
	text := source("HelmRepository", "a", "url: https://charts.example")
	dir := files{"a.yaml": text, "b.yaml": text, "z/Chart.yaml": chart("z", "https://charts.example")}.write(t)
	plan := planFor(t, load(t, overHTTPS), dir)
	must(t, os.RemoveAll(filepath.Join(dir, "z")))
	if err := plan.Apply(); err == nil {
		t.Error("it wrote a file that is gone")
	}
	if diff := cmp.Diff(files{"a.yaml": text, "b.yaml": text}, read(t, dir)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestALinkedFileIsEditedOnceAndOnlyInsideTheFolder(t *testing.T) {
	example := source("HelmRepository", "a", "url: https://«→atoll/»charts.example")
	top := files{"site/a.yaml": before(example), "outside.yaml": before(example)}.write(t)
	dir := filepath.Join(top, "site")
	must(t, os.Chmod(filepath.Join(dir, "a.yaml"), 0o664))
	must(t, os.Symlink("a.yaml", filepath.Join(dir, "again.yaml")))
	must(t, os.Symlink("../outside.yaml", filepath.Join(dir, "out.yaml")))
	plan := apply(t, load(t, overHTTPS), dir)

	want := files{"a.yaml": after(example), "again.yaml": after(example), "out.yaml": before(example)}
	if diff := cmp.Diff(want, read(t, dir)); diff != "" || len(plan.Edits) != 1 || len(plan.Warnings) != 1 {
		t.Errorf("%d edits, and %q (-want +got):\n%s", len(plan.Edits), plan.Warnings, diff)
	}
	info, err := os.Stat(filepath.Join(dir, "a.yaml"))
	if err != nil || info.Mode() != 0o664 {
		t.Errorf("it is %v (%v)", info, err)
	}
}

// FuzzDir holds that any file is rewritten once at most.
func FuzzDir(f *testing.F) {
	cfg := load(f, settings)
	names := []string{"kustomization.yaml", "a.yaml", "helmfile.yaml.gotmpl", "templates/a.yaml"}
	f.Add(uint8(0), strings.ReplaceAll(kustomization, "AT", "https://"))
	f.Add(uint8(0), "")
	f.Add(uint8(0), "a: &a https://files.example/a.yaml\nresources:\n- *a\n- >-\n  https://files.example/b.yaml\n")
	f.Add(uint8(0), "patches:\n- target: {kind: OCIRepository}\n  patch: |\n    - {op: add, path: /spec/url, value: oci://ghcr.io/a}\n")
	f.Add(uint8(1), source("OCIRepository", "a", "url: oci://ghcr.io/a, verify: {}")+argoSecret("repo-creds", "stringData: {type: helm, url: ghcr.io}"))
	f.Add(uint8(1), argo("AppProject", "a", "sourceRepos: ['ghcr.io/*']")+argo("Application", "a", "source: {repoURL: ghcr.io/a, chart: a, targetRevision: 'sha256:0'}"))
	f.Add(uint8(2), "repositories:\n- {name: a, url: ghcr.io, oci: true}\nreleases:\n- chart: oci://ghcr.io/a:{{ .V }}\n")
	f.Add(uint8(3), argo("ApplicationSet", "{{ .Name }}", "generators: [{list: {elements: [{u: https://a.example}]}}], template: {spec: {source: {chart: a, repoURL: https://b.example}}}"))
	f.Fuzz(func(t *testing.T, name uint8, text string) { run(t, cfg, names[int(name)%len(names)], text) })
}

func TestAChartWithALinkOutOfTheFolderStays(t *testing.T) {
	const chart = "{apiVersion: v2, name: c, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example'}]}"
	outside := files{"Chart.yaml": chart}.write(t)
	dir := files{"app/values.yaml": ""}.write(t)
	must(t, os.Symlink(filepath.Join(outside, "Chart.yaml"), filepath.Join(dir, "app", "Chart.yaml")))

	plan := apply(t, load(t, overHTTPS), dir)
	if got := read(t, outside)["Chart.yaml"]; got != chart || !strings.Contains(strings.Join(plan.Warnings, "\n"), "app: it is left as it is: a link leads") {
		t.Errorf("the outside file is %s, with the warnings %q", got, plan.Warnings)
	}
}
