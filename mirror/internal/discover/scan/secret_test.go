package scan

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/mirror/internal/discover/given"
)

func secret(data string) string { return "{apiVersion: v1, kind: Secret, stringData: " + data + "}" }

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestASecretGivesOnlyAKnownRegistryWithAPath(t *testing.T) {
	const pod = "\n---\ncontainers: [{image: pods.example/app:1}]"
	const embedded = "apiVersion: v1\nkind: Secret\nstringData:\n  image: bob:hunter2\n"
	for name, tt := range map[string]struct{ manifest, want string }{
		"well-known host":           {secret(`{a: "quay.io/a/b:1", b: "eu.gcr.io/a/b:1"}`), "quay.io/a/b:1 eu.gcr.io/a/b:1"},
		"Docker Hub, spelled out":   {secret(`{image: "index.docker.io/a/b:x"}`), "a/b:x"},
		"configured host":           {secret(`{image: "named.example/a:x"}`), "named.example/a:x"},
		"host of a later pod":       {secret(`{image: "pods.example/a:x"}`) + pod, "pods.example/a:x"},
		"parts":                     {secret(`{c: "{image: {registry: quay.io, repository: a/b, tag: x}}"}`), "quay.io/a/b:x"},
		"unknown host":              {secret(`{image: "registry.example/a/b:1.0", b: "db.example:5432/a:1"}`), ""},
		"short names":               {secret(`{image: "bob:hunter2", aImage: hunter2, bImage: "a/b:1.0", c: "a@` + sum + `"}`), ""},
		"data":                      {`{apiVersion: v1, kind: Secret, data: {image: ` + encoded("bob:hunter2") + `}}`, ""},
		"nested":                    {secret(`{c: "{agent: {image: 'bob:hunter2'}}"}`), ""},
		"a pod in it":               {secret(`{c: {containers: [{image: hunter2}, {image: "NO:REF:"}]}}`), ""},
		"a registry beside a login": {secret(`{registry: docker.io, image: "bob:hunter2"}`), ""},
		"a registry around it":      {`{global: {imageRegistry: quay.io}, x: ` + secret(`{image: a/b, tag: x}`) + `}`, ""},
		"a login at a known host":   {secret(`{login: "ghcr.io/bob:hunter2", image: "bob:hunter2@ghcr.io/a/b"}`), ""},
		"a token for a tag":         {secret(`{image: "ghcr.io/a/b:ghp_abc", b: "ghcr.io/a/b:Zx81kQm04LpWv7TnB2cY"}`), ""},
		"in a List":                 {`{kind: List, items: [` + secret(`{image: "bob:hunter2"}`) + `]}`, ""},
		"in a SecretList":           {`{apiVersion: v1, kind: SecretList, items: [{data: {image: hunter2}}]}`, ""},
		"with no apiVersion":        {`{kind: Secret, data: {image: hunter2}}`, ""},
		"with no kind":              {`spec: {templates: [{stringData: {image: hunter2}}], image: a/b}`, "a/b:latest"},
		"an operator's":             {`{apiVersion: a/v1, kind: ExternalSecret, spec: {template: {data: {image: hunter2}}}}`, ""},
		"in a ConfigMap":            {configMap(embedded), ""},
		"in a script":               {configMap("kubectl apply -f - <<EOF\n" + embedded + "EOF\n"), ""},
		"a reference to one":        {`spec: {kind: Secret, name: s, image: a/b}`, "a/b:latest"},
	} {
		t.Run(name, func(t *testing.T) {
			s := scanned(t, tt.manifest)
			s.Hosts = []string{"named.example"}
			expect(t, s, Referenced, tt.want)
			if got := s.Warnings(); len(got) > 0 {
				t.Errorf("warnings: %q", got)
			}
		})
	}
}

func TestTheKeysOfASecretAreNotTold(t *testing.T) {
	got := scanned(t, secret(`{hunter2: "{users: [{name: hunter3, image: 'quay.io/a/b:1'}]}"}`)).Images()
	if want := "Secret stringData in t.yaml"; len(got) != 1 || got[0].From != want {
		t.Errorf("got %v, want one image from %s", got, want)
	}
}

func TestALoginUnderItsNameIsNoImage(t *testing.T) {
	for _, name := range strings.Fields(`IMAGE_PULL_PASSWORD IMAGE_REGISTRY_CREDENTIALS IMAGE_CREDENTIALS_PROD image-registry-auth
		imagePullToken IMAGE_APIKEY IMAGE_LOGIN_B64 imageUser RELATED_IMAGE_PULL_CREDS`) {
		for _, login := range []string{"bob:hunter2", "bob:1.2", "team/bob:hunter2", "quay.io/a/b:hunter2"} {
			manifest := fmt.Sprintf("{env: [{name: %s, value: %q}], args: [--%[1]s, %[2]q], %[1]s: %[2]q, file: %q}", name, login, name+" = "+login)
			if got := scanned(t, manifest).Images(); len(got) > 0 {
				t.Errorf("%s=%s gave %v", name, login, got)
			}
		}
	}
}

func TestProgramsThatDealWithLoginsAreImages(t *testing.T) {
	s := scanned(t, `
auth: {image: "nginx:custom"}
resetPassword: {image: {repository: a/reset, tag: x}}
images: {auth: "a/auth:x", token: "redis:7", onepassword: "a/connect:1.7"}
args: [--token-refresher-image=busybox, --credential-helper=a/helper:1.0, --auth-proxy=quay.io/a/proxy:x]
env: [{name: RELATED_IMAGE_login, value: "a/login:x"}]`)
	expect(t, s, Referenced, "library/nginx:custom a/reset:x a/auth:x library/redis:7 a/connect:1.7 library/busybox:latest a/helper:1.0 quay.io/a/proxy:x a/login:x")
}

