package tree

import (
	"maps"
	"os"
	"slices"
	"testing"
	"time"
)

var checkedOut = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// changedBy reads a few files, makes a change, and reports whether the folder notices.
func changedBy(t *testing.T, change func(disk)) bool {
	t.Helper()
	files := []string{"root/apps/a.yaml", "root/apps/notes", "root/apps/.env", "root/v1/b.yaml", "root/v2/b.yaml", "root/data/blob"}
	d := newDisk(t, files...)
	for _, name := range files {
		d.must(os.Chtimes(d.path(name), checkedOut, checkedOut))
	}
	d.link("root/current", "v1")
	folder, root := d.open("root/data", "root/atoll.yaml")
	expectEntries(t, root, "apps", "current", "v1", "v2")
	expectEntries(t, root.Join("apps"), ".env", "a.yaml", "notes")
	expectText(t, root.Join("apps/a.yaml"), "root/apps/a.yaml")
	expectText(t, root.Join("apps/.env"), "root/apps/.env")
	expectText(t, root.Join("current/b.yaml"), "root/v1/b.yaml")
	expectRefused(t, root.Join("v1/missing"), "does not exist")
	change(d)
	return folder.Changed()
}

func TestChangedSeesWhatCouldChangeAReading(t *testing.T) {
	for name, change := range map[string]func(disk){
		"an edit of the same size":   func(d disk) { d.write("root/apps/a.yaml", "ROOT/apps/a.yaml") },
		"an edit of a dot file":      func(d disk) { d.write("root/apps/.env", "") },
		"a new mode":                 func(d disk) { d.must(os.Chmod(d.path("root/apps/a.yaml"), 0o400)) },
		"a removed file":             func(d disk) { d.remove("root/apps/a.yaml") },
		"a new file in a listing":    func(d disk) { d.write("root/apps/c.yaml", "") },
		"a file that was missing":    func(d disk) { d.write("root/v1/missing", "") },
		"a link that leads anew":     func(d disk) { d.link("root/current", "v2") },
		"the removal of all of them": func(d disk) { d.remove("root") },
		"a folder in a file's place": func(d disk) {
			d.remove("root/apps/notes")
			d.write("root/apps/notes/c.yaml", "")
		},
	} {
		if !changedBy(t, change) {
			t.Errorf("%s is not seen", name)
		}
	}
}

func TestChangedIgnoresWhatCouldNot(t *testing.T) {
	for _, name := range []string{"apps/notes", "apps/.a.yaml.swp", "apps/a.yaml~", "v2/c.yaml", "data/blob", "atoll.yaml"} {
		if changedBy(t, func(d disk) { d.write("root/"+name, "new") }) {
			t.Errorf("writing %s is seen", name)
		}
	}
}

func TestAChangeBetweenTwoReadsOfAFileCounts(t *testing.T) {
	d := newDisk(t, "root/a")
	folder, root := d.open()
	expectText(t, root.Join("a"), "root/a")
	d.write("root/a", "new")
	expectText(t, root.Join("a"), "new")
	if !folder.Changed() {
		t.Error("it is not seen")
	}
}

func TestAFolderSaysWhatWasAskedForAndWhatWasRead(t *testing.T) {
	d := newDisk(t, "root/read", "root/seen", "root/other")
	folder, root := d.open()
	expectText(t, root.Join("read"), "root/read")
	if !root.Join("seen").IsFile() || root.Join("seen").IsDir() || root.Join("missing").IsFile() {
		t.Error("a file is taken for something else")
	}
	want := []string{d.path("root/missing"), d.path("root/read"), d.path("root/seen")}
	if got := slices.Sorted(slices.Values(folder.Looked())); !slices.Equal(got, want) {
		t.Errorf("it looked for %q", got)
	}
	if got := folder.Sizes(); !maps.Equal(got, map[string]int64{d.path("root/read"): 9}) {
		t.Errorf("it read %v", got)
	}
}
