package scan

import (
	"encoding/base64"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config/naming"
)

const (
	hex = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	sum = "sha256:" + hex
)

func scanned(t *testing.T, manifest string) *Scanner {
	t.Helper()
	s := New()
	if err := s.Manifest("t.yaml", manifest, Pod); err != nil {
		t.Fatal(err)
	}
	return s
}

// expect compares the images of one kind with a list that leaves out "docker.io/".
func expect(t *testing.T, s *Scanner, kind Kind, want string) {
	t.Helper()
	var got []string
	for _, image := range s.Images() {
		if image.Kind == kind {
			got = append(got, strings.TrimPrefix(image.Image, "docker.io/"))
		}
	}
	if diff := cmp.Diff(strings.Fields(want), got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("%s images (-want +got):\n%s", kind, diff)
	}
}

func configMap(text string) string {
	return "{apiVersion: v1, kind: ConfigMap, data: {file: " + strconv.Quote(text) + "}}"
}

func crd(schema string) string {
	return `{apiVersion: v1, kind: CustomResourceDefinition, spec: {group: a.example, names: {kind: Db},
  versions: [{name: v1, schema: {openAPIV3Schema: {properties: ` + schema + `}}}]}}`
}

func TestPodSpecsAreFoundInAnyObject(t *testing.T) {
	s := scanned(t, `
kind: Rollout
spec:
  stages:
  - template:
      initContainers: [{name: a, image: busybox}]
      containers: [{name: b, image: "quay.io/a/b:1@`+sum+`"}, {name: patch}]
      ephemeralContainers: [{name: c, image: "a/debug:2"}]
      volumes: [{name: d, image: {reference: "a/model:3"}}, {name: e, emptyDir: {}}]
--- # a second document
kind: List
items: [{spec: {containers: [{image: "localhost:5000/x"}]}}]`)
	expect(t, s, Pod, "library/busybox:latest quay.io/a/b:1@"+sum+" a/debug:2 a/model:3 localhost:5000/x:latest")
	expect(t, s, Referenced, "")
	if got := s.Warnings(); len(got) > 0 {
		t.Errorf("warnings: %q", got)
	}
}

func TestDocumentsAreSplitAsLenientlyAsByHelm(t *testing.T) {
	s := scanned(t, " ---kind: Pod\ncontainers: [{image: a/b}]\n---\n  kind: Pod\ncontainers: [{image: a/c}]\n---\n  kind: Pod\n  containers: [{image: a/d}]\n---\n# nothing")
	expect(t, s, Pod, "a/b:latest a/c:latest a/d:latest")
}

func TestPodImageThatIsNoReferenceIsAWarning(t *testing.T) {
	for _, ref := range []string{"", "auto", "$(IMAGE)", "{{ .Image }}", "a/b:", "/b:1", "REGISTRY/b:1"} {
		s := scanned(t, "{kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: "+strconv.Quote(ref)+"}]}}")
		want := []string{strconv.Quote(ref) + " is not an image reference, so it is not mirrored: Pod p spec.containers[c].image in t.yaml"}
		if !slices.Equal(s.Warnings(), want) || len(s.Images()) > 0 {
			t.Errorf("%q: got %q and %v", ref, s.Warnings(), s.Images())
		}
	}
}

