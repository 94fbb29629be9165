package scan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// expectGuesses compares the images that are no pod's with a list in which "?" marks the guessed ones.
func expectGuesses(t *testing.T, s *Scanner, want string) {
	t.Helper()
	var got []string
	for _, image := range s.Images() {
		name := strings.TrimPrefix(image.Image, "docker.io/")
		if image.Guessed {
			name += "?"
		}
		if image.Kind != Pod {
			got = append(got, name)
		}
	}
	if diff := cmp.Diff(strings.Fields(want), got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("images (-want +got):\n%s", diff)
	}
}

// env returns a list of variables, from words such as A=b.
func env(assignments string) string {
	var variables []string
	for assignment := range strings.FieldsSeq(assignments) {
		name, value, _ := strings.Cut(assignment, "=")
		variables = append(variables, fmt.Sprintf("{name: %s, value: %q}", name, value))
	}
	return "env: [" + strings.Join(variables, ", ") + "]"
}

// operator returns a CRD and a container with some variables.
func operator(assignments string) string {
	return "containers: [{image: 'quay.io/a/db-operator:1.4', " + env(assignments) + "}]\n---\n" + crd("{}")
}

var guessTests = []struct{ name, manifest, want string }{
	{"prefix in a parent", `{base: quay.io/a, parts: {x: {image: b, tag: "1"}}}`, "quay.io/a/b:1?"},
	{"prefix and tag in parents, in text", configMap("registry: ghcr.io/a\nx:\n  image: b\n  tag: v1.2\n  for:\n  - image: c\n"), "ghcr.io/a/b:v1.2? ghcr.io/a/c:v1.2?"},
	{"prefix beside the text", `data: {image_prefix: quay.io/a/, file: "x:\n  image: b:1\n"}`, "quay.io/a/b:1?"},
	{"the nearest prefix", `{registry: quay.io/a, x: {repo: ghcr.io/b, y1: {image: "c:1"}}}`, "ghcr.io/b/c:1?"},
	{"prefix that ends in a dash", `{imagePrefix: quay.io/a/db-, x: {image: "agent:1"}}`, "quay.io/a/db-agent:1?"},
	{"prefix that is no registry", `{base: files.example/a, x: {image: b, tag: "1"}}`, ""},
	{"a parent that is an image", `{repository: quay.io/a/b, tag: "1.0", x: {image: c}, z: {image: d/e}}`, "quay.io/a/b:1.0 d/e:latest"},
	{"an official image below them", `{registry: quay.io/a, tag: "1.0", x: {image: busybox}}`, "library/busybox:latest"},
	{"official images, new and retired", `{x: {image: espocrm, tag: "9"}, z: {image: owncloud, tag: "10"}}`, "library/espocrm:9 library/owncloud:10"},
	{"a name that may exist without it", `{registry: quay.io, x: {image: "a/b:1"}}`, "a/b:1 quay.io/a/b:1?"},
	{"a prefix that a pod bears out", `{registry: quay.io, x: {image: "a/b:1"}, containers: [{image: "quay.io/a/c:1"}]}`, "quay.io/a/b:1?"},
	{"pods with it and without", `{registry: quay.io, x: {image: "a/b:1"}, containers: [{image: "quay.io/a/c:1"}, {image: "a/d:1"}]}`, "a/b:1 quay.io/a/b:1?"},
	{"tag in a parent", `{tag: v1.2, x: {image: quay.io/a/b}}`, "quay.io/a/b:v1.2?"},
	{"tag that is no release", `{tag: production, x: {image: quay.io/a/b}}`, "quay.io/a/b:latest"},
	{"version in a parent", `{version: "8.1", x: {image: {repository: a/b}}, z: {image: a/c}}`, "a/b:8.1? a/c:latest"},

	{"prefix with its stem", env("DB_IMAGE=b DB_REPO_URL=quay.io/a DB_VERSION=1.2 WEB_IMAGE=c WEB_VERSION=1.3"), "quay.io/a/b:1.2?"},
	{"prefix with a shorter stem", env("CSI_REGISTRY=quay.io/a CSI_RESIZER_IMAGE=b:1"), "quay.io/a/b:1?"},
	{"prefix for all, in a flag", `args: [--default-registry, quay.io/a, --x-image, "b:1"]`, "quay.io/a/b:1?"},
	{"prefix, name and version", env("X_REPO_URL=quay.io/a X_NAME=b X_VERSION=1.2 APP_NAME=c APP_VERSION=1.3"), "quay.io/a/b:1.2?"},
	{"prefix and name with no tag", env("DB_IMAGE=b DB_REPO_URL=quay.io/a"), ""},
	{"version with a shorter stem", env("BIG_DB_IMAGE=quay.io/a/b DB_VERSION=1.2"), "quay.io/a/b:1.2?"},
	{"version named after the image", env("STORE_IMAGE=quay.io/a/my-db DEFAULT_MY_DB_VERSION=1.2"), "quay.io/a/my-db:1.2?"},
	{"version of another image", env("INIT_DB_IMAGE_REPO=a/b DB_IMAGE=a/c DB_VERSION=1.2"), "a/c:1.2"},
	{"version with a longer stem", env("DB_IMAGE_REPO=a/b INIT_DB_VERSION=1.2"), ""},
	{"tag for all", env("X_IMAGE=quay.io/a/b IMAGE_TAG=v1.2"), "quay.io/a/b:v1.2?"},
	{"owner and name in a table", `images: {x: {repository: team, name: b, tag: "1"}, z: {name: a/c, tag: "2"}}`, "team/b:1 a/c:2"},

	{"an owner", env("X_IMAGE=quay.io/a Y_IMAGE=team"), ""},
	{"the directory of another image", env("X_IMAGE=r.example/a/b Y_IMAGE=r.example/a/b/c:1"), "r.example/a/b/c:1"},
	{"a part of the operator", operator("X_IMAGE=quay.io/a/db-agent Y_IMAGE=quay.io/a/db-operator-x"), "quay.io/a/db-agent:1.4? quay.io/a/db-operator-x:1.4?"},
	{"the operator's product", operator("X_IMAGE=quay.io/a/db Y_IMAGE=quay.io/b/tool"), "quay.io/b/tool:latest"},
	{"no operator", "containers: [{image: 'a/web:1.4', " + env("X_IMAGE=a/web-agent") + "}]", "a/web-agent:latest"},
	{"switched off", `spec: {x: {enabled: false, repository: quay.io/a, image: b, version: "1"}, z: {enabled: false, image: "a/c:1"}}`, "a/c:1"},

	{"default in a description", crd(`{image: {description: "What to run. Defaults to 'quay.io/a/b:1.2'."}}`), "quay.io/a/b:1.2?"},
	{"default of something else", crd(`{chart: {description: "Defaults to quay.io/a/b:1.2"}, image: {description: "Defaults to a/b:v1.<minor>"}}`), ""},

	{"spelled out later", `{a: {tag: v1.2, x: {image: a/b}}, z: {image: "a/b:v1.2"}}`, "a/b:v1.2"},
	{"spelled out earlier", `{a: {image: "a/b:v1.2"}, z: {tag: v1.2, x: {image: a/b}}}`, "a/b:v1.2"},
	{"in a Secret", `{registry: quay.io/a, x: ` + secret(`{c: {base: quay.io/a, x: {image: "bob:hunter2"}}, image: "bob:hunter3"}`) + `}`, ""},
}

func TestPartsThatStandApartMakeAGuess(t *testing.T) {
	for _, tt := range guessTests {
		t.Run(tt.name, func(t *testing.T) { expectGuesses(t, scanned(t, tt.manifest), tt.want) })
	}
}

func TestAPrefixMakesNoImageOfALogin(t *testing.T) {
	s := scannedWith(t, `login: "bob:hunter2"`, `{base: quay.io/a, x: {image: "$V"}}`, "bob:hunter2")
	expectGuesses(t, s, "")
}

func TestAPasswordIsNoTagOfAGuess(t *testing.T) {
	s := scannedWith(t, `password: "hunter2.0"`, `{tag: "$V", x: {image: quay.io/a/b}}`, "hunter2.0")
	expectGuesses(t, s, "")
}
