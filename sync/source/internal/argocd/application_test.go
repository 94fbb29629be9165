package argocd

import (
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

func TestAChartIsFoundInEachKindOfRepository(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	for source, want := range map[string]string{
		"repoURL: 'https://c.example.com/', chart: web, targetRevision: '1.*'":                   "https://c.example.com web 1.*",
		"repoURL: 'r.example.com:5000/org', chart: web, targetRevision: 1.0.0":                   "oci://r.example.com:5000/org web 1.0.0",
		"repoURL: r.example.com, chart: org/web, targetRevision: 1.0.0":                          "oci://r.example.com/org web 1.0.0",
		"repoURL: 'oci://r.example.com/org', chart: web, targetRevision: 1.0.0":                  "oci://r.example.com/org web 1.0.0",
		"repoURL: 'oci://r.example.com/org/web', chart: web, targetRevision: 1.0.0":              "oci://r.example.com/org web 1.0.0",
		"repoURL: 'oci://r.example.com/org/web', path: ., helm: {releaseName: w}":                "oci://r.example.com/org web",
		"repoURL: 'oci://r.example.com/org', chart: web, targetRevision: '" + digest + "'":       "oci://r.example.com/org web " + digest,
		"repoURL: 'oci://r.example.com/org', chart: web, targetRevision: '1.0.0@" + digest + "'": "oci://r.example.com/org web 1.0.0 " + digest,
	} {
		read(t, files{"app.yaml": app("source: {" + source + "}")}).Expect(t, "chart "+want+" (app.yaml:1)")
	}
}

func TestAnArtifactIsReadAsManifestsOrAsAChart(t *testing.T) {
	source := files{"app.yaml": app("source: {repoURL: 'oci://r.example.com/web', path: ., targetRevision: v1}")}
	artifact := "artifact r.example.com/web:v1 (app.yaml:1)"
	run(t, sitetest.Case{Files: source, Remote: map[string]files{"r.example.com/web": {"pod.yaml": pod("q.io/a:1")}}}).
		Expect(t, artifact, "image q.io/a:1 (oci://r.example.com/web:v1//pod.yaml:1)")
	run(t, sitetest.Case{Files: source, Remote: map[string]files{"r.example.com/web": {"own/Chart.yaml": chartYAML}}}).
		Expect(t, artifact, "chart local (app.yaml:1)")
	read(t, source).Expect(t, artifact, unresolved)
}

func TestAFailingSourceDropsNoOther(t *testing.T) {
	r := read(t, files{"app.yaml": app("sources: [{" + here + ", path: gone}, {" + here + ", targetRevision: 1.5}, {" + web + "}]")})
	r.Expect(t, unresolved, unresolved, webLine)
}

func TestARefIsFetchedOnlyIfItIsRead(t *testing.T) {
	const lender = "{repoURL: 'https://git.example.com/other', ref: v}"
	read(t, files{"app.yaml": app("sources: [" + lender + ", {" + web + "}]")}).Expect(t, webLine)

	reading := files{"app.yaml": app("sources: [" + lender + ", {" + web + ", helm: {valueFiles: [$v/a.yaml]}}]")}
	read(t, reading).Expect(t, webLine, unresolved)
	expectValues(t, run(t, sitetest.Case{Files: reading, Remote: map[string]files{"https://git.example.com/other": {"a.yaml": "a: 1"}}}), `{"a":1}`)
}

func TestTheDrySourceOutranksTheOthers(t *testing.T) {
	read(t, files{"app.yaml": app("source: {" + web + "}, sourceHydrator: {drySource: {" + here + ", path: dry}}"), "dry/p.yaml": pod("q.io/a:1")}).
		Expect(t, "image q.io/a:1 (dry/p.yaml:1)")
}

func TestAKustomizationOutranksAChartUnlessTheSourceSaysHelm(t *testing.T) {
	f := files{"a/Chart.yaml": chartYAML, "a/kustomization.yaml": "resources: [p.yaml]", "a/p.yaml": pod("q.io/a:1")}
	f["app.yaml"] = app("source: {" + here + ", path: a, directory: {recurse: false}}")
	read(t, f).Expect(t, "image q.io/a:1 (a/p.yaml:1)")
	f["app.yaml"] = app("source: {" + here + ", path: a, helm: {releaseName: x}}")
	read(t, f).Expect(t, "chart local (app.yaml:1)")
	f["app.yaml"] = app("source: {" + here + ", path: a, helm: {releaseName: x}, directory: {recurse: true}}")
	read(t, f).Expect(t, unresolved)
}

func TestFilesInTheFolderOverrideTheOptionsButNotThePath(t *testing.T) {
	expectValues(t, read(t, files{
		"app.yaml":                    app("source: {" + here + ", path: a, helm: {valuesObject: {a: 1, b: 1, c: 1}}}"),
		"a/Chart.yaml":                chartYAML,
		"a/.argocd-source.yaml":       "{path: other, helm: {valuesObject: {b: 2, c: 2}}}",
		"a/.argocd-source-shop.yaml":  "helm: {valuesObject: {c: 3}}",
		"a/.argocd-source-other.yaml": "helm: {valuesObject: {c: 4}}",
	}), `{"a":1,"b":2,"c":3}`)
}

func TestADirectoryTakesTheFilesThatArgoCDWould(t *testing.T) {
	f := files{
		"d/a.yaml":       pod("q.io/a:1"),
		"d/b.json":       `{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "c", "image": "q.io/b:1"}]}}`,
		"d/marked.yaml":  "# +argocd:skip-file-rendering\n" + pod("q.io/marked:1"),
		"d/notes.txt":    pod("q.io/notes:1"),
		"d/other.yaml":   "{{ not: yaml",
		"d/sub/in/c.yml": pod("q.io/c:1"),
	}
	const a, b, c = "image q.io/a:1 (d/a.yaml:1)", "image q.io/b:1 (d/b.json:1)", "image q.io/c:1 (d/sub/in/c.yml:1)"
	for options, want := range map[string][]string{
		"":                                {a, b},
		"recurse: true":                   {a, b, c},
		"recurse: true, exclude: 'sub/*'": {a, b},
		"recurse: true, include: '{*.yml,b.json}'": {b, c},
	} {
		f["app.yaml"] = app("source: {" + here + ", path: d, directory: {" + options + "}}")
		read(t, f).Expect(t, want...)
	}
}

func TestJsonnetAndABrokenManifestAreUnresolvedWhereTheyStand(t *testing.T) {
	read(t, files{
		"app.yaml":    app("source: {" + here + ", path: d}"),
		"d/a.jsonnet": "{}",
		"d/b.yaml":    "{apiVersion: v1, kind: Pod, metadata: ]",
		"d/c.yaml":    pod("q.io/c:1"),
	}).Expect(t, "unresolved (d/a.jsonnet:1)", "unresolved (d/b.yaml:1)", "image q.io/c:1 (d/c.yaml:1)")
}

func TestAnAppOfAppsThatHoldsItselfEnds(t *testing.T) {
	read(t, files{"app.yaml": app("source: {" + here + ", path: .}"), "child.yaml": app("source: {" + web + "}")}).
		Expect(t, "chart https://charts.example.com web 1.0.0 (child.yaml:1)")
}

func TestObjectsWithNoNamespaceGetTheDestinations(t *testing.T) {
	var got []string
	readers := map[site.Type]site.Reader{applicationType: readApplication, {Kind: "Note"}: func(_ *site.Scope, o *site.Object) error {
		got = append(got, o.Namespace)
		return nil
	}}
	sitetest.Case{Readers: readers, Files: files{
		"app.yaml": app("source: {" + here + ", path: d}"),
		"d/a.yaml": "{apiVersion: v1, kind: Note}\n---\n{apiVersion: v1, kind: Note, metadata: {namespace: own}}",
	}}.Apply(t, "app.yaml")
	if !slices.Equal(got, []string{"retail", "own"}) {
		t.Errorf("the namespaces are %q", got)
	}
}

func TestWhatIsReadIsUsed(t *testing.T) {
	var top tree.Path
	sitetest.Case{Readers: Readers, Files: files{
		"app.yaml": app("sources: [{" + here + ", path: d, ref: v}, {" + web + ", helm: {valueFiles: [$v/v.yaml]}}]"),
		"d/a.yaml": pod("q.io/a:1"), "d/sub/b.yaml": pod("q.io/b:1"), "v.yaml": "a: 1",
	}}.Run(t, func(s *site.Scope, root tree.Path) {
		top = root
		objects, _ := site.ReadFile(top.Join("app.yaml"))
		s.Apply(objects...)
	})
	for name, want := range map[string]bool{"d/a.yaml": true, "v.yaml": true, "d/sub/b.yaml": false} {
		if top.Join(name).Used() != want {
			t.Errorf("%s: used is not %v", name, want)
		}
	}
}

func TestASkippedPathIsExcused(t *testing.T) {
	r := run(t, sitetest.Case{Files: files{"app.yaml": app("source: {" + here + ", path: lab/gone}")}, Source: config.Source{Skip: config.Patterns{"lab"}}})
	r.Expect(t, "excused (lab/gone:1)")
}

func TestAPathCannotLeaveTheRepository(t *testing.T) {
	r := read(t, files{"app.yaml": app("sources: [{" + here + ", path: ../x, ref: v}, {" + web + ", helm: {valueFiles: [$v/../y]}}]")})
	r.Expect(t, unresolved, unresolved, webLine)
	r.ExpectMessage(t, "outside the source's root")
}

func TestAPluginIsUnresolvedUnlessItOnlyBuilds(t *testing.T) {
	inValues := func(command string) string {
		return app("source: {" + web + ", helm: {valuesObject: {configs: {cmp: {plugins: {mine: {generate: {command: [sh, -c], args: ['" + command + "']}}}}}}}}")
	}
	const inConfigMap = `{apiVersion: v1, kind: ConfigMap, data: {plugin.yaml: '{kind: ConfigManagementPlugin, metadata: {name: mine},
		spec: {generate: {command: [kustomize, build, .]}}}'}}`
	const image, chart = "image q.io/a:1 (a/p.yaml:1)", "chart https://charts.example.com web 1.0.0 (app.yaml:3)"
	for definition, want := range map[string][]string{
		"":          {image, unresolved},
		inConfigMap: {image, warning},
		inValues("kustomize build --enable-helm"): {image, chart, warning},
		inValues("kustomize build . | envsubst"):  {image, chart, unresolved},
	} {
		read(t, files{
			"app.yaml":             app("source: {"+here+", path: a, plugin: {name: mine}}") + "\n---\n" + definition,
			"a/kustomization.yaml": "resources: [p.yaml]",
			"a/p.yaml":             pod("q.io/a:1"),
		}).Expect(t, want...)
	}
}

func TestPathsAreThoseThatAnObjectPointsAt(t *testing.T) {
	const generators = "\ngenerators: [{matrix: {generators: [{clusters: {}}, {git: {directories: [{path: 'apps/*'}, {path: apps/x, exclude: true}]}}]}}]"
	for text, want := range map[string][]string{
		app("sources: [{" + here + ", path: ./a/}, {" + web + "}, {repoURL: 'oci://r.io/x', path: b}]"): {"a"},
		appSet(generators + "\ntemplate: {spec: {source: {path: '{{ .path.path }}/env/{{ .name }}'}}}"): {"apps/*/env/*"},
		appSet(generators + "\ntemplate: {spec: {source: {path: '{{folder}}'}}}"):                       nil,
	} {
		objects, err := site.Parse([]byte(text), site.Origin{})
		if err != nil {
			t.Fatal(err)
		}
		if got := Paths(objects[0]); !slices.Equal(got, want) {
			t.Errorf("%s\ngives %q, want %q", text, got, want)
		}
	}
}

func TestAnotherBranchOfTheCheckoutIsFetchedForAFolderThatIsNotOnDisk(t *testing.T) {
	run(t, sitetest.Case{
		Files:  files{"app.yaml": app("source: {" + here + ", path: rendered, targetRevision: env/prod}")},
		Remote: map[string]files{sitetest.CheckoutURL: {"rendered/pod.yaml": pod("q.io/a:1")}},
	}).Expect(t, "image q.io/a:1 ("+sitetest.CheckoutURL+"//rendered/pod.yaml:1)", "warning (app.yaml:1)")
}
