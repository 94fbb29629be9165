package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
)

// disk is a temporary folder. Its folder "root" is a source's, and the rest lies outside.
type disk struct {
	*testing.T
	dir string
}

// newDisk makes files that hold their own names.
func newDisk(t *testing.T, names ...string) disk {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	d := disk{T: t, dir: dir}
	d.must(err)
	d.must(os.Mkdir(d.path("root"), 0o700))
	for _, name := range names {
		d.write(name, name)
	}
	return d
}

func (d disk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d disk) path(name string) string { return filepath.Join(d.dir, name) }

func (d disk) write(name, text string) {
	d.Helper()
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o700))
	d.must(os.WriteFile(d.path(name), []byte(text), 0o600))
}

func (d disk) remove(name string) { d.must(os.RemoveAll(d.path(name))) }

func (d disk) link(name, target string) {
	d.Helper()
	d.remove(name)
	d.must(os.Symlink(target, d.path(name)))
}

func (d disk) open(hidden ...string) (*Folder, Path) {
	for i, name := range hidden {
		hidden[i] = d.path(name)
	}
	folder := NewFolder(d.path("root"), hidden...)
	return folder, Local(folder, d.path("root"), "site", &Budget{}).Root()
}

func remote(url string, budget *Budget, names ...string) Path {
	files := fstest.MapFS{}
	for _, name := range names {
		files[name] = &fstest.MapFile{Data: []byte(url + " " + name)}
	}
	return Remote(files, url, budget).Root()
}

func expectText(t *testing.T, file Path, want string) {
	t.Helper()
	if text, err := file.Text(); err != nil || string(text) != want {
		t.Errorf("%s has %q (%v), want %q", file, text, err, want)
	}
}

func expectEntries(t *testing.T, folder Path, want ...string) {
	t.Helper()
	entries, err := folder.List()
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if err != nil || !slices.Equal(names, want) {
		t.Errorf("%s has %q (%v), want %q", folder, names, err, want)
	}
}

// expectRefused tries each way to a file or a folder.
func expectRefused(t *testing.T, p Path, want string) {
	t.Helper()
	_, stat := p.Stat()
	_, text := p.Text()
	_, list := p.List()
	for _, err := range []error{stat, text, list} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", p, err, want)
		}
	}
}

func TestNoNameLeadsOutOfTheRoot(t *testing.T) {
	d := newDisk(t, "key", "root/a/b.yaml")
	_, root := d.open()
	for _, name := range []string{"..", "../key", "a/../../key", "../root/a/b.yaml", d.path("key"), d.path("root/a/b.yaml"), "/a/b.yaml"} {
		expectRefused(t, root.Join(name), "outside the source's root site")
		if root.Join(name).Within(root) {
			t.Errorf("%s is within the root", name)
		}
	}
	expectRefused(t, root.Join("/").Join("a/b.yaml"), "outside")
	expectRefused(t, remote("u", &Budget{}, "a").Join("../a"), "outside")
	expectText(t, root.Join("a").Join("../a/./b.yaml"), "root/a/b.yaml")
}

func TestResolveTakesAnAbsolutePathOnlyIntoTheTree(t *testing.T) {
	d := newDisk(t, "root2/a", "root/a")
	_, root := d.open()
	expectText(t, root.Join("sub").Resolve(d.path("root/a")), "root/a")
	expectText(t, root.Join("sub").Resolve("../a"), "root/a")
	expectRefused(t, root.Resolve(d.path("root2/a")), "outside")
	expectRefused(t, root.Resolve(d.path("root")+"/../root2/a"), "outside")
	expectRefused(t, remote("u", &Budget{}, "a").Resolve("/a"), "outside")
}

func TestASymbolicLinkIsFollowedOnlyInsideTheRoot(t *testing.T) {
	d := newDisk(t, "out/key", "root/a/b.yaml")
	d.link("root/inside", "a")
	d.link("root/file", "../out/key")
	d.link("root/folder", "../out")
	d.link("root/absolute", d.path("out/key"))
	d.link("root/chain", "file")
	d.link("root/loop", "loop")
	_, root := d.open()
	expectText(t, root.Join("inside/b.yaml"), "root/a/b.yaml")
	for _, name := range []string{"file", "folder", "folder/key", "absolute", "chain", "loop"} {
		expectRefused(t, root.Join(name), "site/"+name+" cannot be read")
	}
}

