package kustomize

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

type files = sitetest.Files

type result struct {
	sitetest.Result
	objects []*site.Object
	err     error
}

func build(t *testing.T, c sitetest.Case, dir string, overlay Overlay) (r result) {
	t.Helper()
	r.Result = c.Run(t, func(s *site.Scope, top tree.Path) {
		r.objects, r.err = Build(s, top.Join(dir), overlay)
		s.Apply(r.objects...)
	})
	return r
}

func buildTop(t *testing.T, f files) result {
	t.Helper()
	return build(t, sitetest.Case{Files: f}, ".", Overlay{})
}

func (r result) texts() (texts []string) {
	for _, o := range r.objects {
		text, _ := json.Marshal(o.Fields)
		texts = append(texts, string(text))
	}
	return slices.Sorted(slices.Values(texts))
}

func (r result) object(t *testing.T, kindAndName string) *site.Object {
	t.Helper()
	i := slices.IndexFunc(r.objects, func(o *site.Object) bool { return o.Origin.Object == kindAndName })
	if i < 0 {
		t.Fatalf("no %s in %s\n%s", kindAndName, r.texts(), r.Messages())
	}
	return r.objects[i]
}

// podText has its image on line 6.
func podText(name, image string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: %s}\nspec:\n  containers:\n  - {name: main, image: %q}\n", name, image)
}

func TestObjectsKeepTheirOriginsThroughRenames(t *testing.T) {
	r := build(t, sitetest.Case{Files: files{
		"base/pods.yaml":          "\ufeff" + strings.ReplaceAll(podText("a", "r.test/a:1")+"---\n"+podText("b", "r.test/b:1"), "\n", "\r\n"),
		"base/list.json":          `{"apiVersion": "v1", "kind": "List", "items": [` + "\n" + `{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "c"}}]}`,
		"base/kustomization.yaml": "resources: [pods.yaml, list.json]\nnamePrefix: x-\nsecretGenerator:\n- name: d\n",
		"prod/kustomization.yml":  "bases: [../base]\nnameSuffix: -y\nimages: [{name: r.test/b, newTag: '2'}]",
	}}, "prod", Overlay{})
	r.Expect(t, "image r.test/a:1 (base/pods.yaml:6)", "image r.test/b:2 (base/pods.yaml:8)")
	for name, want := range map[string]string{"Service/x-c-y": "base/list.json:2", "Secret/x-d-y": "base/kustomization.yaml:4"} {
		if got := r.object(t, name).Origin.String(); got != want {
			t.Errorf("%s is from %s, want %s", name, got, want)
		}
	}
}

func TestOverlayIsMergedIntoTheKustomization(t *testing.T) {
	r := build(t, sitetest.Case{Files: files{
		"a.yaml":                  podText("a", "r.test/a:1"),
		"kustomization.yaml":      "{resources: [a.yaml], namePrefix: own-, namespace: own, images: [{name: r.test/a, newName: r.test/own}]}",
		"more/kustomization.yaml": "{kind: Component, resources: [b.yaml]}",
		"more/b.yaml":             podText("b", "r.test/b:1"),
	}}, ".", Overlay{
		Namespace: "flux", NamePrefix: "flux-", Images: []types.Image{{Name: "r.test/a", NewTag: "2"}},
		Components: []string{"more", "gone"}, IgnoreMissingComponents: true, CommonLabels: map[string]string{"a": "b"},
		Patches: []types.Patch{{
			Patch:  "- {op: replace, path: /spec/containers/0/image, value: 'r.test/b:3'}",
			Target: &types.Selector{ResId: resid.ResId{Name: "b"}},
		}},
	})
	r.Expect(t, "image r.test/a:2 (a.yaml:1)", "image r.test/b:3 (more/b.yaml:1)")
	if o := r.object(t, "Pod/flux-b"); o.Namespace != "flux" || o.String("metadata", "labels", "a") != "b" || r.err != nil {
		t.Errorf("got %v, %v", o.Fields, r.err)
	}
}

func TestMistakeInTheOverlayIsTheCallersAndComesWithObjects(t *testing.T) {
	for _, overlay := range []Overlay{{Components: []string{"gone"}}, {Patches: []types.Patch{{Patch: podText("other", "x")}}}} {
		r := build(t, sitetest.Case{Files: files{"a.yaml": podText("a", "r.test/a:1")}}, ".", overlay)
		r.Expect(t, "image r.test/a:1 (a.yaml:6)")
		if r.err == nil {
			t.Errorf("%+v gives no error", overlay)
		}
	}
}

