package e2e

import (
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const unrecorded = "images that no render shows"

// controllerChart ships a CRD, and runs registry.example/manager:1 with the right to create pods.
func controllerChart(name, version string) upstream.Chart {
	return upstream.Chart{Name: name, Version: version, Files: map[string]string{
		"values.yaml":         "agent: agent",
		"crds/db.yaml":        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: dbs.db.example}, spec: {group: db.example}}",
		"templates/role.yaml": "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [''], resources: [pods], verbs: [create]}]}",
		"templates/main.yaml": podOf("registry.example/manager:1"),
	}}
}

func TestTheWarningOfAnOperatorCrossesTheGapAndEndsOnBothSides(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", controllerChart("db", "1.0.0").Archive())
	pushImages(up, "manager:1")
	const entry = "charts:\n  - repo: https://charts.example/stable\n    name: db\n"
	near := New(t, standIns(up), entry)
	far := New(t, "offline: true")
	near.Write("db.tgz", controllerChart("db", "1.0.0").Archive())
	for _, command := range []string{"images db.tgz --json", "images db", "sync", "verify --json"} {
		result := near.Exit(0, Args(command))
		if Contains(t, result.Stderr, "atoll record", "extraImages"); strings.Count(result.Stderr, unrecorded) != 1 {
			t.Errorf("%s does not warn once:\n%s", command, result.Stderr)
		}
	}
	cross(t, near, far)
	Contains(t, far.Exit(1, Args("verify --strict")).Stderr, "chart db 1.0.0: it may start "+unrecorded)

	near.Configure(standIns(up), entry+"    extraImages: []")
	Lacks(t, near.Exit(0, Args("sync")).Output(), unrecorded)
	far.Run("inventory", "-o", near.Write("far.txt", nil))
	cross(t, near, far, "--for", "far.txt")
	far.Run("verify", "--strict")
	Lacks(t, far.Exit(0, Args("images db")).Stderr, unrecorded)
}

func TestExtraImagesAndCustomResourcesOfASiteAreStored(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	for _, name := range []string{"db", "queue", "seen"} {
		up.AddChart("stable", controllerChart(name, "1.0.0").Archive())
	}
	pushImages(up, "manager:1", "agent:1.0.0", "mine:1.0.0", "worker:1.0.0", "helper:0.1.0", "local:0.2.0", "postgresql:17.2", "elasticsearch/elasticsearch:8.15.0")
	a := New(t, standIns(up)+"  docker.elastic.co: {url: "+up.URL()+"}", `
charts:
  - {repo: "https://charts.example/stable", name: "d*", extraImages: ["registry.example/{{ .Values.agent }}:{{ .Chart.Version }}"]}
  - {path: ./own, extraImages: ["registry.example/helper:{{ .Chart.Version }}"]}
sources:
  - seen.yaml
  - path: site
    extraImages:
      queue: ["registry.example/worker:{{ .Chart.Version }}"]
      local: ["registry.example/local:{{ .Chart.Version }}"]
      typo: []`)
	a.Write("seen.yaml", []byte("recording: 1\nrehearsed: [{repo: 'https://charts.example/stable', name: seen, versions: 1.0.0}]\n"))
	siteFiles(controllerChart("own", "0.1.0").Tree()).writeTo(a, "own")
	siteFiles(controllerChart("local", "0.2.0").Tree()).writeTo(a, "site/local")
	siteFiles{"site.yaml": documents(helmRepository,
		helmRelease("db", "db", "1.0.0", "values: {agent: mine}"), helmRelease("jobs", "queue", "1.0.0"), helmRelease("seen", "seen", "1.0.0"),
		"{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg}, spec: {imageName: 'registry.example/postgresql:17.2'}}\n",
		"{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, metadata: {name: es}, spec: {version: 8.15.0}}\n",
	)}.writeTo(a, "site")

	report := syncAndReport(t, a, 0)
	if len(report.Images) != 8 || len(report.Warnings) != 1 {
		t.Fatalf("got %+v and %+v", report.Images, report.Warnings)
	}
	Contains(t, report.Warnings[0].Message, `extraImages names "typo"`)
	a.Exit(0, Args("verify"), "8 images are complete; 0 failures, 1 warning")
	a.Exit(0, Args("images db"), "registry.example/agent:1.0.0", "registry.example/mine:1.0.0", "extraImages[0]")
}

func TestTheWarningOfAnOperatorWithNoStoredChartCrossesTheGapUntilItIsRecorded(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushImages(up, "manager:1", "other:1")
	config := []string{standIns(up), "charts: [{path: ./own}]"}
	near := New(t, append(config, "sources: [install.yaml]")...)
	chart := controllerChart("own", "1.0.0")
	siteFiles(chart.Tree()).writeTo(near, "own")
	near.Write("install.yaml", []byte(chart.Files["crds/db.yaml"]+"\n---\n"+chart.Files["templates/role.yaml"]+"\n"+chart.Files["templates/main.yaml"]))
	warnings := []string{"Pod/p: it may start images that no manifest shows", "chart own 1.0.0: it may start " + unrecorded}
	Contains(t, near.Synced().Exit(1, Args("verify --strict")).Stderr, warnings...)

	far := New(t, "offline: true")
	cross(t, near, far)
	other := New(t, standIns(up), "images: [registry.example/other:1]")
	other.Run("sync")
	cross(t, other, far)
	Contains(t, far.Exit(1, Args("verify --strict")).Stderr, warnings...)

	pullAsContainerd(near, "registry.example", "manager", "1")
	near.Run("record", "-o", "seen.yaml")
	near.Reload(append(config, "sources: [install.yaml, seen.yaml]")...)
	near.Run("verify", "--strict")
	far.Run("inventory", "-o", near.Write("far.txt", nil))
	cross(t, near, far, "--for", "far.txt")
	far.Run("verify", "--strict")
}
