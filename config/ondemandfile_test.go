package config

import (
	"testing"

	"github.com/atoll/atoll/config/naming"
)

func TestAPatternCoversFilesAsItSpellsThem(t *testing.T) {
	for _, c := range []struct {
		pattern, file string
		want          bool
	}{
		{"dl.example", "dl.example/Any/Thing+1", true},
		{"dl.example", "dl.example:8443/x", false},
		{"dl.example/Org", "dl.example/Org/a%2Fb/x", true},
		{"dl.example/Org", "dl.example/org/x", false},
		{"dl.example/a-b", "dl.example/a+b/x", false},
		{"dl.example/my%20dir", "dl.example/my%20dir/x", true},
		{"dl.example/projects/a%2Fb", "dl.example/projects/a%2fb/x", true},
		{"dl.example/projects/a%2Fb", "dl.example/projects/a/b/x", false},
		{"dl.example/*/releases", "dl.example/a%2Fb/releases/x", false},
		{"dl.example/**/*.yaml", "dl.example/a/b.yaml", true},
		{"dl.example/**/*.yaml", "dl.example/a/key;.yaml", false},
		{"a-b.example", "a+b.example/x", false},
		{"*", "dl.example/x", true},
		{"*", "ghcr.io/token", false},
		{"docker.io", "registry-1.docker.io/v2/x", false},
	} {
		p, err := parsePattern(c.pattern)
		name, nameErr := naming.ParseFile("https://" + c.file)
		if err != nil || nameErr != nil {
			t.Fatal(err, nameErr)
		}
		if got := (OnDemand{files: []pattern{p}, explicit: true}).AllowsFile(name); got != c.want {
			t.Errorf("%s covers %s: %v", c.pattern, c.file, got)
		}
	}
}

func TestTheDefaultSetCoversNoFile(t *testing.T) {
	for _, host := range publicRegistries {
		if name, _ := naming.ParseFile("https://" + host + "/x"); defaultOnDemand().AllowsFile(name) {
			t.Errorf("it covers %s", name)
		}
	}
}