func TestFolderWithNoKustomizationIsReadAsFluxDoes(t *testing.T) {
	build(t, sitetest.Case{Files: files{
		".sourceignore":                "# comment\nold/\n",
		"apps/.sourceignore":           "*.draft.yaml\n!keep.draft.yaml\n",
		"apps/a.yml":                   podText("a", "r.test/a:1"),
		"apps/deep/keep.draft.yaml":    podText("b", "r.test/b:1"),
		"apps/deep/other.draft.yaml":   "{",
		"apps/old/c.yaml":              "{",
		"apps/.github/d.yaml":          "{",
		"apps/e.json":                  "{",
		"apps/values.yaml":             "image: nginx",
		"apps/kind.yaml":               "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster}",
		"apps/own/kustomization.yaml":  "resources: [f.yaml]",
		"apps/own/f.yaml":              podText("f", "r.test/f:1"),
		"apps/own/unlisted.yaml":       podText("g", "r.test/g:1"),
		"apps/part/kustomization.yaml": "{kind: Component, resources: [gone.yaml]}",
	}}, "apps", Overlay{}).Expect(t,
		"image r.test/a:1 (apps/a.yml:6)", "image r.test/b:1 (apps/deep/keep.draft.yaml:6)", "image r.test/f:1 (apps/own/f.yaml:6)")
}

func TestOneMistakeIsOneUnresolvedAndTheRestIsBuilt(t *testing.T) {
	const forGone = "patches: [{path: patch.yaml}]\nreplacements: [{source: {name: gone}, targets: [{select: {kind: Pod}}]}]\nreplicas: [{name: gone, count: 1}]\n"
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: hunter2}}"
	bomb := "a0: &a0 [x, x, x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	copies := strings.Repeat("- {op: copy, from: /spec, path: /spec/containers/0/a}\n- {op: copy, from: /spec, path: /spec/containers/0/b}\n", 40)
	for name, c := range map[string]struct{ more, file, at, says string }{
		"missing file":          {more: "- gone.yaml\n" + forGone, at: "kustomization.yaml:3", says: "does not exist"},
		"broken file":           {more: "- x\n" + forGone, file: "a: b\nkey: hunter2: c\n", at: "x:2"},
		"no object":             {more: "- x\n" + forGone, file: "\nkey: hunter2\n", at: "x:2", says: "no Kubernetes object"},
		"no name":               {more: "- x\n", file: "{apiVersion: v1, kind: Secret}", at: "x:1", says: "metadata.name"},
		"outside the root":      {more: "- ../../etc/hosts\n", at: "kustomization.yaml:3", says: "outside"},
		"plain folder":          {more: "- plain\n" + forGone, at: "kustomization.yaml:3", says: "no kustomization"},
		"empty base":            {more: "- empty\n" + forGone, at: "empty/kustomization.yaml:1", says: "empty"},
		"cycle":                 {more: "- .\n", at: "kustomization.yaml:3", says: "cycle"},
		"missing component":     {more: "components: [gone]\n" + forGone, at: "kustomization.yaml:3"},
		"unknown key":           {more: "imags: []\n", at: "kustomization.yaml:3", says: "imags"},
		"number for a tag":      {more: "images: [{name: a, newTag: 1.2}]\n", at: "kustomization.yaml:3", says: "newTag"},
		"object twice":          {more: "- x\n", file: secret + "\n---\n" + secret, at: "x:3", says: "twice"},
		"patch with no target":  {more: "patches: [{path: patch.yaml}]\n", at: "kustomization.yaml:3", says: "Pod gone"},
		"broken patch":          {more: "patches: [{path: x}]\n", file: "a: b\nkey: hunter2: c\n", at: "x:2"},
		"failing patch":         {more: "patches: [{path: x, target: {kind: Pod}}]\n", file: "- {op: test, path: /kind, value: hunter2}", at: "kustomization.yaml:3", says: "Pod a"},
		"patch in near JSON":    {more: "patches: [{path: x, target: {kind: Job}}]\n", file: "[{op: remove, path: /a}]", at: "kustomization.yaml:3", says: "JSON"},
		"bad literal":           {more: "secretGenerator: [{name: s, literals: [hunter2]}]\n", at: "kustomization.yaml:3", says: "KEY=VALUE"},
		"missing env file":      {more: "secretGenerator: [{name: s, envs: [gone]}]\n", at: "kustomization.yaml:3"},
		"merge into empty key":  {more: "- x\nsecretGenerator: [{name: s, behavior: merge}]\n", file: strings.Replace(secret, "stringData: {key", `data: {""`, 1), at: "kustomization.yaml:4"},
		"index past the secret": {more: "- x\nreplacements: [{source: {name: s, fieldPath: stringData.key, options: {delimiter: /, index: 3}}, targets: []}]\n", file: secret, at: "kustomization.yaml:4", says: "index"},
		"transformer plugin":    {more: "transformers: [x]\n", file: "{apiVersion: a.test/v1, kind: Sed, metadata: {name: a}}", at: "x:1", says: "plugin"},
		"generator plugin":      {more: "generators: [x]\n" + forGone, file: "{apiVersion: a.test/v1, kind: Cue, metadata: {name: a}}", at: "x:1", says: "plugin"},
		"aliases in a resource": {more: "- x\n", file: podText("b", "b") + bomb, at: "x:1"},
		"aliases in a patch":    {more: "patches: [{path: x}]\n", file: podText("a", "b") + bomb, at: "x:1"},
		"aliases inline":        {more: fmt.Sprintf("patches: [{patch: %q}]\n", podText("a", "b")+bomb), at: "kustomization.yaml:3"},
		"copies that double":    {more: "patches: [{path: x, target: {kind: Pod}}]\n", file: copies, at: "kustomization.yaml:3", says: "limit"},
		"remote base":           {more: "- https://git.test/o/r//base?ref=v1\n" + forGone, at: "kustomization.yaml:3", says: "network"},
		"file URL":              {more: "- file:///etc\n", at: "kustomization.yaml:3"},
	} {
		t.Run(name, func(t *testing.T) {
			r := buildTop(t, files{
				"kustomization.yaml": "resources:\n- a.yaml\n" + c.more, "a.yaml": podText("a", "r.test/a:1"), "x": c.file,
				"patch.yaml": podText("gone", "b"), "plain/b.yaml": "", "empty/kustomization.yaml": "",
			})
			r.Expect(t, "image r.test/a:1 (a.yaml:6)", "unresolved ("+c.at+")")
			if text := r.Messages(); !strings.Contains(text, c.says) || strings.Contains(text, "hunter2") || r.err != nil {
				t.Errorf("the message is %s and the error %v", text, r.err)
			}
		})
	}
}

