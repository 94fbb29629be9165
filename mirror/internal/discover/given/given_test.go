package given

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

var chart = [][]byte{[]byte(`{{ fail (printf "the login %s is weak, ask admin" .Values.login) }}`)}

func TestOnlyPublicWordsAreRepeated(t *testing.T) {
	for value, want := range map[string]string{
		"hunter2":       "the login *** is weak",
		"bob:hunter2":   "the login *** is weak",
		"admin ask":     "the login *** is weak",
		"!#$%":          "the login *** is weak",
		"two\n  lines":  "the login *** is weak",
		"пароль":        "the login *** is weak",
		"admin":         "the login admin is weak",
		"admin-hunter2": "the login *** is weak",
	} {
		if got := New(map[string]any{"a": []any{value}}, chart).Hide("the login " + value + " is weak"); got != want {
			t.Errorf("%q: got %q, want %q", value, got, want)
		}
	}
}

func TestWithNoValuesNothingIsHidden(t *testing.T) {
	if got := New(nil, chart).Hide("any\n text"); got != "any text" {
		t.Errorf("got %q", got)
	}
}

func TestNoSpellingOfARandomValueIsRepeated(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	spellings := []func(string) string{
		strings.ToUpper, strconv.Quote, url.QueryEscape,
		func(s string) string { return s[2:] },
		func(s string) string { return "admin" + s },
		func(s string) string { return fmt.Sprintf("%x", s) },
		func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	}
	for range 200 {
		value := strconv.FormatUint(random.Uint64(), 36) + string(`:/ "@\`[random.IntN(6)]) + strconv.FormatUint(random.Uint64(), 36)
		for _, spell := range spellings {
			got := New(map[string]any{"login": value}, chart).Hide("login " + spell(value) + " is weak")
			for _, word := range Split(spell(value)) {
				if len(word) > 3 && strings.Contains(got, word) || !strings.HasSuffix(got, " is weak") {
					t.Fatalf("%q, spelled %q, gave %q", value, spell(value), got)
				}
			}
		}
	}
}

func TestACauseKeepsItsLineAndNothingOfTheInput(t *testing.T) {
	for message, want := range map[string]string{
		"error converting YAML to JSON: yaml: line 1234: did not find expected key": "line 1234: did not find expected key",
		"yaml: unknown anchor 'hunter2' referenced":                                 "yaml: unknown anchor '***' referenced",
		"yaml: cannot decode !!str `the key` as a !!int":                            "yaml: cannot decode !!str *** as a !!int",
		`yaml: invalid map key: map[string]any{"the":"key"}`:                        "yaml: invalid map key: map[string]any***",
	} {
		if got := Cause(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