// scannedWith scans a manifest and the values that it has its $V from.
func scannedWith(t *testing.T, values, manifest, value string) *Scanner {
	t.Helper()
	var tree map[string]any
	if err := yaml.Unmarshal([]byte(values), &tree); err != nil {
		t.Fatal(err)
	}
	s := New()
	s.NoteLogins(tree)
	s.UseValues(given.New(tree, [][]byte{[]byte(manifest)}))
	if err := s.Manifest("t.yaml", strings.ReplaceAll(manifest, "$V", value), Pod); err != nil {
		t.Fatal(err)
	}
	s.Values("values.yaml", tree, "", nil)
	return s
}

func TestAValueIsAnImageOnlyIfSomethingSaysSo(t *testing.T) {
	for name, tt := range map[string]struct{ values, manifest, value, want string }{
		"a vague name":                  {`x: "bob:hunter2"`, `IMAGE_SOURCE: "$V"`, "bob:hunter2", ""},
		"a vague key":                   {`image: {x: "bob:hunter2"}`, `{}`, "", ""},
		"a command":                     {`x: "bob:hunter2"`, `pullImages: "crane pull -p $V"`, "bob:hunter2", ""},
		"a login of the chart's words":  {`x: "admin:admin"`, `{admin: 1, IMAGE_SOURCE: "$V"}`, "admin:admin", ""},
		"a database":                    {`x: "db.example/bob:hunter2"`, `dsn: "$V"`, "db.example/bob:hunter2", ""},
		"a login under an image's name": {`login: "bob:hunter2"`, `image: "$V"`, "bob:hunter2", ""},
		"a decoded login":               {`auth: ` + encoded("bob:hunter2"), `image: "$V"`, "bob:hunter2", ""},
		"a token for a tag":             {`token: hunter2`, `image: "quay.io/a/b:$V"`, "hunter2", ""},
		"an encoded password":           {`password: hunter`, `image: "quay.io/a/b:$V"`, encoded("hunter"), ""},
		"a number":                      {`password: 246810`, `image: "quay.io/a/b:$V"`, "246810", ""},
		"a variable of the values":      {`env: [{name: TOKEN, value: hunter2}]`, `image: "quay.io/a/b:$V"`, "hunter2", ""},
		"a variable of the pod":         {`x: hunter2`, `containers: [{env: [{name: PASS, value: $V}], args: ["--image=a/b:$(PASS)"]}]`, "hunter2", ""},
		"the source of a Secret":        {`x: {image: "bob:hunter2"}`, secret(`{image: "$V"}`), "bob:hunter2", ""},

		"its name":             {`x: "mine:custom"`, `workerImage: "$V"`, "mine:custom", "library/mine:custom"},
		"its table":            {`x: "mine:custom"`, `RELATED_IMAGE_x: "$V"`, "mine:custom", "library/mine:custom"},
		"its key":              {`x: {image: "mine:custom"}`, `sidecar: "$V"`, "mine:custom", "library/mine:custom"},
		"its tag's key":        {`tag: custom`, `sidecar: "envoy:$V"`, "custom", "library/envoy:custom"},
		"its version":          {`x: "mine:1.2"`, `sidecar: "$V"`, "mine:1.2", "library/mine:1.2"},
		"its path":             {`x: "git.example/a/b:c0ffee"`, `x: "$V"`, "git.example/a/b:c0ffee", "git.example/a/b:c0ffee"},
		"its host":             {`x: "harbor.example/b:custom"`, `x: "$V"`, "harbor.example/b:custom", "harbor.example/b:custom"},
		"a program named auth": {`auth: "mine/auth:custom"`, `image: "$V"`, "mine/auth:custom", "mine/auth:custom"},
		"the chart":            {`password: postgres`, `sidecar: "postgres:custom"`, "", "library/postgres:custom"},
		"a user's name":        {`username: mine`, `image: "$V/b:x"`, "mine", "mine/b:x"},
		"a password like it":   {`{password: mine, repository: mine}`, `image: "$V:x"`, "mine", "library/mine:x"},
		"a Secret named as it": {`{secret: mine, extra: "image: mine"}`, `image: $V`, "mine", "library/mine:latest"},
	} {
		t.Run(name, func(t *testing.T) {
			s := scannedWith(t, tt.values, tt.manifest, tt.value)
			expect(t, s, Referenced, tt.want)
			expect(t, s, Optional, "")
		})
	}
}

func TestAPodsImageWithASecretInItIsAWarningThatHidesIt(t *testing.T) {
	for ref, want := range map[string]string{
		"bob:$V@quay.io/a/b": `"bob:***@quay.io/a/b" is not an image reference`,
		"quay.io/a/b:$V":     "an image's name holds a password or a token from the values",
	} {
		s := scannedWith(t, "token: hunter2", "containers: [{name: $V, image: "+strconv.Quote(ref)+"}]", "hunter2")
		want += ", so it is not mirrored: containers[***].image in t.yaml"
		if got := strings.Join(s.Warnings(), "\n"); got != want || len(s.Images()) > 0 {
			t.Errorf("got %q and %v, want only %q", got, s.Images(), want)
		}
	}
}
