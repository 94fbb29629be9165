package listen

import (
	"strings"
	"testing"
)

func TestAirPlayIsNamedOnlyForItsPortsOnMacOS(t *testing.T) {
	for _, c := range []struct {
		system, address string
		want            bool
	}{
		{"darwin", "127.0.0.1:5000", true},
		{"darwin", ":7000", true},
		{"darwin", ":5001", false},
		{"linux", ":5000", false},
	} {
		if got := Hint(c.system, c.address); strings.Contains(got, "AirPlay") != c.want {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}
