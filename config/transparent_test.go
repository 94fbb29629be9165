package config

import (
	"slices"
	"strings"
	"testing"
)

func TestTransparentIsOffUnlessItIsTrueOrListsHosts(t *testing.T) {
	for text, want := range map[string]Transparent{
		"":                   {},
		"transparent: false": {},
		"transparent:":       {},
		"transparent: []":    {},

		"transparent: ghcr.io": {Hosts: []string{"ghcr.io"}},
		"transparent: [Quay.IO:443, index.docker.io, nexus, 'git.corp:8443', old.corp:80, quay.io]": {
			Hosts: []string{"docker.io", "git.corp:8443", "nexus", "old.corp", "quay.io"},
		},
		"transparent: true\nonDemand: []": {Stored: true},
		"transparent: yes\naddresses: [https://atoll.corp]\nonDemand: [ghcr.io/a, ghcr.io/b, '*.corp', atoll.corp, {files: dl.example}]": {
			Stored: true, Hosts: []string{"dl.example", "ghcr.io"},
		},
	} {
		if got := loadText(t, text).Transparent; got.Stored != want.Stored || !slices.Equal(got.Hosts, want.Hosts) {
			t.Errorf("%q gives %+v, want %+v", text, got, want)
		}
	}
}

func TestAMistakeInTransparentIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"transparent: ture":              "expected true, false, or a list of hosts",
		"transparent: ['*.corp']":        "the CA has to name each host",
		"transparent: [https://ghcr.io]": "no scheme or path",
		"transparent: [ghcr.io/org]":     "no scheme or path",

		"addresses: [https://atoll.corp]\ntransparent: [atoll.corp]": ":2: transparent: atoll.corp is among addresses",
	} {
		if _, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