var referencedTests = []struct{ name, manifest, want string }{
	{"flag with equals", `args: [--solver-image=a/b:1, "--docker-image=docker:dind"]`, "a/b:1 library/docker:dind"},
	{"flag then value", `args: [-v, --helper-image, busybox, -nop-image, a/b, other]`, "library/busybox:latest a/b:latest"},
	{"flag that does not say image", `args: [--reloader=quay.io/a/b:main, --proxy=a/c:v2, "--sidecar=envoy:1.30"]`, "quay.io/a/b:main a/c:v2 library/envoy:1.30"},
	{"flags in parts", `args: [--proxy-image=a/b, --proxy-image-tag=7]`, "a/b:7"},
	{"flag with a list", `args: ["--images=a/b:x,a/c"]`, "a/b:x a/c:latest"},
	{"shell command", `command: [sh, -c, "exec run \\\n  -agent-image=\"a/b:x\" \\\n  --init-image busybox"]`, "a/b:x library/busybox:latest"},
	{"variables", `env: [{name: DB_IMAGE, value: "postgres:16"}, {name: RELATED_IMAGE_web, value: "nginx:alpine"}]`, "library/postgres:16 library/nginx:alpine"},
	{"variables in parts", `env: [{name: A_IMAGE_REPOSITORY, value: a/b}, {name: A_IMAGE_TAG, value: x}, {name: IMAGE_REGISTRY, value: quay.io}]`, "quay.io/a/b:x"},
	{"variable with a table", `env: [{name: IMAGES, value: "1.0=a/b:one\n2.0=a/b:two\n"}]`, "a/b:one a/b:two"},
	{"variable used in an argument", `containers: [{env: [{name: R, value: quay.io/a}], args: ["--x-image=$(R)/b:1"]}]`, "quay.io/a/b:1"},
	{"pipeline parameter", `params: [{name: builderImage, default: a/b}]`, "a/b:latest"},
	{"field", `spec: {docker_image: a/b, imageName: "a/c:1", version: "9"}`, "a/b:latest a/c:1"},
	{"annotation", `metadata: {annotations: {mesh.example/proxyImage: "a/b:x"}}`, "a/b:x"},
	{"digest alone", `x: a/b@` + sum, "a/b@" + sum},
	{"registry with a port", `x: "127.0.0.1:5000/b:dev"`, "127.0.0.1:5000/b:dev"},
	{"transport prefix", `{x: "docker://a/b:1.0", image: "oci://a.example/c:1"}`, "a/b:1.0 a.example/c:1"},
	{"table of images", `images: {one: "a/b:x", two: "redis:7"}`, "a/b:x library/redis:7"},
	{"four parts", `image: {registry: quay.io, repository: a/b, tag: 1, digest: "` + sum + `"}`, "quay.io/a/b:1@" + sum},
	{"bare digest", `spec: {image: "a/b:1", sha: "` + hex + `"}`, "a/b:1@" + sum},
	{"repository and tag with no image in sight", `db: {repository: a/b, tag: x}`, "a/b:x"},
	{"repository, image and version", `driver: {repository: nvcr.io/a, image: b, version: "5.1"}`, "nvcr.io/a/b:5.1"},
	{"version that is a digest", `driver: {image: a/b, version: "` + sum + `"}`, "a/b@" + sum},
	{"base image", `spec: {baseImage: a/b, version: v2}`, "a/b:v2"},
	{"name and tag", `image: {name: a/b, tag: x}`, "a/b:x"},
	{"repository and name", `image: {registry: quay.io, repository: a, name: b, tag: x}`, "quay.io/a/b:x"},
	{"name that is only a title", `image: {repository: a/b, name: main, tag: x}`, "a/b:x"},
	{"container in parts", `containers: [{image: a/b, tag: x}, {image: {repository: a/c, tag: z}}]`, "a/b:x a/c:z"},
	{"shared hub and tag", `{global: {hub: quay.io/a, tag: x}, proxy: {image: b}}`, "quay.io/a/b:x"},
	{"dotted keys", `data: {scan.repository: a/b, scan.tag: x}`, "a/b:x"},
	{"embedded pod", configMap("spec:\n  containers:\n  - image: busybox\n"), "library/busybox:latest"},
	{"embedded documents", configMap("image: a/b\n---\nimage: a/c\n"), "a/b:latest a/c:latest"},
	{"embedded JSON", configMap(`{"my agent":{"image":"a/b","tag":"x"}}`), "a/b:x"},
	{"embedded twice", configMap("inner: |\n  image: a/b\n"), "a/b:latest"},
	{"embedded template", configMap("{{ if .X }}\n- image: a/b:x\n- image: {{ .Y }}\n{{ end }}"), "a/b:x"},
	{"embedded TOML", configMap("[runner]\n  helper_image = \"alpine:3\"\n  repository = \"a/b\"\n  tag = \"x\"\n"), "library/alpine:3 a/b:x"},
	{"embedded script", configMap("set -e\nrun quay.io/a/b:1 && echo done: yes\n"), "quay.io/a/b:1"},
	{"secret", `{apiVersion: v1, kind: Secret, stringData: {image: quay.io/a/b}, data: {c: ` + base64.StdEncoding.EncodeToString([]byte("image: ghcr.io/a/c\n")) + `}}`, "quay.io/a/b:latest ghcr.io/a/c:latest"},
	{"schema default", crd(`{image: {default: a/b}, tag: {default: x}, pod: {default: {containers: [{image: a/c}]}}}`), "a/b:x a/c:latest"},
}

func TestReferencedImagesAreFound(t *testing.T) {
	for _, tt := range referencedTests {
		t.Run(tt.name, func(t *testing.T) {
			s := scanned(t, tt.manifest)
			expect(t, s, Referenced, tt.want)
			expect(t, s, Pod, "")
		})
	}
}

