package glob

import (
	"strings"
	"testing"
)

func TestAStarAlsoMatchesASlash(t *testing.T) {
	for pattern, want := range map[string]bool{"*.yaml": true, "a/*": true, "a/**/c.yaml": true, "{x,a/b}/?.yaml": true, "b/*": false, "": false, "[": false} {
		if Match(pattern, "a/b/c.yaml") != want {
			t.Errorf("%q: match is not %v", pattern, want)
		}
	}
}

func TestAPatternWithTooManyAlternativesIsRefused(t *testing.T) {
	if Check(strings.Repeat("{a,a}", 30)) == nil {
		t.Error("2^30 alternatives are taken")
	}
	if err := Check("{" + strings.Repeat("name.yaml,", 100) + "}/{a,b}"); err != nil {
		t.Error(err)
	}
}
