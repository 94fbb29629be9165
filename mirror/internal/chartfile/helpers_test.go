package chartfile

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// files maps names below a chart's folder to content.
type files map[string]string

// entry is one entry of a tar stream.
type entry struct {
	tar.Header
	Data string
}

// must is for fixtures, whose failure is a mistake in the test.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func regular(name, data string) entry {
	return entry{tar.Header{Name: name, Mode: 0o644, Typeflag: tar.TypeReg}, data}
}

func tarOf(entries ...entry) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		e.Size = int64(len(e.Data))
		check(w.WriteHeader(&e.Header))
		must(io.WriteString(w, e.Data))
	}
	check(w.Close())
	return out.Bytes()
}

// zippers spares each fixture a megabyte of tables, which the race detector makes dear.
var zippers = sync.Pool{New: func() any { return must(gzip.NewWriterLevel(nil, gzip.BestSpeed)) }}

func gzipOf(data []byte) []byte {
	var out bytes.Buffer
	w := zippers.Get().(*gzip.Writer)
	defer zippers.Put(w)
	w.Reset(&out)
	must(w.Write(data))
	check(w.Close())
	return out.Bytes()
}

func (f files) entries() []entry {
	var entries []entry
	for _, name := range slices.Sorted(maps.Keys(f)) {
		entries = append(entries, regular("app/"+name, f[name]))
	}
	return entries
}

func (f files) archive() []byte { return gzipOf(tarOf(f.entries()...)) }

func (f files) nested() string { return string(f.archive()) }

func (f files) folder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, data := range f {
		location := filepath.Join(dir, name)
		check(os.MkdirAll(filepath.Dir(location), 0o755))
		check(os.WriteFile(location, []byte(data), 0o644))
	}
	return dir
}

func entriesOf(archive []byte) []entry {
	var entries []entry
	r := tar.NewReader(must(gzip.NewReader(bytes.NewReader(archive))))
	for {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		check(err)
		entries = append(entries, entry{*header, string(must(io.ReadAll(r)))})
	}
}

func filesOf(archive []byte) files {
	found := files{}
	for _, e := range entriesOf(archive) {
		_, name, _ := strings.Cut(e.Name, "/")
		found[name] = e.Data
	}
	return found
}

func chartText(name, version string, dependencies ...string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version) + dependencyList(dependencies...)
}

func lockText(dependencies ...string) string {
	return dependencyList(dependencies...) + "digest: sha256:old\ngenerated: \"2020-01-02T03:04:05Z\"\n"
}

func dependencyList(dependencies ...string) string {
	if len(dependencies) == 0 {
		return ""
	}
	return "dependencies:\n" + strings.Join(dependencies, "")
}

// dep is an item of a dependency list. Each of more is a "key: value" line.
func dep(name, version, repository string, more ...string) string {
	text := fmt.Sprintf("- name: %s\n  version: %q\n  repository: %q\n", name, version, repository)
	for _, line := range more {
		text += "  " + line + "\n"
	}
	return text
}

const (
	upstream = "https://up.example/charts"
	mirrored = "oci://mirror:5000/up.example/charts"
)

func toMirror(_, repository string) string {
	if rest, ok := strings.CutPrefix(repository, "https://"); ok {
		return "oci://mirror:5000/" + rest
	}
	return repository
}

func rewritten(t *testing.T, archive []byte, to Rule) []byte {
	t.Helper()
	out, changed, err := Rewrite(archive, to)
	if err != nil || !changed {
		t.Fatalf("Rewrite: changed %t, error %v; want a change", changed, err)
	}
	return out
}

func wantEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}
