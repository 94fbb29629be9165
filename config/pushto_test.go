package config

import (
	"strings"
	"testing"
)

func TestADestinationIsARegistryAndAPath(t *testing.T) {
	for text, want := range map[string]string{
		"oci://harbor.corp/mirror":            "oci://harbor.corp/mirror",
		"oci://Harbor.corp:443/a/b/":          "oci://harbor.corp/a/b",
		"oci://localhost:5001":                "oci://localhost:5001",
		"harbor.corp/mirror":                  "like oci://",
		"https://harbor.corp/mirror":          "like oci://",
		"oci:///mirror":                       "like oci://",
		"oci://harbor.corp/Mirror":            "lower-case",
		"oci://harbor.corp/mirror:1":          "no tag",
		"oci://harbor.corp/a/../b":            "no name that OCI allows",
		"oci://ann:s3cret@harbor.corp/mirror": "no login",
	} {
		to, err := ParseDestination(text)
		got := to.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestAMistakeInPushToIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"pushTo: [oci://harbor.corp/a, oci://harbor.corp/a/]":         "listed twice",
		"pushTo: oci://atoll.corp/a\naddresses: [https://atoll.corp]": ":1: pushTo: atoll.corp is this Atoll's own address",
	} {
		if _, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzADestinationIsReadAsItIsWritten(f *testing.F) {
	f.Add("oci://harbor.corp:8443/mirror/a/")
	f.Add("oci://[::1]:5000")
	f.Fuzz(func(t *testing.T, text string) {
		to, err := ParseDestination(text)
		if err != nil {
			return
		}
		if again, err := ParseDestination(to.String()); again != to {
			t.Errorf("%q gives %s, and that %s, %v", text, to, again, err)
		}
	})
}
