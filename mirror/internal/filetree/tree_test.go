package filetree

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
)

func TestLinksResolveInsideTheTreeAndNeverOutside(t *testing.T) {
	tree := New()
	err := errors.Join(
		tree.AddFile("a/b/file", 0, func() ([]byte, error) { return nil, nil }),
		tree.AddLink("deep", "a/b/"),
		tree.AddLink("a/back", "../deep/../b/file"),
		tree.AddLink("a/up", "../.."),
		tree.AddLink("absolute", "/a/b/file"),
		tree.AddLink("loop", "loop"),
		tree.AddLink("dangling", "a/gone"),
	)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]error{
		"deep/file": nil, "a/back": nil, "a/up/a": errOutside, "absolute": errOutside, "loop": syscall.ELOOP,
		"dangling": fs.ErrNotExist, "a/b/file/x": syscall.ENOTDIR, "../a": fs.ErrInvalid,
	} {
		if _, err := fs.ReadFile(tree, name); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func TestATreeRefusesTooManyFiles(t *testing.T) {
	tree := New()
	var err error
	for i := 0; err == nil && i <= maxEntries; i++ {
		err = tree.AddLink(fmt.Sprint(i), "a")
	}
	if !errors.Is(err, errTooMany) {
		t.Errorf("got %v", err)
	}
}

// tarball has no content: a header with a size ends it early.
func tarball(headers ...tar.Header) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	entries := tar.NewWriter(zipped)
	for _, header := range headers {
		if err := entries.WriteHeader(&header); err != nil {
			panic(err)
		}
	}
	zipped.Close()
	return out.Bytes()
}

func TestUntarTakesFilesAndFoldersAndPassesOverLinks(t *testing.T) {
	tree, err := Untar(bytes.NewReader(tarball(
		tar.Header{Name: "./"}, tar.Header{Name: "./a/b"}, tar.Header{Name: "a/"}, tar.Header{Name: "empty/"},
		tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "a/b"},
	)))
	if err != nil {
		t.Fatal(err)
	}
	if err := fstest.TestFS(tree, "a/b", "empty"); err != nil {
		t.Error(err)
	}
	if _, err := tree.Lstat("link"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for the link", err)
	}
}

func TestUntarRefusesWhatIsUnsafeOrTooLarge(t *testing.T) {
	for want, archive := range map[string][]byte{
		`"../a" is not safe`:          tarball(tar.Header{Name: "a/../../a"}),
		`"/a" is not safe`:            tarball(tar.Header{Name: "/a"}),
		`"..\\a" is not safe`:         tarball(tar.Header{Name: `..\a`}),
		"something that is no folder": tarball(tar.Header{Name: "a"}, tar.Header{Name: "a/b"}),
		"both a file and a folder":    tarball(tar.Header{Name: "a/b"}, tar.Header{Name: "a"}),
		"neither a file nor a folder": tarball(tar.Header{Name: "a", Typeflag: tar.TypeFifo}),
		"limit of 100 MiB":            tarball(tar.Header{Name: "a", Size: MaxArchive + 1}),
		"limit of 4096 bytes":         tarball(tar.Header{Name: strings.Repeat("a/", MaxPath)}),
		"cut short":                   tarball(tar.Header{Name: "a", Size: 1}),
		"not a gzipped tar file":      []byte("kind: Deployment"),
	} {
		if _, err := Untar(bytes.NewReader(archive)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to say %q", err, want)
		}
	}
}

func FuzzWhatCanBeOpenedIsInTheTree(f *testing.F) {
	f.Add("a/b", "c", "../a", "c/b")
	f.Add("a/b", "a/c", "..", "a/c/a/b")
	f.Fuzz(func(t *testing.T, file, link, target, name string) {
		tree := New()
		if tree.AddFile(file, 1, func() ([]byte, error) { return []byte("x"), nil }) != nil || tree.AddLink(link, target) != nil {
			return
		}
		if content, err := fs.ReadFile(tree, name); err == nil && string(content) != "x" {
			t.Errorf("%q holds %q", name, content)
		}
	})
}
