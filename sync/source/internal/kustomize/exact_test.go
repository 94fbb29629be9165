package kustomize

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

var trees = flag.Int("trees", 60, "the number of random trees to compare with kustomize")

// hashSuffix has the letters that kustomize makes a hash of.
var hashSuffix = regexp.MustCompile(`-[2456789bcdfghkmt]{10}"`)

// byKustomize returns the objects of a plain run of kustomize as sorted JSON.
func byKustomize(t *testing.T, files sitetest.Files, dir string) (objects []string, err error) {
	t.Helper()
	memory := filesys.MakeFsInMemory()
	for name, text := range files {
		if err := memory.WriteFile("/"+name, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(memory, path.Join("/", dir))
	if err != nil {
		return nil, err
	}
	for _, resource := range built.Resources() {
		text, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		objects = append(objects, hashSuffix.ReplaceAllString(string(text), `"`))
	}
	return slices.Sorted(slices.Values(objects)), nil
}

// compare reports whether kustomize takes the files.
func compare(t *testing.T, files sitetest.Files, dir string) bool {
	t.Helper()
	want, refused := byKustomize(t, files, dir)
	got := build(t, sitetest.Case{Files: files}, dir, Overlay{})
	if (refused != nil) != (len(got.Unresolved) > 0) {
		t.Fatalf("kustomize says %v, and the build:\n%s\nfiles: %s", refused, got.Messages(), listing(files))
	}
	if refused == nil && !slices.Equal(got.texts(), want) {
		t.Fatalf("only here:\n%s\nonly from kustomize:\n%s\nfiles: %s", without(got.texts(), want), without(want, got.texts()), listing(files))
	}
	return refused == nil
}

func without(all, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(all), func(text string) bool { return slices.Contains(others, text) }), "\n")
}

func listing(files sitetest.Files) string {
	text, _ := json.MarshalIndent(files, "", " ")
	return string(text)
}

func TestRandomOverlaysBuildAsWithKustomize(t *testing.T) {
	taken := 0
	for seed := range uint64(*trees) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := &randomTree{Rand: rand.New(rand.NewPCG(seed, 0)), files: sitetest.Files{}}
			top, _ := g.folder(2, nil)
			if compare(t, g.files, top) {
				taken++
			}
		})
	}
	t.Logf("kustomize takes %d of %d trees", taken, *trees)
	if taken < *trees/2 {
		t.Error("too few trees are valid to prove much")
	}
}

// randomTree writes folders that lie side by side.
type randomTree struct {
	*rand.Rand
	files sitetest.Files
	count int
	bases []randomBase
}

type randomBase struct {
	dir  string
	apps []string
}

func (g *randomTree) name(prefix string) string {
	g.count++
	return fmt.Sprint(prefix, g.count)
}

func (g *randomTree) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

const randomApp = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: APP, labels: {tier: TIER}}, spec: {replicas: 1, template: {spec: {
  serviceAccountName: APP, containers: [{name: main, image: "IMAGE", envFrom: [{configMapRef: {name: APP}}], env: [{name: A, value: a}]}]}}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: APP}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: BINDING, metadata: {name: APP},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: APP}]}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: APP, annotations: {config.kubernetes.io/local-config: "LOCAL"}},
  spec: {size: 10000000, ratio: 0.5, image: "IMAGE", settings: APP}}
