package rewrite_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/atoll/atoll/config"
)

const settings = `addresses: ["http://atoll:5000", "https://old.corp"]
files: ["https://files.example/board.json", "https://files.example/listed.yaml?ref=1", "https://files.example/dl/v1/install"]`

// In kustomization, AT stands for what is to change.
const kustomization = `# https://files.example/comment.yaml
commonAnnotations: {from: "https://files.example/Org/v1.2%2B3/install.yaml"}
resources:
  - ATfiles.example/Org/v1.2%2B3/install.yaml   # the operator
  - 'ATfiles.example:8443/a/b/c.yml'
  - &again "ATfiles.example/dl/v1/install"
  - ../local
crds: [*again]
patches:
  - path: ATfiles.example/patch.yaml
  - patch: |
      - {op: add, path: /a, value: https://files.example/inline.yaml}
configMapGenerator:
  - {name: c, files: [key=ATfiles.example/board.json], literals: [url=https://files.example/x.json]}`

func TestOnlyTheURLsOfRemoteFilesChange(t *testing.T) {
	cfg := load(t, settings)
	for form, save := range forms {
		for _, from := range []string{"https://", "https://old.corp/"} {
			got, plan := run(t, cfg, "apps/.base/Kustomization", save(strings.ReplaceAll(kustomization, "AT", from)))
			if diff := cmp.Diff(save(strings.ReplaceAll(kustomization, "AT", "http://atoll:5000/")), got); diff != "" {
				t.Errorf("%s from %s (-want +got):\n%s", form, from, diff)
			}
			if len(plan.Files) != 5 || len(plan.Warnings) > 0 {
				t.Errorf("%s from %s needs %v, and warns %q", form, from, plan.Files, plan.Warnings)
			}
		}
	}
}

func TestWhatStaysIsToldOfWithNoSecret(t *testing.T) {
	cfg := load(t, settings)
	for text, warning := range map[string]string{
		"resources: ['https://github.com/org/repo//base?ref=hush']":            "kustomization.yaml:1: this is a Git repository",
		"resources: [github.com/org/repo/base]":                                "this is a Git repository",
		"resources: [https://github.com/org/repo/base]":                        "may be a Git repository",
		"resources: ['https://files.example/a.yaml?token=hush']":               "has a query",
		"resources: ['https://files.example/listed.yaml?ref=hush']":            "has a query",
		"secretGenerator: [{name: s, envs: [https://files.example/hush.env]}]": "a Secret's file",
		"resources: [https://files.example/a.yaml":                             "kustomization.yaml: it is left as it is",
	} {
		got, plan := run(t, cfg, "kustomization.yaml", text)
		if told := strings.Join(plan.Warnings, "\n"); got != text || !strings.Contains(told, warning) || strings.Contains(told, "hush") {
			t.Errorf("%s becomes %s, with %q", text, got, told)
		}
	}
}

func TestAListedQueryAndALoginAreDropped(t *testing.T) {
	got, plan := run(t, load(t, settings), "kustomization.yml", "resources: ['https://files.example/listed.yaml?ref=1', 'https://ann:hush@files.example/a.yaml']")
	if want := "resources: ['http://atoll:5000/files.example/listed.yaml', 'http://atoll:5000/files.example/a.yaml']"; got != want || len(plan.Warnings) != 1 {
		t.Errorf("got %s, with %q", got, plan.Warnings)
	}
}

func TestAChartsTemplatesAreNotRead(t *testing.T) {
	if _, plan := run(t, load(t, settings), "templates/kustomization.yaml", "resources: [https://files.example/a.yaml]"); len(plan.Edits) > 0 {
		t.Errorf("it edits %q", plan.Edits)
	}
}

func TestKustomizesChartsKeepTheirKind(t *testing.T) {
	expect(t, overHTTP, files{"kustomization.yaml": `helmCharts:
  - {name: web, repo: «https://→http://atoll:5000/»charts.example/Stable}
  - {name: db, repo: "oci://«→atoll:5000/»ghcr.io/org"}
  - {name: local}
generators: [chart.yaml]`,
		"chart.yaml": "{apiVersion: builtin, kind: HelmChartInflationGenerator, repo: '«https://→http://atoll:5000/»charts.example'}",
	}, "kustomization.yaml:3: kustomize pulls an oci:// chart only over HTTPS")
}

func TestKustomizeIsWarnedOfALoginThatItCannotSend(t *testing.T) {
	cfg := load(t, `addresses: ["https://atoll:5000"]`)
	cfg.Auth = &config.Auth{}
	_, plan := run(t, cfg, "kustomization.yaml", `resources: [https://files.example/a.yaml]
helmCharts: [{name: web, repo: "https://charts.example"}, {name: db, repo: "oci://ghcr.io/org"}]`)
	if len(plan.Warnings) != 2 || strings.Count(strings.Join(plan.Warnings, ""), "Atoll needs a login") != 2 {
		t.Errorf("it warns %q", plan.Warnings)
	}
}
