package naming

import (
	"strings"
	"testing"
)

func TestAChartIsListedByItsOwnNameWhereHelmCanAskForIt(t *testing.T) {
	for _, c := range []struct{ name, base, want string }{
		{"Web", "web", "Web"},
		{"my chart", "my-chart", "my chart"},
		{"c++", "c", "c++"},
		{"c#", "c", "c"},
		{"100%", "100", "100"},
		{"web ", "web", "web"},
		{"a$$b", "a-b", "a-b"},
		{"web" + strings.Repeat("!", maxListedName), "web", "web"},
		{"<<", "pushed", "pushed"},
		{"web", "impostor", "impostor"},
	} {
		if got := Listed(c.name, c.base); got != c.want {
			t.Errorf("%q in %s is listed as %q, want %q", c.name, c.base, got, c.want)
		}
	}
}
