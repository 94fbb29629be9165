package harness

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/opencontainers/go-digest"
)

// byTheClock matches the state that an open store saves on its own timers, and the temporary files of that.
var byTheClock = regexp.MustCompile(`/atoll/state($|/(pulled-names|pulls|scrub|gc)\.json)`)

// Snapshot returns the mode of all that is below dir, and each file's sum and time, by path.
func Snapshot(t testing.TB, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || byTheClock.MatchString(path) {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		found[path] = info.Mode().String()
		if !info.Mode().IsRegular() {
			return nil
		}
		content, err := os.ReadFile(path)
		found[path] += " " + digest.FromBytes(content).String() + " " + info.ModTime().String()
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}
