package flux

import (
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

func TestKustomizationsAreFollowedAndStopAtThemselves(t *testing.T) {
	read(t, sitetest.Case{Files: files{
		"top.yaml":          kustomization("flux-system", own+"path: ./cluster"),
		"cluster/self.yaml": kustomization("flux-system", own+"path: ./cluster") + kustomization("apps", own+"path: /../apps, suspend: true, kubeConfig: {}"),
		"apps/pod.yaml":     pod("a", "r.example/a:1"),
		"other/pod.yaml":    pod("b", "r.example/b:1"),
	}}).Expect(t, "image r.example/a:1 (apps/pod.yaml:1)")
}

func TestEachKindOfSourceIsReadOrUnresolved(t *testing.T) {
	use := func(kind, name string) string {
		return kustomization("apps", "path: app, sourceRef: {kind: "+kind+", name: "+name+"}")
	}
	const local = "image r.example/own:1 (app/pod.yaml:1)"
	for name, tt := range map[string]struct {
		top  string
		want []string
	}{
		"the checkout by its URL": {use(GitRepository, "x") + source(GitRepository, "x", "url: 'ssh://git@git.example.com/site'"), []string{local}},
		"flux-system of any kind": {use(OCIRepository, "flux-system") + source(OCIRepository, "flux-system", "url: 'oci://r.example/site'"), []string{local}},
		"another repository": {
			use(GitRepository, "x") + source(GitRepository, "x", "url: 'https://git.example.com/x'"),
			[]string{"image r.example/git:1 (https://git.example.com/x//app/pod.yaml:1)", "warning (top.yaml:2)"},
		},
		"an artifact": {
			use(OCIRepository, "x") + source(OCIRepository, "x", "url: 'oci://r.example/x', ref: {tag: v1}"),
			[]string{"artifact r.example/x:v1 (top.yaml:2)", "image r.example/oci:1 (oci://r.example/x:v1//app/pod.yaml:1)"},
		},
		"a bucket":       {use(Bucket, "x") + source(Bucket, "x", ""), []string{"unresolved (top.yaml:1)"}},
		"one that lacks": {use(GitRepository, "x"), []string{"unresolved (top.yaml:1)"}},
		"an included one": {
			use(GitRepository, "x") + source(GitRepository, "x", "url: '"+sitetest.CheckoutURL+"', include: [{repository: {name: flux-system}, fromPath: more, toPath: app/deep/er}]"),
			[]string{local, "image r.example/more:1 (more/pod.yaml:1)"},
		},
		"one that includes itself": {
			use(GitRepository, "x") + source(GitRepository, "x", "url: '"+sitetest.CheckoutURL+"', include: [{repository: {name: x}}]"),
			[]string{"unresolved (top.yaml:1)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			read(t, sitetest.Case{
				Files: files{"top.yaml": tt.top, "app/pod.yaml": pod("a", "r.example/own:1"), "more/pod.yaml": pod("b", "r.example/more:1")},
				Remote: map[string]files{
					"https://git.example.com/x": {"app/pod.yaml": pod("a", "r.example/git:1")},
					"r.example/x":               {"app/pod.yaml": pod("a", "r.example/oci:1")},
				},
			}).Expect(t, tt.want...)
		})
	}
}

func TestTheStrongestFieldOfAGitRefCounts(t *testing.T) {
	for ref, want := range map[string]mirror.GitRef{
		"":                            {Branch: "master"},
		"branch: b, tag: t":           {Tag: "t"},
		"tag: t, semver: 1.x":         {Semver: "1.x"},
		"semver: 1.x, name: refs/a/b": {Name: "refs/a/b"},
		"name: refs/a/b, commit: abc": {Commit: "abc"},
	} {
		var spec gitSpec
		err := parseObjects(t, source(GitRepository, "x", "ref: {"+ref+"}"))[0].DecodeSpec(&spec)
		if got := spec.revision(); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", ref, got, err)
		}
	}
}

func generator(rules string) string {
	return sitetest.Object(generatorType.Group+"/v1beta1", generatorType.Kind, "g",
		"spec: {sources: [{alias: site, kind: GitRepository, name: flux-system}], artifacts: [{name: made, copy: ["+rules+"]}]}")
}

