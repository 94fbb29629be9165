package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// canary matches each secret that is planted below, and the start of its base64.
var canary = regexp.MustCompile(`(?i)canary\w*|Y2FuYXJ5`)

const canaryValues = `
data: "bob:canary1"
nested: "bob:canary2"
key: canary3
listed: "registry.unknown.example/bob:canary4"
env: "bob:canary5"
flag: "bob:canary6"
vague: "bob:canary7"
url: "bob:canary8@registry.example/app/main:1"
token: canary9
name: canary10
table: canary11
imageCredentials: {registry: registry.example, username: canary12, password: "bob:canary13"}
image: {source: "bob:canary14"}
helper: {image: "helper:custom"}
`

const canaryManifests = `
apiVersion: v1
kind: Secret
metadata: {name: s}
data:
  IMAGE_REGISTRY_CREDENTIALS: {{ b64enc .Values.data }}
  .dockerconfigjson: {{ dict "auths" (dict "registry.example" .Values.imageCredentials) | toJson | b64enc }}
stringData:
  config.yaml: |
    image: {{ .Values.nested }}
    {{ .Values.key }}: {image: "charts.example/app/agent:1"}
---
kind: List
items: [{apiVersion: v1, kind: Secret, stringData: {image: "{{ .Values.listed }}"}}]
---
kind: Pod
metadata: {name: {{ .Values.name }}}
spec:
  containers:
    - name: main
      image: registry.example/app/main:1
      env: [{name: IMAGE_PULL_PASSWORD, value: "{{ .Values.env }}"}]
      args: ["--image-registry-auth={{ .Values.flag }}", "--sidecar={{ .Values.helper.image }}"]
    - {name: login, image: "{{ .Values.url }}"}
---
kind: Database
spec: {imageSource: "{{ .Values.vague }}", image: "registry.example/app/db:{{ .Values.token }}"}
{{ if .Capabilities.APIVersions.Has "mesh.example/v1" }}{{ fail (toYaml .Values) }}{{ end }}
`

func expectNoCanary(t *testing.T, where, text string) {
	t.Helper()
	if found := canary.FindAllString(text, 5); found != nil {
		t.Errorf("%s has %v", where, found)
	}
}

// expectNoCanaryUnder searches the names and the content of files, unzipped where they are zipped.
func expectNoCanaryUnder(t *testing.T, root string) {
	t.Helper()
	for _, file := range unpackedFiles(t, root) {
		name, _, _ := strings.Cut(file, "\n")
		expectNoCanary(t, name, file)
	}
}

func TestNothingOfASecretOrOfValuesLeaves(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushSeeded(up, "app/main:1", "app/agent:1", "library/helper:custom")
	for name, template := range map[string]string{
		"app":   canaryManifests,
		"fails": `{{ fail (printf "%s is weak" (b64enc .Values.token)) }}`,
		"tpl":   `{{ tpl (print .Values.token "{{") . }}`,
		"yaml":  `a: *{{ .Values.token }}`,
	} {
		// Helm warns, with the value, of one that meets a table.
		files := map[string]string{"templates/main.yaml": template, "values.yaml": "table: {a: 1}"}
		up.AddChart("stable", upstream.Chart{Name: name, Version: "1.0.0", Files: files}.Archive())
	}
	const app = "app, images: all, values: secrets.yaml"
	a := New(t, standIns(up), stableCharts(app))
	a.Write("secrets.yaml", []byte(canaryValues))
	run := func(code int, command string, want ...string) {
		t.Helper()
		expectNoCanary(t, "atoll "+command, a.Exit(code, Args(command), want...).Output())
	}
	get := func(paths string) {
		t.Helper()
		for _, path := range Args(paths) {
			expectNoCanary(t, path, a.Expect(http.StatusOK, path).Body)
		}
	}

	report := a.Start("--log-level", "debug").AwaitSync()
	expectReported(t, *report, "app:1.0.0", "charts.example/app/agent:1 docker.io/library/helper:custom app/main:1")
	run(0, "images app -f secrets.yaml", "Secret s stringData in app/templates/main.yaml", "is not an image reference")
	run(0, "verify --json", "charts.example/app/agent:1")
	run(0, "lock -o atoll.lock")
	run(0, "export site.tar")
	run(0, "inventory")
	Eventually(t, "the page's render", func() bool {
		return strings.Contains(a.Get("/api/v1/charts/charts.example/stable/app"), "app/agent:1")
	})
	for _, root := range []string{"/api/v1/", "/ui/"} {
		get(root + "charts " + root + "charts/charts.example/stable/app " + root + "images " + root + "images/charts.example/app/agent")
	}

	a.Reload(standIns(up), stableCharts(app, "fails, values: secrets.yaml", "tpl, values: secrets.yaml", "yaml, values: secrets.yaml"))
	run(1, "sync", "fails/templates/main.yaml:1: ***", "is weak", "unclosed action", "unknown anchor")
	run(1, "verify")
	a.Configure(standIns(up), stableCharts("app, values: {pin: !!int canary15}"))
	Eventually(t, "the config's problem", func() bool { return a.Status().ConfigProblem != "" })
	run(2, "sync", "atoll.yaml:")
	get("/api/v1/status /api/v1/overview /api/v1/setup /api/v1/setup/helm /ui/ /ui/connect /ui/search?q=bob /metrics /index.yaml /v2/_catalog")
	a.Stop()

	expectNoCanary(t, "the log", a.Daemon.Log())
	for _, request := range up.Requests() {
		expectNoCanary(t, "a request", fmt.Sprint(request, request.Query, request.Header))
	}
	for _, name := range []string{"atoll-data", "atoll.lock", "site.tar"} {
		expectNoCanaryUnder(t, filepath.Join(a.Dir, name))
	}
}

func TestASyncDropsALoginThatAnEarlierBuildTookForAnImage(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", bareChart("app", "1.0.0"))
	a := New(t, standIns(up), stableCharts("app"))
	a.Run("sync")

	const login = `"images":[{"image":"docker.io/library/bob:canary1","kind":"referenced","gap":{"kind":"absent","text":"not found"}}],`
	const rendered = `"rendered"`
	planted := 0
	err := filepath.WalkDir(filepath.Join(a.Data(), "atoll", "records"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		record, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(record, []byte(rendered)) {
			return err
		}
		planted++
		return os.WriteFile(path, bytes.Replace(record, []byte(rendered), []byte(login+rendered), 1), 0o600)
	})
	if err != nil || planted == 0 {
		t.Fatalf("%d records were changed: %v", planted, err)
	}
	if err := os.RemoveAll(filepath.Join(a.Data(), "atoll", "cache")); err != nil {
		t.Fatal(err)
	}
	a.Write("atoll-data/atoll/cache/images/earlier.gz", []byte(login))

	a.Run("sync")
	expectNoCanaryUnder(t, a.Data())
}
