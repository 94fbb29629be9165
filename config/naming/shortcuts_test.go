package naming

import (
	"strings"
	"testing"
)

func FuzzAPlainSegmentIsOneThatOCIAllows(f *testing.F) {
	for _, text := range []string{"", "a", "a.b-c_d", "a..b", "a__b", "-a", "a.", "A", "é", "a/b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if isPlainSegment(text) && (!namePattern.MatchString(text) || strings.Contains(text, "/")) {
			t.Errorf("%q is taken for a plain segment", text)
		}
	})
}
