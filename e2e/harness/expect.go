package harness

import (
	"encoding/json"
	"flag"
	"regexp"
	"strings"
	"testing"
	"time"
)

// Update has tests write the files that they would compare with.
var Update = flag.Bool("update", false, "add what is new to the lists in e2e/promised, and write the manual's reference")

// waitTimeout is generous, since it only matters when a test is about to fail.
const waitTimeout = 90 * time.Second

// Eventually waits for done to return true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

var number = regexp.MustCompile(`^[0-9]+$`)

// Holds reports whether part is in text. A number, such as a status, counts only as a word of its own:
// by chance its digits are also in ports, digests and the names of temporary folders.
func Holds(text, part string) bool {
	if number.MatchString(part) {
		return regexp.MustCompile(`\b` + part + `\b`).MatchString(text)
	}
	return strings.Contains(text, part)
}

// Contains checks that text holds each of want.
func Contains(t testing.TB, text string, want ...string) {
	t.Helper()
	for _, w := range want {
		if !Holds(text, w) {
			t.Errorf("%q is missing from:\n%s", w, text)
		}
	}
}

// Lacks checks that text holds none of unwanted.
func Lacks(t testing.TB, text string, unwanted ...string) {
	t.Helper()
	for _, u := range unwanted {
		if Holds(text, u) {
			t.Errorf("%q should not be in:\n%s", u, text)
		}
	}
}

// Decode reads text as JSON.
func Decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// Args splits a command line at its spaces.
func Args(line string) []string { return strings.Fields(line) }
