package control

import (
	"archive/tar"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestACommandTakesAlongOnlyWhatItsFileStandsFor(t *testing.T) {
	from, files := t.TempDir(), fstest.MapFS{}
	for _, name := range strings.Fields("a.lock b.tar.001 b.tar.002 other.tar.001 web/Chart.yaml web/templates/pod.yaml") {
		files[name] = &fstest.MapFile{Data: []byte(name)}
	}
	if err := os.CopyFS(from, files); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"a.lock":    "a.lock",
		"b.tar":     "b.tar.001 b.tar.002",
		"b.tar.002": "b.tar.001 b.tar.002",
		"web":       "web/Chart.yaml web/templates/pod.yaml",
	} {
		var packed bytes.Buffer
		var arrived []string
		to := t.TempDir()
		l, err := attachmentsFor(filepath.Join(from, name))
		err = errors.Join(err, l.pack(&packed), unpack(&packed, to), fs.WalkDir(os.DirFS(to), ".", func(file string, _ fs.DirEntry, err error) error {
			if content, err := os.ReadFile(filepath.Join(to, file)); err == nil {
				arrived = append(arrived, string(content))
			}
			return err
		}))
		if got := strings.Join(arrived, " "); err != nil || got != want {
			t.Errorf("%s brings %q (%v), want %q", name, got, err, want)
		}
	}
	if _, err := attachmentsFor(filepath.Join(from, "absent")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent file gives %v", err)
	}
}

func TestAttachmentsStayInTheirFolder(t *testing.T) {
	var packed bytes.Buffer
	archive, outer := tar.NewWriter(&packed), t.TempDir()
	dir := filepath.Join(outer, "inner")
	if err := errors.Join(os.Mkdir(dir, 0o700), archive.WriteHeader(&tar.Header{Name: "../out"}), archive.Close()); err != nil {
		t.Fatal(err)
	}
	err := unpack(&packed, dir)
	if _, statErr := os.Stat(filepath.Join(outer, "out")); err == nil || statErr == nil {
		t.Errorf("unpacking gives %v, and the file outside %v", err, statErr)
	}
}
