package rewrite_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/rewrite"
)

const settings = `addresses: ["http://atoll:5000", "https://old.corp"]
files: ["https://files.example/board.json", "https://files.example/listed.yaml?ref=1", "https://files.example/dl/v1/install"]`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB) *config.Config {
	file := filepath.Join(t.TempDir(), "atoll.yaml")
	must(t, os.WriteFile(file, []byte(settings), 0o600))
	cfg, err := config.Load(file)
	must(t, err)
	return cfg
}

// run rewrites a folder with one file, and holds that a second run would change nothing.
func run(t *testing.T, cfg *config.Config, name, text string) (string, *rewrite.Plan) {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(file), 0o700))
	must(t, os.WriteFile(file, []byte(text), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "Chart.yaml"), nil, 0o600))
	plan, err := rewrite.Dir(cfg, dir, cfg.Addresses[0])
	must(t, err)
	must(t, plan.Apply())
	if again, err := rewrite.Dir(cfg, dir, cfg.Addresses[0]); err != nil || len(again.Edits) > 0 {
		t.Errorf("a second run gives %q (%v)", again.Edits, err)
	}
	result, err := os.ReadFile(file)
	must(t, err)
	return string(result), plan
}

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
	cfg := load(t)
	for form, save := range map[string]func(string) string{
		"plain":   func(text string) string { return text },
		"Windows": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16": func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return text
		},
	} {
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
	cfg := load(t)
	for text, warning := range map[string]string{
		"resources: ['https://github.com/org/repo//base?ref=hush']":            "kustomization.yaml:1: this is a Git repository",
		"resources: [github.com/org/repo/base]":                                "this is a Git repository",
		"resources: [https://github.com/org/repo/base]":                        "may be a Git repository",
		"resources: ['https://files.example/a.yaml?token=hush']":               "has a query",
		"resources: ['https://files.example/listed.yaml?ref=hush']":            "has a query",
		"secretGenerator: [{name: s, envs: [https://files.example/hush.env]}]": "a Secret's file",
		"resources: [https://files.example/a.yaml":                             "kustomization.yaml is left as it is",
	} {
		got, plan := run(t, cfg, "kustomization.yaml", text)
		if told := strings.Join(plan.Warnings, "\n"); got != text || !strings.Contains(told, warning) || strings.Contains(told, "hush") {
			t.Errorf("%s becomes %s, with %q", text, got, told)
		}
	}
}

func TestAListedQueryAndALoginAreDropped(t *testing.T) {
	got, plan := run(t, load(t), "kustomization.yml", "resources: ['https://files.example/listed.yaml?ref=1', 'https://ann:hush@files.example/a.yaml']")
	if want := "resources: ['http://atoll:5000/files.example/listed.yaml', 'http://atoll:5000/files.example/a.yaml']"; got != want || len(plan.Warnings) != 1 {
		t.Errorf("got %s, with %q", got, plan.Warnings)
	}
}

func TestAChartsTemplatesAreNotRead(t *testing.T) {
	if _, plan := run(t, load(t), "templates/kustomization.yaml", "resources: [https://files.example/a.yaml]"); plan.Read > 0 {
		t.Errorf("it edits %q", plan.Edits)
	}
}

// FuzzDir holds that any file is rewritten once at most.
func FuzzDir(f *testing.F) {
	cfg := load(f)
	f.Add(strings.ReplaceAll(kustomization, "AT", "https://"))
	f.Add("")
	f.Add("a: &a https://files.example/a.yaml\nresources:\n- *a\n- >-\n  https://files.example/b.yaml\n")
	f.Fuzz(func(t *testing.T, text string) { run(t, cfg, "kustomization.yaml", text) })
}
