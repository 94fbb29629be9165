package helmindex

import "testing"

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
