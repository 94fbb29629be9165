package discover

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func helmRelease(metadata string) string {
	return "\n---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: " + metadata +
		", spec: {valuesFrom: [{name: named}], values: {image: 'a/inner:1', containers: [{image: 'a/side:1'}]}}}\n"
}

const (
	plainChartOfK0s = "{apiVersion: helm.k0sproject.io/v1beta1, kind: Chart, metadata: {name: c}, spec: {chartName: a/b} }"
	chartOfK0s      = "{apiVersion: helm.k0sproject.io/v1beta1, kind: Chart, metadata: {name: c}, spec: {values: 'image: a/inner:1'} }"
)

func configOfK0s(spec string) string {
	return "{apiVersion: k0s.k0sproject.io/v1beta1, kind: ClusterConfig, metadata: {name: k0s}, spec: {" + spec + "} }"
}

func holding(content string) string {
	return "{apiVersion: a.example/v1, kind: ControlPlane, metadata: {name: cp, namespace: own}, spec: {files: [{content: " + content + " }]}}"
}

func configMap(name string, size int) string {
	return "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {a: " + strings.Repeat("x", size) + "}}\n"
}

func TestInstallersComeBackWithWhatTheyMayReferTo(t *testing.T) {
	const large = 100 << 10
	secret := "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: '{{ randAlphaNum 9 }}'}}\n"
	inNamespace := Inputs{Namespace: "apps"}
	for name, tt := range map[string]struct {
		template string
		in       Inputs
		want     []string
	}{
		"none": {secret + configMap("small", 1), inNamespace, nil},
		"in the release's namespace, or their own": {
			helmRelease("{name: a}") + helmRelease("{name: a, namespace: own}"), inNamespace, []string{"HelmRelease apps/a", "HelmRelease own/a"},
		},
		"once for all renders": {
			secret + helmRelease("{name: a, labels: {revision: '{{ .Release.Revision }}'}}"), inNamespace, []string{"HelmRelease apps/a", "Secret apps/s"},
		},
		"large ones only by name": {
			helmRelease("{name: a}") + configMap("named", large) + configMap("dashboard", large) + configMap("small", 1), inNamespace,
			[]string{"HelmRelease apps/a", "ConfigMap apps/named", "ConfigMap apps/small"},
		},
		"in a List":                           {"{kind: List, items: [" + strings.TrimPrefix(helmRelease("{name: a}"), "\n---") + "]}", Inputs{}, []string{"HelmRelease default/a"}},
		"nested, in their holder's namespace": {holding(chartOfK0s), inNamespace, []string{"Chart own/c"}},
		"as text":                             {holding(strconv.Quote("a: 1\n---\n" + chartOfK0s)), inNamespace, []string{"Chart own/c"}},
		"k0s's config, with charts":           {holding(configOfK0s("extensions: {helm: {charts: []}}")), inNamespace, []string{"ClusterConfig own/k0s"}},
		"k0s's config, with none":             {holding(configOfK0s("api: {}")), inNamespace, nil},
		"no reference":                        {holding("{apiVersion: helm.k0sproject.io/v1beta1, kind: Chart, name: c}"), inNamespace, nil},
		"no description":                      {holding("{description: " + strconv.Quote(chartOfK0s) + "}"), inNamespace, nil},
		"no annotation":                       {"{kind: A, metadata: {annotations: {a: " + strconv.Quote(plainChartOfK0s) + "}}}", inNamespace, nil},
		"none in a ConfigMap":                 {"{apiVersion: v1, kind: ConfigMap, data: {a: " + strconv.Quote(plainChartOfK0s) + "}}", inNamespace, nil},
		"in a ConfigMap of manifests": {
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {a: " + strconv.Quote(plainChartOfK0s) + "}}\n---\n{kind: ControlPlane, spec: {manifests: [{configMap: {name: m}}]}}",
			inNamespace, []string{"Chart apps/c", "ConfigMap apps/m"},
		},
		"none in a Secret":             {"{apiVersion: v1, kind: Secret, stringData: {a: " + strconv.Quote(plainChartOfK0s) + "}}", inNamespace, nil},
		"none in an installer":         {helmRelease("{name: a, more: " + chartOfK0s + "}"), inNamespace, []string{"HelmRelease apps/a"}},
		"no template for another":      {holding("{{ `" + strconv.Quote("apiVersion: helm.k0sproject.io/v1beta1\nkind: Chart\nspec:\n  a: {{ .b }}") + "` }}"), inNamespace, nil},
		"no test":                      {helmRelease("{name: a, annotations: {helm.sh/hook: test}}"), inNamespace, nil},
		"not from a guessed namespace": {`{{ if eq .Release.Namespace "kube-system" }}` + helmRelease("{name: a}") + "{{ end }}", Inputs{}, nil},
		"as overlays leave them":       {helmRelease("{name: a}"), overlays("{namespace: moved, nameSuffix: -b}"), []string{"HelmRelease moved/a-b"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, err := Images(t.Context(), pack(t, template(tt.template)), tt.in)
			if err != nil || len(result.Images) > 0 {
				t.Fatalf("got %v, %v", result.Images, err)
			}
			var got []string
			for _, install := range result.Installs {
				object := decode(t, string(install.JSON))
				metadata := object["metadata"].(map[string]any)
				got = append(got, fmt.Sprint(object["kind"], " ", metadata["namespace"], "/", metadata["name"]))
				if install.Template != "app/templates/t.yaml" || strings.Contains(string(install.JSON), "kubernetes.io") {
					t.Errorf("got %s from %s", install.JSON, install.Template)
				}
			}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAPlainInstallerHasNoImagesThoughItsGroupsOtherKindsDo(t *testing.T) {
	for kind, want := range map[string]string{"Application": "", "Rollout": "pod a/web:1"} {
		images := InObject(decode(t, "{apiVersion: argoproj.io/v1alpha1, kind: "+kind+", spec: {containers: [{image: 'a/web:1'}]}}"), nil).Images
		if listing(images) != want {
			t.Errorf("%s has %q, want %q", kind, listing(images), want)
		}
	}
}

func TestTheConfigOfK0sKeepsItsOwnImages(t *testing.T) {
	config := configOfK0s("images: {pause: {image: a/pause, version: '3.9'}}, extensions: {helm: {charts: [{values: 'image: a/inner:1'}]}}")
	got := InObject(decode(t, holding(config)), nil)
	images, installers := got.Images, got.Installers
	if listing(images) != "referenced a/pause:3.9" || len(installers) != 1 {
		t.Errorf("got %q and %v", listing(images), installers)
	}
}
