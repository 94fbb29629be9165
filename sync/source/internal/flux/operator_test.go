package flux

import (
	"strconv"
	"strings"
	"testing"

	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

func TestAnInstancesSyncIsTheCheckoutUnderAnyName(t *testing.T) {
	read(t, sitetest.Case{Files: files{
		"top.yaml":        operator("FluxInstance", "flux", "sync: {kind: OCIRepository, name: fleet, url: 'oci://r.example/fleet', ref: latest, path: cluster}"),
		"cluster/ks.yaml": kustomization("apps", "path: apps, sourceRef: {kind: OCIRepository, name: fleet}"),
		"apps/pod.yaml":   pod("a", "r.example/a:1"),
	}}).Expect(t, "image r.example/a:1 (apps/pod.yaml:1)", "warning (top.yaml:1)")
}

func TestAResourceSetIsExpandedForItsStaticInputs(t *testing.T) {
	const unresolved = "unresolved (top.yaml:1)"
	template := func(name, image string) string { return "resourcesTemplate: " + strconv.Quote(pod(name, image)) }
	each := template("<< inputs.id >>", "r.example/<< inputs.app | slugify >>:1")
	image := func(name string) string { return "image r.example/" + name + ":1 (top.yaml:1)" }
	static := strings.Replace(operator(providerType.Kind, "my-apps", "type: Static, defaultValues: {app: p}"), "metadata: {", "metadata: {labels: {k: v}, ", 1)
	for name, tt := range map[string]struct {
		spec string
		want []string
	}{
		"inputs":      {"inputs: [{app: A_a}, {app: b}], " + each, []string{image("a-a"), image("b")}},
		"no inputs":   {template("a", "r.example/a:1"), []string{image("a")}},
		"steps":       {"inputs: [{app: a}], steps: [{" + each + "}]", []string{image("a")}},
		"resources":   {"inputs: [{app: a}], resources: [" + strings.TrimPrefix(pod("a", "r.example/<< inputs.app >>:1"), "---") + "]", []string{image("a")}},
		"one name":    {"inputs: [{app: a}, {app: b}], " + template("same", "r.example/<< inputs.app >>:1"), []string{image("a")}},
		"by name":     {"inputsFrom: [{name: my-apps}], " + each, []string{image("p")}},
		"by labels":   {"inputsFrom: [{selector: {matchLabels: {k: v}}}], " + each, []string{image("p")}},
		"not static":  {"inputs: [{app: a}], inputsFrom: [{name: live}], " + each, []string{image("a"), unresolved}},
		"missing key": {"inputs: [{}], " + each, []string{unresolved}},
		"environment": {template("a", "r.example/<< env `HOME` >>:1"), []string{unresolved}},
		"without end": {"resourcesTemplate: '<< range 9000000000 >><< end >>'", []string{unresolved}},
		"permutations": {
			"inputStrategy: {name: Permute}, inputs: [{x: a}, {x: b}], inputsFrom: [{name: my-apps}], " +
				template("<< inputs.id >>", "r.example/<< inputs.set.x >><< inputs.my_apps.app >>:1"),
			[]string{image("ap"), image("bp")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			readTop(t, operator("ResourceSet", "set", tt.spec)+static+operator(providerType.Kind, "live", "type: GitHubPullRequest")).Expect(t, tt.want...)
		})
	}
}
