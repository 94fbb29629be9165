package harness

import "testing"

func TestANumberCountsOnlyAsAWordOfItsOwn(t *testing.T) {
	for text, want := range map[string]bool{
		"503 Service Unavailable":           true,
		"the upstream answered (503)":       true,
		`{"status":503}`:                    true,
		"/tmp/TestVerify2550333073/001":     false,
		"127.0.0.1:25031":                   false,
		"sha256:9f503e":                     false,
		"time=2026-01-01T07:08:35.503Z":     false,
		"port 25031 answered with HTTP 503": true,
	} {
		if got := Holds(text, "503"); got != want {
			t.Errorf("%q holds 503: %t, want %t", text, got, want)
		}
	}
	if !Holds("unavailable", "avail") {
		t.Error("other text should count inside a word too")
	}
}
