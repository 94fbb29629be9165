package doctor

import (
	"testing"

	"github.com/atoll/atoll/config"
)

func TestClassicDependenciesOverHTTPGetAWarningWherePodsMayUseThem(t *testing.T) {
	plain := []config.Address{{Scheme: "http", Host: "atoll:5000"}}
	others := []config.Address{{Scheme: "http", Host: "localhost:5000"}, {Scheme: "https", Host: "atoll:5000"}}
	for name, c := range map[string]struct {
		cfg      config.Config
		warnings int
	}{
		"classic":            {config.Config{Rewrite: config.StyleClassic, Addresses: plain}, 1},
		"one chart":          {config.Config{Charts: []config.Chart{{Rewrite: config.StyleClassic}}, Addresses: plain}, 1},
		"oci":                {config.Config{Rewrite: config.StyleOCI, Addresses: plain}, 0},
		"loopback and HTTPS": {config.Config{Rewrite: config.StyleClassic, Addresses: others}, 0},
	} {
		if got := rewriting(&c.cfg); len(got) != c.warnings {
			t.Errorf("%s gives %v", name, got)
		}
	}
}
