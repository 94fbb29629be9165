package version

import "testing"

func TestTheVersionSaysWhatWasBuilt(t *testing.T) {
	t.Parallel()
	for module, want := range map[string]string{
		"":             release,
		"(devel)":      release,
		"v1.2.3":       "1.2.3",
		"v1.2.3-rc.1":  "1.2.3-rc.1",
		"v1.2.3+dirty": "1.2.3+dirty",

		"v0.0.0-20260102030405-1a2b3c4d5e6f":         release + "+1a2b3c4d5e6f",
		"v1.2.4-0.20260102030405-1a2b3c4d5e6f+dirty": release + "+1a2b3c4d5e6f.dirty",
	} {
		if got := describe(module); got != want {
			t.Errorf("the module's version %q gives %q, want %q", module, got, want)
		}
	}
}
