package bundle

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAnExportRemovesOnlyTheLeftoversOfItsOwnName(t *testing.T) {
	dir := t.TempDir()
	own := []string{"site.tar", PartName("site.tar", 1), PartName("site.tar", 7), checksumName("site.tar")}
	for _, name := range append(own, "other.tar", "site.tar.old") {
		if err := os.WriteFile(filepath.Join(dir, name+partialSuffix), []byte("left by a kill"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	draft, open := draftOf(100)
	writeDraft(t, filepath.Join(dir, "site.tar"), draft, open)
	if diff := cmp.Diff([]string{"other.tar.atoll.partial", "site.tar", "site.tar.old.atoll.partial"}, namesIn(t, dir)); diff != "" {
		t.Errorf("the files (-want +got):\n%s", diff)
	}
}

func TestASecondExportUnderOneNameDoesNotDisturbTheFirst(t *testing.T) {
	for name, partSize := range map[string]int64{"one file": 0, "parts": 1 << 20} {
		t.Run(name, func(t *testing.T) {
			draft, open := draftOf(2<<20, 1<<20)
			draft.PartSize = partSize
			alone := t.TempDir()
			first := writeDraft(t, filepath.Join(alone, "site.tar"), draft, open)
			small, openSmall := draftOf(100)
			second, err := NewPlan(small)
			if err != nil {
				t.Fatal(err)
			}

			dir := t.TempDir()
			file := filepath.Join(dir, "site.tar")
			tries := 0
			err = first.Write(t.Context(), file, open, func(done int64) {
				if done == 0 { // it has no file yet
					return
				}
				tries++
				err := second.Write(t.Context(), file, openSmall, func(int64) {})
				if err == nil || !strings.Contains(err.Error(), "another export is writing") {
					t.Errorf("the second export gives %v", err)
				}
			})
			if err != nil || tries == 0 {
				t.Fatalf("the first export gives %v, after %d tries of the second", err, tries)
			}
			if diff := cmp.Diff(namesIn(t, alone), namesIn(t, dir)); diff != "" {
				t.Fatalf("the files (-want +got):\n%s", diff)
			}
			for _, name := range namesIn(t, alone) {
				if !bytes.Equal(writtenFile(t, filepath.Join(dir, name)), writtenFile(t, filepath.Join(alone, name))) {
					t.Errorf("%s differs", name)
				}
			}
		})
	}
}
