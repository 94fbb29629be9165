package site

import (
	"strings"
	"testing"
)

func TestUnmarshalFollowsAliasesWithinTheLimit(t *testing.T) {
	anchor := "a: &a " + strings.Repeat("x", 100_000) + "\nb: "
	var fields map[string]any
	if err := Unmarshal([]byte(anchor+"*a"), &fields); err != nil || fields["a"] != fields["b"] {
		t.Errorf("one alias gives %v", err)
	}
	if Unmarshal([]byte(anchor+"["+strings.Repeat("*a,", 100)+"]"), &fields) == nil {
		t.Error("10 MB of aliases are taken")
	}
}

func TestALiteralKeepsEachSign(t *testing.T) {
	for _, text := range []string{`{a,b}`, `a\,b=[c]\`, "true"} {
		var values Values
		if err := values.SetLiteral("key", text); err != nil || values.Map()["key"] != text {
			t.Errorf("%s gives %v, %v", text, values.Map(), err)
		}
	}
}
