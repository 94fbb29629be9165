package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAnEmptyListOfExtraImagesDiffersFromNone(t *testing.T) {
	cfg := loadText(t, `charts:
  - {repo: "https://x.io", name: a}
  - {repo: "https://x.io", name: b, extraImages: []}
  - repo: https://x.io
    name: c
    extraImages:
      - a/b:{{ .Chart.AppVersion }}
      - |
        {{ range .Values.plugins }}
        a/{{ . | lower }}:1
        {{ end }}
sources: [{path: ., extraImages: {d: []}}]`)
	if a, b, c := cfg.Charts[0].ExtraImages, cfg.Charts[1].ExtraImages, cfg.Charts[2].ExtraImages; a != nil || b == nil || len(b) != 0 || len(c) != 2 {
		t.Errorf("got %#v, %#v and %#v", a, b, c)
	}
	if d := cfg.Sources[0].Template.ExtraImagesByName["d"]; d == nil {
		t.Error("the source's list is nil")
	}
}

func TestAReleaseGetsTheExtraImagesOfTheEntryThatFitsItBest(t *testing.T) {
	cfg := loadText(t, `charts:
  - {repo: "https://x.io", name: "*", versions: ">=3", extraImages: [glob]}
  - {repo: "https://x.io", name: a, versions: 0.9.0}
  - {repo: "https://x.io", name: a, versions: "~1", extraImages: [one]}
  - {repo: "https://x.io", name: a, versions: ">=2", extraImages: [two]}`)
	for chart, want := range map[string]string{"x.io/a 3.0.0": "[two]", "x.io/a 0.9.0": "[one]", "x.io/a ": "[one]", "x.io/b 3.0.0": "[glob]", "y.io/a 1.0.0": "[]"} {
		repo, version, _ := strings.Cut(chart, " ")
		if got := fmt.Sprint(cfg.ExtraImagesFor(repo, version)); got != want {
			t.Errorf("%s: got %s, want %s", chart, got, want)
		}
	}
}

func TestAHostThatExtraImagesSpellIsTheUsersOwn(t *testing.T) {
	cfg := loadText(t, `charts: [{path: ., extraImages: ["{{ if .Values.a }}Harbor.corp:8443/a:1{{ end }} {{ .Values.hub }}.corp/team.b/c:1 org/d:1"]}]`)
	if !slices.Equal(cfg.hosts, []string{"harbor.corp:8443"}) {
		t.Errorf("got %q", cfg.hosts)
	}
}

func TestAMistakeInExtraImagesNamesItsLine(t *testing.T) {
	const chart = "charts:\n  - path: .\n    extraImages:"
	for text, want := range map[string]string{
		chart + "\n      - a/b:1\n      - a/b:{{ .Chart.Version }": ":5: extraImages: the template does not parse (",
		chart + "\n      - {{ .Values.image }}":                    ":4: extraImages: expected one value",
		chart + "\n      - ann:hunter2@x.io/b:1":                   ":4: extraImages: it is neither an image reference nor a template",
		chart + "\n      - ''":                                     ":4: extraImages: it is empty",
		chart:                                                      ":3: extraImages: it has no value",
		chart + " [a/b:1]\n    images: none":                       ":2: charts: images: none skips the render",
		"sources:\n  - path: .\n    extraImages: [a/b:1]":          ":3: extraImages: a source may name many charts",
		"sources: [{path: ., extraImages: {Pod/a: '{{ . }}'}}]":    ":1: Pod/a: KIND/NAME is an object",
		"sources: [{path: ., images: none, extraImages: {a: b}}]":  ":1: sources: images: none skips the render",
	} {
		_, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", text))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}
