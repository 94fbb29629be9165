package rewrite_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/rewrite"
)

// files are the texts in a folder, by their names.
type files map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, settings string) *config.Config {
	file := filepath.Join(t.TempDir(), "atoll.yaml")
	must(t, os.WriteFile(file, []byte(settings), 0o600))
	cfg, err := config.Load(file)
	must(t, err)
	return cfg
}

func (f files) write(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range f {
		file := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(file), 0o700))
		must(t, os.WriteFile(file, []byte(text), 0o600))
	}
	return dir
}

func (f files) mapped(change func(string) string) files {
	changed := files{}
	for name, text := range f {
		changed[name] = change(text)
	}
	return changed
}

func read(t *testing.T, dir string) files {
	found := files{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		found[name] = string(text)
		return err
	}))
	return found
}

func planFor(t *testing.T, cfg *config.Config, dir string) *rewrite.Plan {
	t.Helper()
	plan, err := rewrite.Dir(cfg, dir, config.StyleOCI.Target(cfg.Addresses[0]))
	must(t, err)
	return plan
}

// apply rewrites a folder for the first address, and holds that a second run would change nothing.
func apply(t *testing.T, cfg *config.Config, dir string) *rewrite.Plan {
	t.Helper()
	plan := planFor(t, cfg, dir)
	must(t, plan.Apply())
	if again := planFor(t, cfg, dir); len(again.Edits) > 0 {
		t.Errorf("a second run gives %q", again.Edits)
	}
	return plan
}

// run is apply for a chart with one more file.
func run(t *testing.T, cfg *config.Config, name, text string) (string, *rewrite.Plan) {
	t.Helper()
	dir := files{name: text, "Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}"}.write(t)
	plan := apply(t, cfg, dir)
	return read(t, dir)[name], plan
}

// forms are ways in which people save a text.
var forms = map[string]func(string) string{
	"plain":   func(text string) string { return text },
	"Windows": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
	"UTF-16": func(text string) string {
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return text
	},
}

// An example marks each change as «BEFORE→AFTER».
func before(example string) string { return marked.ReplaceAllString(example, "$1") }
func after(example string) string  { return marked.ReplaceAllString(example, "$2") }

// expect rewrites an example in each form. There must be a warning that begins with each of warnings, and no other.
func expect(t *testing.T, settings string, example files, warnings ...string) {
	t.Helper()
	cfg := load(t, settings)
	for form, save := range forms {
		dir := example.mapped(before).mapped(save).write(t)
		plan := apply(t, cfg, dir)
		if diff := cmp.Diff(example.mapped(after).mapped(save), read(t, dir)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", form, diff)
		}
		begins := cmp.Comparer(func(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) })
		if !cmp.Equal(warnings, plan.Warnings, begins) || strings.Contains(strings.Join(plan.Warnings, ""), "hush") {
			t.Errorf("%s warns:\n%s\nwant:\n%s", form, strings.Join(plan.Warnings, "\n"), strings.Join(warnings, "\n"))
		}
		if t.Failed() {
			return
		}
	}
}

var marked = regexp.MustCompile(`«([^→]*)→([^»]*)»`)

const (
	overHTTPS = `addresses: ["https://atoll", "https://old.corp:5000"]`
	overHTTP  = `addresses: ["http://atoll:5000"]`
)
