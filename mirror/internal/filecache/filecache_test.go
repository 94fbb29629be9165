package filecache

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func put(d Dir[string], key, header, body string, keep bool) {
	w := d.Create(key, header)
	_, _ = io.WriteString(w, body) // never fails
	w.Close(keep)
}

// get returns "HEADER|BODY", "absent" or "damaged".
func get(d Dir[string], key string) string {
	header, body := d.Open(key)
	if body == nil {
		return header + "absent"
	}
	defer body.Close()
	content, err := io.ReadAll(body)
	if err != nil {
		return "damaged"
	}
	return header + "|" + string(content)
}

func TestAnEntryChangesOnlyWhenItsSuccessorIsKept(t *testing.T) {
	d := Dir[string](filepath.Join(t.TempDir(), "cache"))
	const key = "https://host/../x?token=s3cret"
	for _, step := range []struct {
		name string
		do   func()
		want string
	}{
		{"at first", func() {}, "absent"},
		{"kept", func() { put(d, key, "a\nb", "one\ntwo", true) }, "a\nb|one\ntwo"},
		{"not kept", func() { put(d, key, "c", "half", false) }, "a\nb|one\ntwo"},
		{"another key", func() { put(d, "other", "d", "", true) }, "a\nb|one\ntwo"},
		{"replaced", func() { put(d, key, "e", "three", true) }, "e|three"},
		{"removed", func() { d.Remove(key) }, "absent"},
	} {
		step.do()
		if got := get(d, key); got != step.want {
			t.Errorf("%s: got %q, want %q", step.name, got, step.want)
		}
	}
	if files, _ := os.ReadDir(string(d)); len(files) != 1 {
		t.Errorf("the folder holds %v, want only the other key's file", files)
	}
}

func TestADamagedFileIsNeverReadAsWhole(t *testing.T) {
	d := Dir[string](t.TempDir())
	body := strings.Repeat("entries\n", 50)
	put(d, "key", "header", body, true)
	whole, err := os.ReadFile(d.path("key"))
	if err != nil {
		t.Fatal(err)
	}
	for size := range whole {
		if err := os.WriteFile(d.path("key"), whole[:size], 0o600); err != nil {
			t.Fatal(err)
		}
		if got := get(d, "key"); got != "absent" && got != "damaged" {
			t.Errorf("cut to %d of %d bytes, it reads as %q", size, len(whole), got)
		}
	}
}

func TestAFolderThatCannotBeMadeCostsOnlyTheEntry(t *testing.T) {
	d := Dir[string](filepath.Join(os.DevNull, "cache"))
	w := d.Create("key", "header")
	if n, err := io.WriteString(w, "body"); n != 4 || err != nil {
		t.Errorf("Write = %d, %v; want 4, nil", n, err)
	}
	w.Close(true)
	if got := get(d, "key"); got != "absent" {
		t.Errorf("got %q, want no entry", got)
	}
}

func TestAClosedWriterDoesNotTouchTheEntriesAfterIt(t *testing.T) {
	dir := Dir[string](t.TempDir())
	closed := dir.Create("closed", "")
	closed.Close(false)
	closed.Close(false)

	keys := []string{"one", "two"}
	var writers []*Writer
	for _, key := range keys {
		writers = append(writers, dir.Create(key, key))
	}
	_, _ = closed.Write([]byte("late"))
	for i, w := range writers {
		_, _ = w.Write([]byte(keys[i]))
		w.Close(true)
	}
	for _, key := range keys {
		header, entry := dir.Open(key)
		if entry == nil {
			t.Fatalf("there is no entry %s", key)
		}
		body, err := io.ReadAll(entry)
		entry.Close()
		if err != nil || header != key || string(body) != key {
			t.Errorf("entry %s has the header %q and the body %q: %v", key, header, body, err)
		}
	}
}