`

// folder writes a component if it gets apps, and returns those that it has then.
func (g *randomTree) folder(depth int, apps []string) (string, []string) {
	dir := g.name("d")
	entries := map[string][]string{}
	kind := "Kustomization"
	if apps != nil {
		kind = "Component"
	}
	for range 1 + g.IntN(2) {
		apps = slices.Concat(apps, g.resource(dir, depth, entries))
	}
	if depth > 0 && g.IntN(3) == 0 {
		var component string
		component, apps = g.folder(0, apps)
		entries["components"] = []string{"../" + component}
	}
	text := "kind: " + kind + "\n"
	for _, key := range []string{"namespace", "namePrefix", "nameSuffix"} {
		if g.IntN(3) == 0 {
			text += key + ": " + g.name("x") + "\n"
		}
	}
	for range g.IntN(6) {
		key, entry := g.entry(dir, g.pick(apps...), g.pick(apps...))
		entries[key] = append(entries[key], entry)
	}
	for key, list := range entries {
		text += key + ": [" + strings.Join(list, ", ") + "]\n"
	}
	g.files[dir+"/kustomization.yaml"] = text
	return dir, apps
}

func (g *randomTree) resource(dir string, depth int, entries map[string][]string) (apps []string) {
	if depth == 0 || g.IntN(4) == 0 {
		app := g.name("app")
		g.files[dir+"/"+app+".yaml"] = strings.NewReplacer("APP", app, "TIER", g.pick("web", "db"), "BINDING", g.pick("RoleBinding", "ClusterRoleBinding"),
			"IMAGE", g.pick("one", "one:1", "example.com/two:2"), "LOCAL", g.pick("true", "false")).Replace(randomApp)
		entries["resources"] = append(entries["resources"], app+".yaml")
		entries["configMapGenerator"] = append(entries["configMapGenerator"], "{name: "+app+", literals: [image=three:3]}")
		return []string{app}
	}
	if len(g.bases) == 0 || g.IntN(5) > 0 {
		base, apps := g.folder(depth-1, nil)
		g.bases = append(g.bases, randomBase{dir: base, apps: apps})
	}
	base := g.bases[len(g.bases)-1]
	entries["resources"] = append(entries["resources"], "../"+base.dir)
	return base.apps
}

// randomEntries has KEY ENTRY. What follows a | is written to a file, whose name is FILE.
var randomEntries = []string{
	`images {name: one, newTag: "NEW"}`,
	`images {name: one, newName: example.com/two}`,
	`images {name: example.com/two, digest: "sha256:` + strings.Repeat("a", 64) + `"}`,
	`images {name: "t.*", newName: one}`,
	`labels {pairs: {tier: web}}`,
	`labels {pairs: {NEW: a}, includeSelectors: true}`,
	`labels {pairs: {NEW: "1"}, includeTemplates: true}`,
	`replicas {name: APP, count: 3}`,
	`configMapGenerator {name: APP, behavior: merge, literals: [NEW=b]}`,
	`configMapGenerator {name: APP, behavior: replace, envs: [FILE]}|image=NEW`,
	`secretGenerator {name: NEW, files: [key=FILE]}|text`,
	`configurations FILE|{images: [{kind: Widget, path: spec/image}], nameReference: [{kind: ConfigMap, fieldSpecs: [{kind: Widget, path: spec/settings}]}]}`,
	`patches {path: FILE}|{apiVersion: apps/v1, kind: Deployment, metadata: {name: APP}, spec: {template: {spec: {containers: [{name: NEW, image: one}]}}}}`,
	`patches {path: FILE}|{apiVersion: v1, kind: ServiceAccount, metadata: {name: APP}, $patch: delete}`,
	`patches {path: FILE, target: {labelSelector: tier=web, kind: Deployment}}|{kind: Any, metadata: {name: any}, spec: {replicas: null, paused: true}}`,
	`patches {path: FILE, target: {name: APP, kind: ServiceAccount}, options: {allowNameChange: true}}|{kind: Any, metadata: {name: NEW}}`,
	`patches {path: FILE, target: {name: "app.*", kind: Deployment}}|[{op: replace, path: /spec/template/spec/containers/0/image, value: "one:NEW"}]`,
	`patches {path: FILE, target: {name: APP, kind: ConfigMap}}|[{op: replace, path: /metadata/name, value: NEW}]`,
	`patches {path: FILE, target: {namespace: "x.*", kind: Widget}}|[{op: add, path: /metadata/annotations, value: {a: b}}]`,
	`replacements {source: {kind: ConfigMap, name: APP, fieldPath: data.image}, targets: [{select: {kind: Deployment}, reject: [{name: OTHER}], fieldPaths: [spec.template.spec.containers.0.image]}]}`,
	`replacements {path: FILE}|{source: {kind: Widget, name: APP, fieldPath: spec}, targets: [{select: {kind: Deployment, name: OTHER}, fieldPaths: [spec.more], options: {create: true}}]}`,
	`replacements {sourceValue: NEW, targets: [{select: {kind: Widget}, fieldPaths: [spec.image], options: {delimiter: ":", index: 1}}]}`,
	`transformers FILE|{apiVersion: builtin, kind: PrefixSuffixTransformer, metadata: {name: NEW}, prefix: NEW, suffix: z, fieldSpecs: [{path: metadata/name}]}`,
	`transformers FILE|{apiVersion: builtin, kind: ImageTagTransformer, metadata: {name: NEW}, imageTag: {name: one, newTag: NEW}, fieldSpecs: [{path: spec/image}]}`,
	`transformers FILE|{apiVersion: builtin, kind: NamespaceTransformer, metadata: {name: NEW, namespace: NEW}, unsetOnly: true}`,
	`transformers FILE|{apiVersion: builtin, kind: PatchJson6902Transformer, metadata: {name: NEW}, target: {name: APP, kind: Widget}, jsonOp: "[{\"op\": \"remove\", \"path\": \"/spec/ratio\"}]"}`,
	`transformers FILE|{apiVersion: builtin, kind: PatchStrategicMergeTransformer, metadata: {name: NEW}, patches: "{apiVersion: example.com/v1, kind: Widget, metadata: {name: APP}, spec: {size: 2}}"}`,
	`generators FILE|{apiVersion: builtin, kind: SecretGenerator, metadata: {name: NEW}, literals: [a=b]}`,
}

func (g *randomTree) entry(dir, app, other string) (key, entry string) {
	file := g.name("f")
	line := strings.NewReplacer("APP", app, "OTHER", other, "NEW", g.name("n"), "FILE", file).Replace(g.pick(randomEntries...))
	line, content, _ := strings.Cut(line, "|")
	if content != "" {
		g.files[dir+"/"+file] = "# no JSON\n" + content
	}
	key, entry, _ = strings.Cut(line, " ")
	return key, entry
}

func TestDefaultFieldsAreKustomizes(t *testing.T) {
	const pod = `{containers: [{name: a, image: one, args: [$(V)], command: [$(V)], env: [{name: a, value: $(V)}], volumeMounts: [{mountPath: $(V)}]}],
		initContainers: [{name: b, image: one, args: [$(V)]}], volumes: [{name: c, image: {reference: one}, nfs: {server: $(V)}}],
		topologySpreadConstraints: [{labelSelector: {matchLabels: {a: b}}}],
		affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {a: b}}}]},
		podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{podAffinityTerm: {labelSelector: {matchLabels: {a: b}}}}]}}}`
	const selector = "{matchLabels: {a: b}}"
	spec := fmt.Sprintf(`{template: {metadata: {annotations: {a: $(V)}}, spec: %[1]s}, jobTemplate: {spec: {selector: %[2]s, template: {spec: %[1]s}}},
		selector: %[2]s, podSelector: %[2]s, ingress: [{from: [{podSelector: %[2]s}]}], egress: [{to: [{podSelector: %[2]s}]}],
		volumeClaimTemplates: [{spec: {}}], rules: [{host: $(V)}], ports: [{port: $(V)}], nfs: {server: $(V)},
		conversion: {webhook: {clientConfig: {service: {namespace: a}}}}, %[3]s`, pod, selector, pod[1:])
	var objects string
	for kind := range strings.FieldsSeq(`v1,Pod v1,Service v1,ReplicationController v1,Namespace v1,PersistentVolume apps/v1,Deployment apps/v1,ReplicaSet
		apps/v1,DaemonSet apps/v1,StatefulSet batch/v1,Job batch/v1,CronJob policy/v1,PodDisruptionBudget networking.k8s.io/v1,NetworkPolicy
		networking.k8s.io/v1,Ingress apiregistration.k8s.io/v1,APIService apiextensions.k8s.io/v1,CustomResourceDefinition
		example.com/v1,Deployment example.com/v1,StatefulSet example.com/v1,Job example.com/v1,Widget`) {
		version, kind, _ := strings.Cut(kind, ",")
		objects += fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: a, labels: {a: $(V)}}, spec: %s}\n", version, kind, spec)
	}
	files := sitetest.Files{"objects.yaml": strings.ReplaceAll(objects, "\t", " "), "kustomization.yaml": `
resources: [objects.yaml]
namespace: b
namePrefix: c-
nameSuffix: -d
commonLabels: {e: f}
labels: [{pairs: {g: h}, includeTemplates: true, includeVolumeClaimTemplates: true}]
commonAnnotations: {i: j}
images: [{name: one, newName: two}]
replicas: [{name: a, count: 7}]
vars: [{name: V, objref: {apiVersion: v1, kind: Service, name: a}}]
`}
	if !compare(t, files, ".") {
		t.Error("kustomize refuses the files")
	}
}

func TestCopiesOfABaseEachFindTheirOwnConfigMap(t *testing.T) {
	files := sitetest.Files{
		"base/app.yaml":           strings.NewReplacer("APP", "app", "BINDING", "ClusterRoleBinding", "IMAGE", "one", "LOCAL", "false").Replace(randomApp),
		"base/kustomization.yaml": "{resources: [app.yaml], configMapGenerator: [{name: app}]}",
		"kustomization.yaml":      "namePrefix: top-\nresources:\n",
	}
	for i := range 2 * fewCandidates {
		files[fmt.Sprintf("%d/kustomization.yaml", i)] = fmt.Sprintf("{resources: [../base], namePrefix: p%d-, namespace: n%d}", i, i%3)
		files["kustomization.yaml"] += fmt.Sprintf("- ./%d\n", i)
	}
	if !compare(t, files, ".") {
		t.Error("kustomize refuses the files")
	}
}
