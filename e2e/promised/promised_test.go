package promised

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAListOnlyGrows(t *testing.T) {
	file := filepath.Join(t.TempDir(), "list.txt")
	for _, step := range []struct {
		offered        string
		add            bool
		problem, holds string
	}{
		{"b a", false, "these are new", ""},
		{"b a b", true, "<nil>", "a\nb\n"},
		{"a b", false, "<nil>", "a\nb\n"},
		{"a c", true, "edit the list:\n\tb\nthese are new:\n\tc", "a\nb\n"},
		{"", true, "found nothing", "a\nb\n"},
		{"c b a", true, "<nil>", "a\nb\nc\n"},
	} {
		err := compare(file, strings.Fields(step.offered), step.add)
		if holds, _ := os.ReadFile(file); !strings.Contains(fmt.Sprint(err), step.problem) || string(holds) != step.holds {
			t.Errorf("%+v gives %v, and leaves %q", step, err, holds)
		}
	}
}