func TestSkippedPartsAreLeftOutAndCounted(t *testing.T) {
	build(t, sitetest.Case{Source: config.Source{Skip: config.Patterns{"lab", "gone.yaml"}}, Files: files{
		"kustomization.yaml":     "{resources: [lab, gone.yaml, a.yaml], patches: [{path: patch.yaml}]}",
		"a.yaml":                 podText("a", "r.test/a:1"),
		"patch.yaml":             podText("lab", "r.test/b:1"),
		"lab/kustomization.yaml": "{",
	}}, ".", Overlay{}).Expect(t, "image r.test/a:1 (a.yaml:6)", "excused (lab:1)", "excused (gone.yaml:1)")
}

func TestSecretGeneratorPluginIsOnlyAWarning(t *testing.T) {
	buildTop(t, files{
		"kustomization.yaml": "generators: [ksops.yaml]",
		"ksops.yaml":         "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: a}, files: [secret.yaml]}",
	}).Expect(t, "warning (ksops.yaml:1)")
}

func TestBasesThatDoubleAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	f := files{"40/kustomization.yaml": "resources: [a.yaml]", "40/a.yaml": podText("a", "a")}
	for i := range 40 {
		f[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d, ../%[1]d]", i+1)
	}
	if r := build(t, sitetest.Case{Files: f}, "0", Overlay{}); r.err == nil || !strings.Contains(r.err.Error(), "limit") {
		t.Errorf("got %d objects and the error %v", len(r.objects), r.err)
	}
}

