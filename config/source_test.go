package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/config/naming"
)

// expectMistakes loads each config, and wants an error with a line, with its text, and without the password hunter2.
func expectMistakes(t *testing.T, mistakes map[string]string) {
	t.Helper()
	for text, want := range mistakes {
		_, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", text))
		mistake, ok := errors.AsType[*Error](err)
		if !ok || mistake.Position.Line == 0 || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q gives\n\t%v\nwant\n\t%s", text, err, want)
		}
	}
}

func TestASourceIsAPathARepositoryOrACommand(t *testing.T) {
	cfg := loadText(t, `sources:
  - ./not/there/
  - {path: site/prod, root: site/}
  - {git: "https://git.corp/site.git", ref: 1.10, path: ./clusters/prod/}
  - {git: "git@git.corp:site.git"}
  - {git: "ssh://git@git.corp:2222/site.git", path: /apps}
  - {exec: [./render, --level, 010]}
`)
	dir := filepath.Dir(cfg.File)
	want := []Source{
		{Path: filepath.Join(dir, "not/there")},
		{Path: filepath.Join(dir, "site/prod"), Root: filepath.Join(dir, "site")},
		{Git: "https://git.corp/site.git", Ref: "1.10", Path: "clusters/prod"},
		{Git: "git@git.corp:site.git", Path: "."},
		{Git: "ssh://git@git.corp:2222/site.git", Path: "apps"},
		{Exec: []string{filepath.Join(dir, "render"), "--level", "010"}},
	}
	for i := range want {
		want[i].Position = Position{File: cfg.File, Line: i + 2}
		want[i].Template = DefaultSource(cfg, want[i].Position).Template
	}
	if !reflect.DeepEqual(cfg.Sources, want) {
		t.Errorf("got\n%+v\nwant\n%+v", cfg.Sources, want)
	}
}

func TestASourceSaysHowItsChartsAreRendered(t *testing.T) {
	cfg := loadText(t, "sources: [a, {path: b, kubeVersion: 1.31, images: all, skipImages: busybox}]\nkubeVersion: 1.30")
	busybox, _ := naming.ParseImage("busybox:1")
	for i, want := range []string{"1.30 needed false", "1.31 all true"} {
		template := cfg.Sources[i].Template
		if got := fmt.Sprintf("%s %s %v", template.KubeVersion, template.Images, template.Skips(busybox)); got != want {
			t.Errorf("source %d has %s, want %s", i, got, want)
		}
	}
}

func TestASourcesFilesAreNoPartOfTheConfig(t *testing.T) {
	dir := t.TempDir()
	path := saveFiles(t, dir, "atoll.yaml", "{sources: pod.yaml, charts: {path: app.tgz}}")
	before, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	saveFiles(t, dir, "pod.yaml", "kind: Pod", "app.tgz", "an archive")
	if after, err := Load(path); err != nil || !after.Equal(before) {
		t.Errorf("the config changed with them (%v)", err)
	}
}

func TestALoginInAGitURLMovesToItsHost(t *testing.T) {
	cfg := loadText(t, `sources: [{git: "http://ci:hunter2@Forge:3000/site.git"}, {git: "git@lab:site.git"}]`)
	if got := cfg.Sources[0].Git; got != "http://Forge:3000/site.git" {
		t.Errorf("the URL is %s", got)
	}
	if login := cfg.Upstreams["forge:3000"].Credentials; login.Username != "ci" || login.Password.Value != "hunter2" {
		t.Errorf("the login is %+v", login)
	}
	if !cfg.ListsHost("forge:3000") || !cfg.ListsHost("lab") {
		t.Errorf("the hosts are %q", cfg.hosts)
	}
}

func TestVarsKeepTheirSpelling(t *testing.T) {
	cfg := loadText(t, `sources:
  - path: a
    vars:
      VERSION: 1.10
      ON: yes
      EMPTY: ""
      metadata.labels.env: " a\tb "
      QUOTE: “so”
      LINES: |
        one
        two
`)
	want := map[string]string{"VERSION": "1.10", "ON": "yes", "EMPTY": "", "metadata.labels.env": " a\tb ", "QUOTE": "“so”", "LINES": "one\ntwo\n"}
	if got := cfg.Sources[0].Vars; !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSkipPatternsAreSpelledAsNamesAre(t *testing.T) {
	cfg := loadText(t, `sources: [{path: a, skip: [./lab, old/, "my apps/**", "**/{a,b}.yaml"]}]`)
	if got, want := cfg.Sources[0].Skip, (Patterns{"lab", "old", "my apps/**", "**/{a,b}.yaml"}); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAMistakeInASourceNamesTheFixAndNoSecret(t *testing.T) {
	mistakes := map[string]string{}
	for entry, want := range map[string]string{
		`{}`:                                       "needs path, git or exec",
		`{root: a}`:                                "needs path, git or exec",
		`""`:                                       "it is empty",
		`{path: a, exec: [b]}`:                     "takes no path",
		`{git: "https://x.io/a", exec: [b]}`:       "takes no path",
		`{path: a, ref: main}`:                     "ref belongs to git",
		`{git: "https://x.io/a", root: a}`:         "remove root",
		`"https://u:hunter2@x.io/a.git"`:           "like {git: URL",
		`{path: "git@x.io:a.git"}`:                 "like {git: URL",
		`{exec: helmfile template}`:                "like [helmfile, template]",
		`{exec: [helmfile template]}`:              "each argument",
		`{exec: [""]}`:                             "the program",
		`{path: prod, root: site}`:                 "is outside root",
		`{path: site2, root: site}`:                "is outside root",
		`{git: "https://x.io/a", path: a/../../b}`: "leads out of the repository",
		`{git: "https://x.io/a", path: 'a\b'}`:     `write it with "/"`,
		`{git: ./site}`:                            "goes in path",
		`{git: "u:hunter2@x.io/a"}`:                "expected a URL like",
		`{git: "https://u:hunter2%@x.io/a"}`:       "expected a URL like",
		`{git: "https://x.io/a//b"}`:               "the folder in path",
		`{git: "https://x.io/a?token=hunter2"}`:    "the branch in ref",
		`{git: "ssh://git:hunter2@x.io/a"}`:        "remove the password",
		`{git: "oci://x.io/a"}`:                    "begin the URL with https://",
		`{path: a, vars: [A=hunter2]}`:             `expected "key: value"`,
		`{path: a, vars: {A=hunter2}}`:             "a name alone",
		`{path: a, vars: {A: x,hunter2}}`:          "has no value",
		`{path: a, vars: {A: x,hunter2,hunter2}}`:  "comes twice",
		`{path: a, vars: {A: [hunter2]}}`:          "one value for each name",
		`{path: a, vars: {A: !hunter2 x}}`:         "one value for each name",
		`{path: a, skip: "[a"}`:                    "never closed",
		`{path: a, skip: "a, b"}`:                  "has a comma",
		`{path: a, skip: ../a}`:                    "would match nothing",
		`{path: a, skip: 'apps\lab'}`:              `write it with "/"`,
		`{path: a, skip: "!a"}`:                    "list only what is left out",
	} {
		mistakes["sources: ["+entry+"]"] = want
	}
	expectMistakes(t, mistakes)
}