func TestAGeneratedArtifactHasWhatItsRulesCopy(t *testing.T) {
	const a, b, c = "image r.example/a:1 (src/a.yaml:1)", "image r.example/b:1 (src/sub/b.yaml:1)", "image r.example/c:1 (c.yaml:1)"
	for rules, want := range map[string][]string{
		`{from: "@site/src/**", to: "@artifact/out/src/"}`:                                                        {a, b},
		`{from: "@site/src/", to: "@artifact/out/"}`:                                                              {a, b},
		`{from: "@site/src/*.yaml", to: "@artifact/out/"}`:                                                        {a},
		`{from: "@site/src/**", to: "@artifact/out/src/", exclude: ["sub/**"]}`:                                   {a},
		`{from: "@site/c.yaml", to: "@artifact/out/src/"}`:                                                        {c},
		`{from: "@site/src/**", to: "@artifact/out/src"}, {from: "@site/c.yaml", to: "@artifact/out/src/a.yaml"}`: {b, c},
		`{from: "@site/c.yaml", to: "@artifact/out/src/", strategy: Merge}`:                                       {"unresolved (top.yaml:1)"},
		`{from: "@site/gone/**", to: "@artifact/out/src/"}`:                                                       {"unresolved (top.yaml:1)"},
		`{from: "@other/src/**", to: "@artifact/out/src/"}`:                                                       {"unresolved (top.yaml:1)"},
	} {
		t.Run(rules, func(t *testing.T) {
			read(t, sitetest.Case{Files: files{
				"top.yaml":       kustomization("apps", "path: out/src, sourceRef: {kind: ExternalArtifact, name: made}") + generator(rules),
				"src/a.yaml":     pod("a", "r.example/a:1"),
				"src/sub/b.yaml": pod("b", "r.example/b:1"),
				"c.yaml":         pod("c", "r.example/c:1"),
			}}).Expect(t, want...)
		})
	}
}

func TestASkippedPathIsNotBuilt(t *testing.T) {
	got := read(t, sitetest.Case{
		Source: config.Source{Skip: config.Patterns{"lab"}},
		Files:  files{"top.yaml": kustomization("a", own+"path: lab"), "lab/bad.yaml": "{"},
	})
	got.Expect(t, "excused (lab:1)")
}

func TestAKustomizationChangesWhatItBuilds(t *testing.T) {
	got := read(t, sitetest.Case{Files: files{
		"top.yaml": kustomization("apps", own+`path: app, targetNamespace: moved, components: [../part],
			images: [{name: r.example/a, newTag: "2"}],
			patches: [{target: {name: b}, patch: '[{"op": "replace", "path": "/spec/containers/0/image", "value": "r.example/b:2"}]'}],
			patchesJson6902: [{target: {name: c}, patch: [{op: replace, path: /spec/containers/0/image, value: "r.example/c:2"}]}],
			patchesStrategicMerge: [{apiVersion: v1, kind: Pod, metadata: {name: d}, spec: {containers: [{name: main, image: "r.example/d:2"}]}}]`),
		"app/pods.yaml":           pod("a", "r.example/a:1") + pod("b", "r.example/b:1") + pod("c", "r.example/c:1") + pod("d", "r.example/d:1"),
		"part/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [release.yaml]}",
		"part/release.yaml":       release("r", byRef) + source(OCIRepository, "chart", "url: 'oci://r.example/chart'"),
	}})
	got.Expect(t, "image r.example/a:2 (app/pods.yaml:1)", "image r.example/b:2 (app/pods.yaml:2)", "image r.example/c:2 (app/pods.yaml:3)",
		"image r.example/d:2 (app/pods.yaml:4)", "chart oci://r.example chart latest (part/release.yaml:1)")
	if len(got.Releases) != 1 || got.Releases[0].Rendering.Namespace != "moved" {
		t.Errorf("the release is not in the target namespace: %+v", got.Releases)
	}
}

func TestASubmoduleIsUnresolvedOnlyIfFluxWouldFetchIt(t *testing.T) {
	const url = "https://git.example.com/other.git"
	remote := map[string]files{url: {".gitmodules": "", "lib/" + sitetest.Submodule: "", "web/pod.yaml": pod("web", "r.io/web:1")}}
	found := []string{"warning (top.yaml:1)", "image r.io/web:1 (" + url + "//web/pod.yaml:1)"}
	for recurse, want := range map[string][]string{"false": found, "true": append(found, "unresolved ("+url+"//lib:1)")} {
		top := source(GitRepository, "other", "url: '"+url+"', recurseSubmodules: "+recurse) +
			kustomization("apps", "sourceRef: {kind: GitRepository, name: other}")
		read(t, sitetest.Case{Files: files{"top.yaml": top}, Remote: remote}).Expect(t, want...)
	}
}

func TestAnotherBranchOfTheCheckoutIsFetchedForAFolderThatIsNotOnDisk(t *testing.T) {
	from := func(branch, path string) sitetest.Result {
		top := kustomization("apps", "path: "+path+", sourceRef: {kind: GitRepository, name: x}") +
			source(GitRepository, "x", "url: '"+sitetest.CheckoutURL+"', ref: {branch: "+branch+"}")
		return read(t, sitetest.Case{
			Files:  files{"top.yaml": top, "app/pod.yaml": pod("a", "r.example/disk:1")},
			Remote: map[string]files{sitetest.CheckoutURL: {"team/pod.yaml": pod("a", "r.example/branch:1")}},
		})
	}
	from("tenant", "team").Expect(t, "image r.example/branch:1 ("+sitetest.CheckoutURL+"//team/pod.yaml:1)", "warning (top.yaml:2)")
	from("tenant", "app").Expect(t, "image r.example/disk:1 (app/pod.yaml:1)")
	from("main", "team").Expect(t, "unresolved (top.yaml:1)")
}
