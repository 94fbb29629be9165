package e2e

import (
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

// go install refuses a module that replaces or excludes another.
func TestTheModuleHasNoReplaceAndNoTools(t *testing.T) {
	t.Parallel()
	text, err := Go("mod", "edit", "-json").Output()
	if err != nil {
		t.Fatal(err)
	}
	module := Decode[struct{ Require, Replace, Exclude, Tool []struct{} }](t, string(text))
	if len(module.Require) == 0 || len(module.Replace)+len(module.Exclude)+len(module.Tool) > 0 {
		t.Errorf("go.mod should only require modules, and has:\n%s", text)
	}
}
