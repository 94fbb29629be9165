package helmindex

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
		{"web" + strings.Repeat("!", maxNameSize), "web", "web"},
		{"<<", "pushed", "pushed"},
		{"web", "impostor", "impostor"},
	} {
		if got := listedName(c.name, c.base); got != c.want {
			t.Errorf("%q in %s is listed as %q, want %q", c.name, c.base, got, c.want)
		}
	}
}

func TestAFileNameIsMarkedOnlyIfItWouldBeMisread(t *testing.T) {
	for _, c := range []struct{ name, version, want string }{
		{"Web", "v1.0.0+a", "Web-v1.0.0+a.tgz"},
		{"my_web", "1.2", "my_web-1.2.tgz"},
		{"my chart", "1.0.0", "my-chart-1.0.0.tgz"},
		{"a-1-2-3-4", "1.0.0", "a-1-2-3-4-1.0.0.tgz"},
		{"k3s-2", "1.0.0", "k3s-2-1.0.0.tgz"},
		{"k3s", "2-1.0.0", "k3s_-2-1.0.0.tgz"},
		{"web", "1.0.0-2.0.0", "web-1.0.0-2.0.0.tgz"},
		{"web-1.0.0", "2.0.0", "web-1.0.0_-2.0.0.tgz"},
	} {
		if got := fileName(c.name, c.version); got != c.want {
			t.Errorf("%s %s is in %s, want %s", c.name, c.version, got, c.want)
		}
	}
}
