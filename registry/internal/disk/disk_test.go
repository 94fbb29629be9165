package disk

import (
	"errors"
	"strings"
	"testing"

	"github.com/distribution/distribution/v3/registry/storage/driver"
)

func TestEveryFolderThatNamesAWriteIsSynced(t *testing.T) {
	d, ctx := New(t.TempDir()), t.Context()
	var synced []string
	sync := d.sync
	d.sync = func(dir string) error {
		synced = append(synced, dir)
		return sync(dir)
	}
	for _, step := range []struct {
		name string
		do   func() error
		want string
	}{
		{"a file in new folders", func() error { return d.PutContent(ctx, "/a/b/file", nil) }, "/a/b /a /"},
		{"another beside it", func() error { return d.PutContent(ctx, "/a/b/other", nil) }, "/a/b"},
		{"a rename", func() error { return d.Move(ctx, "/a/b/other", "/a/c/d/data") }, "/a/c/d /a/c /a"},
		{"an upload", func() error { return d.PutContent(ctx, "/a/_uploads/1/startedat", nil) }, ""},
		{"a delete", func() error { return d.Delete(ctx, "/a/b") }, "/a"},
		{"the folder made again", func() error { return d.PutContent(ctx, "/a/b/file", nil) }, "/a/b /a /"},
	} {
		synced = nil
		if err := step.do(); err != nil || strings.Join(synced, " ") != step.want {
			t.Errorf("%s synced %q (%v), want %q", step.name, synced, err, step.want)
		}
	}
}

func TestAReadStaysInsideTheFolder(t *testing.T) {
	parent := t.TempDir()
	if err := New(parent).PutContent(t.Context(), "/outside", []byte("text")); err != nil {
		t.Fatal(err)
	}
	d := New(parent + "/data")
	for _, file := range []string{"/../outside", "../outside", "/a/../../outside"} {
		if content, err := d.GetContent(t.Context(), file); !errors.As(err, new(driver.InvalidPathError)) {
			t.Errorf("reading %s gives %q and %v, want a refusal", file, content, err)
		}
	}
}

func TestAnUploadsNoteThatAPowerCutEmptiedIsLost(t *testing.T) {
	d, ctx := New(t.TempDir()), t.Context()
	for file, lost := range map[string]bool{"/a/_uploads/1/startedat": true, "/a/empty": false} {
		if err := d.PutContent(ctx, file, nil); err != nil {
			t.Fatal(err)
		}
		if _, err := d.GetContent(ctx, file); errors.As(err, new(driver.PathNotFoundError)) != lost {
			t.Errorf("reading %s gives %v", file, err)
		}
	}
}

func TestAFileIsReadWholeWhateverItsSize(t *testing.T) {
	d, ctx := New(t.TempDir()), t.Context()
	for _, size := range []int{0, 1, smallFile - 1, smallFile, smallFile + 1} {
		want := strings.Repeat("a", size)
		if err := d.PutContent(ctx, "/a/file", []byte(want)); err != nil {
			t.Fatal(err)
		}
		if got, err := d.GetContent(ctx, "/a/file"); err != nil || string(got) != want {
			t.Errorf("of %d bytes, %d are read (%v)", size, len(got), err)
		}
	}
}
