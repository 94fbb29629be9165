// Package promised compares what the program offers with what its releases have promised.
//
// Each text file in this folder is a sorted list that a test derives from the program.
// A line is changed or removed only for a break that CHANGELOG.md gives the upgrade step of.
package promised

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/e2e/harness"
)

// Expect checks that offered is what the list of this name holds.
func Expect(t *testing.T, list string, offered []string) {
	t.Helper()
	if err := compare(filepath.Join(harness.Root(), "e2e", "promised", list), offered, *harness.Update); err != nil {
		t.Errorf("e2e/promised/%s: %v", list, err)
	}
}

// compare returns what differs between a file and offered. With add, it adds the new lines instead.
func compare(file string, offered []string, add bool) error {
	if len(offered) == 0 {
		return errors.New("the test found nothing to compare")
	}
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	offered = slices.Compact(slices.Sorted(slices.Values(offered)))
	gone := without(promised, offered)
	added := without(offered, promised)
	switch {
	case gone != "":
		return errors.New("a release promised these, and they are gone or changed; keep them working, or put the upgrade step in CHANGELOG.md and edit the list:" + gone + also(added))
	case added == "":
		return nil
	case add:
		return os.WriteFile(file, []byte(strings.Join(offered, "\n")+"\n"), 0o644)
	default:
		return errors.New("these are new; if they are to work in every later release, record them with\n" +
			"go test ./cmd/atoll ./e2e/release -run Promised -update" + added)
	}
}

// without returns the lines that others lacks, each indented on a line of its own.
func without(lines, others []string) string {
	var only strings.Builder
	for _, line := range lines {
		if !slices.Contains(others, line) {
			only.WriteString("\n\t" + line)
		}
	}
	return only.String()
}

func also(added string) string {
	if added == "" {
		return ""
	}
	return "\nthese are new:" + added
}
