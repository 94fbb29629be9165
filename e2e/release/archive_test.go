package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// A data folder is kept as an archive, since git and Go's module zips drop empty folders
// and the files' times, from which Atoll tells when a tag moved.

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// pack returns dir as a gzipped tar with no owners, less the files and folders in leftOut.
func pack(t *testing.T, dir string, leftOut ...string) []byte {
	t.Helper()
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		switch {
		case slices.Contains(leftOut, name) && entry.IsDir():
			return fs.SkipDir
		case slices.Contains(leftOut, name):
			return nil
		case entry.IsDir():
			return archive.WriteHeader(&tar.Header{Name: name + "/", Mode: 0o755})
		}
		info, err := entry.Info()
		must(t, err)
		content, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: info.Size(), ModTime: info.ModTime(), Format: tar.FormatPAX}))
		_, err = archive.Write(content)
		return err
	}))
	must(t, archive.Close(), zipper.Close())
	return packed.Bytes()
}

func gunzip(t *testing.T, packed []byte) []byte {
	t.Helper()
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	content, err := io.ReadAll(unzipper)
	must(t, err)
	return content
}

func unpack(t *testing.T, packed []byte, dir string) {
	t.Helper()
	archive := tar.NewReader(bytes.NewReader(gunzip(t, packed)))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		path := filepath.Join(dir, header.Name)
		if header.Typeflag == tar.TypeDir {
			must(t, os.MkdirAll(path, 0o755))
			continue
		}
		content, err := io.ReadAll(archive)
		must(t, err, os.WriteFile(path, content, 0o644), os.Chtimes(path, header.ModTime, header.ModTime))
	}
}