func TestReleaseFindsItsGeneratedValuesUnderAPrefix(t *testing.T) {
	for _, more := range []string{"", "configurations: [names.yaml]"} {
		r := buildTop(t, files{
			"kustomization.yaml": "resources: [release.yaml]\nnamePrefix: x-\nconfigMapGenerator: [{name: values}]\n" + more,
			"names.yaml":         "nameReference: [{kind: ConfigMap, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}]",
			"release.yaml":       "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: a}, spec: {valuesFrom: [{name: values}, {name: other}]}}",
		})
		r.object(t, "ConfigMap/x-values")
		if got := site.Text(r.object(t, "HelmRelease/x-a").Get("spec", "valuesFrom")); got != `[{"name":"x-values"},{"name":"other"}]` {
			t.Errorf("with %q, valuesFrom is %s", more, got)
		}
	}
}

func TestEncryptedFilesOfAGeneratorGivePlaceholders(t *testing.T) {
	const cipher = "ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]"
	r := buildTop(t, files{
		"kustomization.yaml": "secretGenerator: [{name: s, envs: [a.env], files: [values.yaml, logo]}]",
		"a.env":              "HOST=" + cipher + "\r\nPLAIN=b\r\nsops_mac=" + cipher + "\r\n",
		"values.yaml":        "tag: " + cipher + "\nsops: {mac: '" + cipher + "'}\n",
		"logo":               "\x00\x01",
	})
	want := map[string]string{"HOST": site.Unknown("HOST"), "PLAIN": "b", "values.yaml": "tag: " + site.Unknown("tag") + "\n", "logo": "\x00\x01"}
	if got := r.object(t, "Secret/s").Data(); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q", got)
	}
}

func TestSchemaSaysHowCustomListsMergeInItsBuildAlone(t *testing.T) {
	const rollout = "{apiVersion: a.test/v1, kind: Rollout, metadata: {name: a}, spec: {steps: [%s], template: {spec: {containers: [%[1]s]}}}}"
	var builds sync.WaitGroup
	for more, want := range map[string]int{"": 0, "openapi: {path: schema.yaml}": 2} {
		builds.Go(func() {
			r := buildTop(t, files{
				"kustomization.yaml": "resources: [a.yaml]\npatches: [{path: patch.yaml}]\n" + more,
				"a.yaml":             fmt.Sprintf(rollout, "{name: main, image: 'r.test/a:1'}"),
				"patch.yaml":         fmt.Sprintf(rollout, "{name: main, tty: true}"),
				"schema.yaml": `definitions:
  rollout: {x-kubernetes-group-version-kind: [{group: a.test, version: v1, kind: Rollout}], properties: {spec: {$ref: "#/definitions/spec"}}}
  spec:
    properties:
      steps: {x-kubernetes-patch-strategy: merge, x-kubernetes-patch-merge-key: name}
      template: {$ref: "#/definitions/io.k8s.api.core.v1.PodTemplateSpec"}`,
			})
			if got := fmt.Sprint(r.texts()); strings.Count(got, "r.test/a:1") != want || strings.Count(got, "tty") != 2 {
				t.Errorf("with %q: %s %s", more, got, r.Messages())
			}
		})
	}
	builds.Wait()
}

func TestBuildUsesWhatUsesNames(t *testing.T) {
	sitetest.Case{Files: files{
		"kustomization.yaml": `{resources: [a.yaml, "github.com/o/r"], components: [part], patchesStrategicMerge: [patch.yaml],
  configMapGenerator: [{name: a, files: [key=data]}], helmCharts: [{name: c, repo: "https://c.test", valuesFile: values.yaml}]}`,
		"part/kustomization.yaml": "{kind: Component, namespace: a}",
		"a.yaml":                  podText("a", "a"), "patch.yaml": podText("a", "b"), "data": "", "values.yaml": "", "other.yaml": "",
	}}.Run(t, func(s *site.Scope, top tree.Path) {
		named := Uses(top)
		if got := fmt.Sprint(named); got != "[a.yaml part patch.yaml data values.yaml charts/c]" || slices.ContainsFunc(named, tree.Path.Used) {
			t.Errorf("it names %s, and must use none", got)
		}
		if !IsComponent(top.Join("part")) || IsComponent(top) || Has(top.Join("charts")) {
			t.Error("a folder is taken for what it is not")
		}
		_, err := Build(s, top, Overlay{})
		if unused := slices.DeleteFunc(named, tree.Path.Used); err != nil || len(unused) > 0 || top.Join("other.yaml").Used() {
			t.Errorf("unused: %s, error: %v", unused, err)
		}
	})
}