func TestAFIFOIsRefusedAndNotWaitedFor(t *testing.T) {
	d := newDisk(t)
	d.must(syscall.Mkfifo(d.path("root/pipe"), 0o600))
	folder, root := d.open()
	if _, err := root.Join("pipe").Text(); err == nil || !strings.Contains(err.Error(), "no regular file") {
		t.Errorf("reading it gives %v", err)
	}
	if _, err := root.Join("pipe").List(); !errors.Is(err, errNoFolder) {
		t.Errorf("listing it gives %v", err)
	}
	if folder.Changed() {
		t.Error("it has changed")
	}
}

func TestWhatIsHiddenIsNeitherReadNorListed(t *testing.T) {
	d := newDisk(t, "root/atoll.yaml", "root/data/key", "root/database/a")
	d.link("root/to-config", "atoll.yaml")
	d.link("root/to-data", "data")
	d.link("root/to-key", "to-data/key")
	d.link("root/here", ".")
	_, root := d.open("root/atoll.yaml", "root/data")
	for _, name := range []string{"atoll.yaml", "data", "data/key", "to-config", "to-data", "to-data/key", "to-key", "here/atoll.yaml"} {
		expectRefused(t, root.Join(name), "Atoll's own")
	}
	expectEntries(t, root, "database", "here")
	expectEntries(t, root.Join("here"), "database", "here")
	expectText(t, root.Join("database/a"), "root/database/a")
}

func TestAPathMayBeOnlySoDeep(t *testing.T) {
	deepest := strings.Repeat("d/", maxDepth-1) + "a"
	root := remote("u", &Budget{}, deepest, "d/"+deepest)
	expectText(t, root.Join(deepest), "u "+deepest)
	expectRefused(t, root.Join("d/"+deepest), "deeper than the limit of 64")
}

func TestNoTreeGivesAnythingOnceTheBudgetIsSpent(t *testing.T) {
	for name, budget := range map[string]*Budget{"files": {opens: maxOpens - 1}, "bytes": {bytes: maxBytes - int64(len("u a"))}} {
		first := remote("u", budget, "a")
		second := remote("v", budget, "a")
		expectText(t, first.Join("a"), "u a")
		if _, err := second.Join("a").Text(); !errors.Is(err, ErrLimit) {
			t.Errorf("past the limit of %s, a file gives %v", name, err)
		}
		if entries, err := first.List(); !errors.Is(err, ErrLimit) || entries != nil {
			t.Errorf("past the limit of %s, a folder gives %v (%v)", name, entries, err)
		}
	}
}

func TestAMissingFileIsNamedAsTheUserKnowsIt(t *testing.T) {
	_, root := newDisk(t).open()
	expectRefused(t, root.Join("a/b.yaml"), "site/a/b.yaml: file does not exist; create it")
	if _, err := root.Join("a").Text(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

// lockedFS is for tests that may run as root, whom no mode keeps out.
type lockedFS struct{ fstest.MapFS }

func (lockedFS) Open(name string) (fs.File, error) {
	return nil, &fs.PathError{Op: "openat", Path: name, Err: fs.ErrPermission}
}

func TestAFileThatMayNotBeOpenedHasARemedy(t *testing.T) {
	_, err := Remote(lockedFS{fstest.MapFS{"a": {}}}, "u", &Budget{}).Root().Join("a").Text()
	if err == nil || !strings.Contains(err.Error(), "u//a cannot be read: permission denied; make it") {
		t.Errorf("got %v", err)
	}
}

func TestAPathIsShownFromTheUsersFolder(t *testing.T) {
	root := Local(NewFolder("/repo"), "/repo/site", "here", &Budget{}).Root()
	for name, want := range map[string]string{"site/a": "here/a", "site": "here", "site2/a": "/repo/site2/a", "/site/a": "/site/a"} {
		if got := root.Join(name).String(); got != want {
			t.Errorf("%s is shown as %s, want %s", name, got, want)
		}
	}
	if got := root.FolderName(); got != "repo" {
		t.Errorf("the root is called %s", got)
	}
}

func TestWithinComparesWholeNamesInOneTree(t *testing.T) {
	root := remote("u", &Budget{})
	app := root.Join("app")
	for p, want := range map[Path]bool{app: true, app.Join("a/b"): true, root: false, root.Join("apps"): false, remote("u", &Budget{}).Join("app"): false} {
		if p.Within(app) != want {
			t.Errorf("%s is within %s: %v", p, app, !want)
		}
	}
}