func TestLookAlikesAreNotImages(t *testing.T) {
	tests := map[string]string{
		"host and port":      `{args: ["--redis=redis:6379", "--listen=0.0.0.0:8443"], imageService: "render:8081", image: "db.example:5432"}`,
		"network and URL":    `x: ["10.0.0.0/8:80", "https://quay.io/a/b:1", "oci://ghcr.io/a/chart:1.0"]`,
		"API group":          `{apiVersion: monitoring.example/v1, image: images.example/v1beta1, class: k8s.io/ingress}`,
		"RBAC name":          `{apiVersion: v1, kind: ClusterRole, metadata: {name: "a/b:v1"}}`,
		"account and action": `x: ["system:auth-delegator", "ec2:DescribeInstances"]`,
		"metric name":        `rules: [{record: "code:requests:rate5m"}, {record: "image:pulls", expr: 'sum(up{image!=""}) by (image)'}]`,
		"label and taint":    `x: ["app.kubernetes.io/version:1.0", "team.example/gpu:NoSchedule"]`,
		"plugin and package": configMap("git:5.10.1\ngithub.com/a/b:v1.0.0\n"),
		"picture":            `{image: img/logo.png, backgroundImage: logo.svg}`,
		"switch":             `args: [--pull-image=true, --image=none, --image-pull-policy=always, --image-pull-secret=login]`,
		"part alone":         `{image: {repository: a/b}, x: {imageTag: v1, imageRegistry: quay.io}, z: {image: a/c, version: ""}}`,
		"git and charts":     `[{repository: "https://a.example/b", tag: v1}, {repository: a/b, version: "1.0"}]`,
		"map's sprites":      `{"icon-image": [get, "basics:icon-cafe"], backgroundImage: clouds}`,
		"exclusion":          `excludeImages: ["quay.io/a/b:1"]`,
		"pattern":            `image: "quay.io/a/*"`,
		"unfilled variable":  `args: ["--a-image=a/b:$(TAG)", "--b-image=${REPO}/b:1"]`,
		"comment":            configMap("# image: quay.io/a/b:1\nrun # quay.io/a/c:1\n"),
		"code":               configMap("if x:\n  image = fetch\nprint the image: here\n"),
		"description":        `{description: "quay.io/a/b:1", data: {_example: "image: a/b:1"}}`,
		"schema prose":       crd(`{image: {description: "like quay.io/a/b:1", enum: ["a/b:1.0"]}}`),
		"schema part":        crd(`{image: {default: a/b}, version: {type: string}}`),
		"switched off":       `driver: {enabled: false, image: manager}`,
	}
	for name, manifest := range tests {
		t.Run(name, func(t *testing.T) {
			if got := scanned(t, "spec:\n  "+strings.ReplaceAll(manifest, "\n", "\n  ")).Images(); len(got) > 0 {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestValuesGiveOptionalImages(t *testing.T) {
	tests := []struct{ name, values, want string }{
		{"whole", `debug: {image: "busybox:1"}`, "library/busybox:1"},
		{"containers", `containers: [{image: a/b}]`, "a/b:latest"},
		{"blank tag, spelled as the templates do", `hook: {image: {repository: a/b, tag: ""}}`, "a/b:v2.0"},
		{"blank tag of another chart", `other: {image: {repository: a/b, tag: ""}}`, ""},
		{"global registry", `{global: {imageRegistry: r.example}, image: {registry: quay.io, repository: a/b, tag: x}}`, "r.example/a/b:x"},
		{"shared section", `{images: {registry: ghcr.io, tag: x}, hook: {image: {repository: a/b}}}`, "ghcr.io/a/b:x"},
		{"shared namespace", `{defaultImageRegistry: quay.io, defaultImageRepository: a, defaultImageTag: x, hook: {image: {name: b}}}`, "quay.io/a/b:x"},
		{"draft of a rendered image", `image: {repository: app, tag: "2.0"}`, ""},
		{"another tag of a rendered image", `old: {image: "quay.io/a/app:v1.0"}`, "quay.io/a/app:v1.0"},
		{"fragment", `proxy: {image: proxy}`, ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var values map[string]any
			if err := yaml.Unmarshal([]byte(tt.values), &values); err != nil {
				t.Fatal(err)
			}
			s := scanned(t, `containers: [{image: "quay.io/a/app:v2.0"}]`)
			s.Values("values.yaml", values, "2.0", []string{"other"})
			expect(t, s, Optional, tt.want)
			expect(t, s, Pod, "quay.io/a/app:v2.0")
		})
	}
}

func TestAnnotationsGiveOptionalImages(t *testing.T) {
	s := New()
	s.Annotations("Chart.yaml", map[string]string{
		"artifacthub.io/images": "- {name: b, image: 'a/b:1'}\n- {name: broken}",
		"helm.sh/images":        "- image: a/c:1",
		"images":                "{",
		"other":                 "- image: a/d:1",
	})
	expect(t, s, Optional, "a/b:1 a/c:1")
}

func TestCRDsGiveAPIs(t *testing.T) {
	if got, want := scanned(t, crd("{}")).APIs(), []string{"a.example/v1", "a.example/v1/Db"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzScannerGivesCanonicalImagesInOneOrder(f *testing.F) {
	for _, tt := range slices.Concat(referencedTests, guessTests) {
		f.Add(tt.manifest)
	}
	f.Fuzz(func(t *testing.T, text string) {
		scan := func() []Image {
			s := New()
			_ = s.Manifest("t.yaml", text, Pod) // most inputs are not YAML
			s.Values("values.yaml", map[string]any{"file": text, "image": text}, "1.0", nil)
			return s.Images()
		}
		images := scan()
		for i, image := range images {
			if parsed, err := naming.ParseImage(image.Image); err != nil || parsed.String() != image.Image {
				t.Errorf("%q is not canonical: %v, %v", image.Image, parsed, err)
			}
			if image.From == "" || i > 0 && images[i-1].Image >= image.Image {
				t.Errorf("%v is out of order, or from nowhere", image)
			}
		}
		if again := scan(); !reflect.DeepEqual(images, again) {
			t.Errorf("got %v, then %v", images, again)
		}
	})
}
