package config

import (
	"strings"
	"testing"

	"github.com/atoll/atoll/config/naming"
)

func TestTheLongestStartOfANameDecidesItsSource(t *testing.T) {
	cfg, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", `
imageSources:
  index.docker.io/bitnami/: docker.io/bitnamilegacy
  docker.io/bitnami/kubectl: registry.k8s.io/kubectl
  docker.io/library/old: docker.io/new
  k8s.gcr.io: registry.k8s.io
  gone.example/team: Corp.Example:5000
`))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"bitnami/redis":         "docker.io/bitnamilegacy/redis",
		"bitnami/kubectl":       "registry.k8s.io/kubectl",
		"bitnamicharts/redis":   "",
		"old":                   "docker.io/new",
		"k8s.gcr.io/a/b":        "registry.k8s.io/a/b",
		"gone.example/team/app": "corp.example:5000/app",
		"gone.example/team":     "",
	} {
		image, _ := naming.ParseImage(name)
		source, ok := cfg.ImageSource(image)
		if ok != (want != "") || ok && source.Repository() != want {
			t.Errorf("%s has the source %s (%t), want %q", name, source, ok, want)
		}
	}
}

func TestASourceThatIsNoStartOfANameIsRefused(t *testing.T) {
	for entry, want := range map[string]string{
		"bitnami: bitnamilegacy":                               "like docker.io/bitnami",
		"docker.io/bitnami/*: docker.io/bitnamilegacy":         "with no scheme, tag or *",
		"docker.io/a: 'https://mirror.example'":                "with no scheme, tag or *",
		"docker.io/a: 'docker.io/b:1'":                         "with no scheme, tag or *",
		"docker.io/a: index.docker.io/a":                       "the name itself",
		"docker.io/a: x.example, index.docker.io/a: y.example": "has a source already",
	} {
		_, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", "imageSources: {"+entry+"}"))
		if err == nil || !strings.Contains(err.Error(), "atoll.yaml:1") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", entry, err, want)
		}
	}
}
