package discover

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func decode(t testing.TB, text string) (object map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

const liveDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"containers":[{"image":"quay.io/a/applied:1.0"}]}}'
  managedFields: [{fieldsV1: {image: "quay.io/a/managed:1.0"}}]
spec:
  template:
    spec:
      containers:
      - name: web
        image: quay.io/a/web:1.0
        env: [{name: V, value: "2.0"}, {name: HELPER_IMAGE, value: "quay.io/a/helper:$(V)"}]
        args: [--version=$(V)]
      - {name: unset, image: "${IMAGE}"}
status:
  containerStatuses: [{image: "quay.io/a/running:1.0"}]
`

func TestAnObjectFromAClusterNamesOnlyTheImagesOfItsSpec(t *testing.T) {
	object := decode(t, liveDeployment)
	result := InObject(object, nil)
	images, invalid := result.Images, result.Invalid
	want := []Image{
		{Image: "quay.io/a/helper:2.0", Kind: Referenced, From: "Deployment web spec.template.spec.containers[web].env[HELPER_IMAGE]"},
		{Image: "quay.io/a/web:1.0", Kind: Pod, From: "Deployment web spec.template.spec.containers[web].image"},
	}
	if diff := cmp.Diff(want, images); diff != "" {
		t.Errorf("images (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]string{`"${IMAGE}" is not an image reference`}, invalid); diff != "" {
		t.Errorf("invalid (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(decode(t, liveDeployment), object); diff != "" {
		t.Errorf("the object was altered:\n%s", diff)
	}
}

func BenchmarkInObject(b *testing.B) {
	object := decode(b, liveDeployment)
	for b.Loop() {
		InObject(object, nil)
	}
}

func TestValuesAloneGiveOnlyCompleteReferences(t *testing.T) {
	sum := "sha256:" + strings.Repeat("0a", 32)
	first := `
global: {imageTag: "9.9"}
app: {image: {repository: ghcr.io/a/app, tag: "0.1"}}
untagged: {image: {repository: ghcr.io/a/untagged}}
bare: {image: ghcr.io/a/bare}
containers: [{image: ghcr.io/a/side}, {image: "ghcr.io/a/side:2"}]
login: "admin:hunter2"
auth: {password: "team/db:1.2"}`
	second := "app: {image: {tag: 1.2@" + sum + "}}"
	var got []string
	for _, image := range InValues([][]byte{[]byte(first), []byte(second)}, nil) {
		got = append(got, string(image.Kind)+" "+image.Image)
	}
	if diff := cmp.Diff([]string{"optional ghcr.io/a/app:1.2@" + sum, "optional ghcr.io/a/side:2"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNumbersUnderTheNamesOfAnImagesPartsAreNoImage(t *testing.T) {
	images := InObject(decode(t, "{kind: Dashboard, columns: {container.image.name: 6, container.image.tag: 7}}"), nil).Images
	if len(images) > 0 {
		t.Errorf("got %q", listing(images))
	}
}
