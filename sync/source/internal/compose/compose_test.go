package compose

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

type files = sitetest.Files

func read(t testing.TB, c sitetest.Case, name string) sitetest.Result {
	t.Helper()
	return c.Run(t, func(s *site.Scope, top tree.Path) { Read(s, top.Join(name)) })
}

func readDefault(t testing.TB, f files) sitetest.Result {
	t.Helper()
	return read(t, sitetest.Case{Files: f}, "compose.yaml")
}

var layered = files{
	"compose.yaml": `x-base: &base
  image: r.io/anchor:1
include:
  - sub/compose.yaml
  - {path: [other/a.yaml, other/b.yaml], env_file: other/vars}
services:
  merged: {<<: *base, profiles: [debug]}
  replaced: {image: r.io/old:1}
  removed: {image: r.io/removed:1}
  child: {extends: {file: lib/common.yaml, service: parent}}
  grandchild: {extends: child, image: r.io/own:1}
  included: {ports: ["80"]}
`,
	"compose.override.yaml": "services:\n  replaced:\n    image: r.io/new:1\n  removed: !reset null\n",
	"lib/common.yaml":       "services:\n  parent: {extends: {file: root.yaml, service: root}}\n  unused: {image: r.io/unused:1}\n",
	"lib/root.yaml":         "services:\n  root: {image: r.io/root:1}\n",
	"sub/compose.yaml":      "services:\n  included: {image: 'r.io/sub:${SUB}'}\n",
	"sub/.env":              "SUB=2\n",
	"other/a.yaml":          "services:\n  other: {image: r.io/a:1}\n",
	"other/b.yaml":          "services:\n  other: {image: 'r.io/b:${B}${SUB:-}'}\n",
	"other/vars":            "B=3\n",
}

func TestEachImageIsFoundWhereItIsWritten(t *testing.T) {
	readDefault(t, layered).Expect(t,
		"image r.io/anchor:1 (compose.yaml:2)", "image r.io/own:1 (compose.yaml:11)", "image r.io/new:1 (compose.override.yaml:3)",
		"image r.io/root:1 (lib/root.yaml:2)", "image r.io/sub:2 (sub/compose.yaml:2)", "image r.io/b:3 (other/b.yaml:2)")
}

func TestTheImagesAreThoseOfComposesOwnLoader(t *testing.T) {
	var want, got []string
	result := readDefault(t, layered)
	for _, image := range result.Images {
		got = append(got, image.Image)
	}
	dir := t.TempDir()
	for name, text := range layered {
		write(t, filepath.Join(dir, name), text)
	}
	names := []string{filepath.Join(dir, "compose.yaml"), filepath.Join(dir, "compose.override.yaml")}
	details := types.ConfigDetails{WorkingDir: dir, ConfigFiles: types.ToConfigFiles(names), Environment: types.Mapping{}}
	project, err := loader.LoadWithContext(t.Context(), details, loader.WithProfiles([]string{"*"}), func(o *loader.Options) { o.SetProjectName("p", true) })
	if err != nil {
		t.Fatal(err)
	}
	for _, service := range project.Services {
		want = append(want, service.Image)
	}
	slices.Sort(got)
	slices.Sort(want)
	if want = slices.Compact(want); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestUsesListsThePartsAndUsesNone(t *testing.T) {
	sitetest.Case{Files: layered}.Run(t, func(_ *site.Scope, top tree.Path) {
		parts := Uses(top.Join("compose.yaml"))
		want := "[compose.override.yaml sub/compose.yaml other/a.yaml other/b.yaml lib/common.yaml lib/root.yaml]"
		if fmt.Sprint(parts) != want || slices.ContainsFunc(parts, tree.Path.Used) {
			t.Errorf("got %v, want %s", parts, want)
		}
	})
}

func TestAnUnsetVariableMattersOnlyInAnImagesName(t *testing.T) {
	t.Setenv("FROM_PROCESS", "1")
	c := sitetest.Case{Source: config.Source{Vars: map[string]string{"TAG": "vars"}}, Files: files{
		".env": "TAG=env\nHOST=r.io\nFULL=${HOST}/full:${TAG}\nLOST=${NOWHERE}\n",
		"compose.yaml": `services:
  a: {image: "${FULL}", ports: ["${PORT:?}:80"], cpus: $CPUS, env_file: absent, volumes: ["${DATA}:/d"]}
  b: {image: "${PREFIX:+$PREFIX/}r.io/b:${OTHER:-default}"}
  c: {image: "r.io/c:${FROM_PROCESS}"}
  d: {image: "r.io/d:${NEEDED:?hunter2}"}
  e: {image: "r.io/e:1${LOST}"}
`}}
	result := read(t, c, "compose.yaml")
	result.Expect(t, "image r.io/full:vars (compose.yaml:2)", "image r.io/b:default (compose.yaml:3)",
		"unresolved (compose.yaml:4)", "unresolved (compose.yaml:5)", "unresolved (compose.yaml:6)")
	if !strings.Contains(result.Messages(), "r.io/d:${NEEDED} needs a variable") {
		t.Error(result.Messages())
	}
}

func TestSkipExcusesOneService(t *testing.T) {
	cfg := filepath.Join(t.TempDir(), "atoll.yaml")
	write(t, cfg, "sources: [{path: ., skip: [service/a]}]\n")
	loaded, err := config.Load(cfg)
	if err != nil {
		t.Fatal(err)
	}
	c := sitetest.Case{Source: loaded.Sources[0], Files: files{"compose.yaml": "services:\n  a: {image: $UNSET}\n  b: {image: r.io/b:1}\n"}}
	read(t, c, "compose.yaml").Expect(t, "excused (compose.yaml:2)", "image r.io/b:1 (compose.yaml:3)")
}

func TestABuiltServiceBringsItsBasesAndNotItsName(t *testing.T) {
	readDefault(t, files{
		".env": "V=2\n",
		"compose.yaml": `name: shop
services:
  app:
    image: r.io/app
    build:
      context: app
      target: run
      args: [V, UNSET]
      additional_contexts: [tools=docker-image://r.io/tools:1, lib=service:inline]
  worker: {image: "r.io/app:latest"}
  second: {image: shop-inline}
  inline:
    build:
      dockerfile_inline: |
        FROM r.io/app
        COPY --from=r.io/inline:1 / /
  pulled: {image: r.io/pulled:1, pull_policy: always, extends: {file: lib/c.yaml, service: s}}
  local: {image: mine, pull_policy: never}
`,
		"app/Dockerfile": "ARG V=1 UNSET=u\nFROM r.io/base:$V$UNSET AS run\nCOPY --from=tools / /\nCOPY --from=lib / /\nFROM r.io/test:1\n",
		"lib/c.yaml":     "services:\n  s: {build: .}\n",
		"lib/Dockerfile": "FROM r.io/lib:1\n",
	}).Expect(t, "image r.io/base:2u (app/Dockerfile:2)", "image r.io/tools:1 (compose.yaml:9)", "image r.io/inline:1 (compose.yaml:16)",
		"image r.io/pulled:1 (compose.yaml:17)", "image r.io/lib:1 (lib/Dockerfile:1)", "warning (compose.yaml:18)")
}

func TestAnOverrideCanResetOrReplaceABuild(t *testing.T) {
	readDefault(t, files{
		"compose.yaml":         "services:\n  a: {image: r.io/a:1, build: .}\n  b: {build: {context: ., args: {V: 1}}}\n",
		"compose.override.yml": "services:\n  a: {build: !reset null}\n  b: {build: !override {context: .}}\n",
		"Dockerfile":           "ARG V=0\nFROM r.io/base:$V\n",
	}).Expect(t, "image r.io/a:1 (compose.yaml:2)", "image r.io/base:0 (Dockerfile:2)")
}

func TestVolumesHooksAndJobsNameImagesToo(t *testing.T) {
	readDefault(t, files{"compose.yaml": `services:
  a:
    image: r.io/a:1
    volumes: [./x:/x, {type: image, source: r.io/data:1, target: /d}, {type: bind, source: ., target: /b, read_only: $RO}]
    pre_start: [{image: r.io/init:1}]
    models: [llm]
  b: {provider: {type: cloud}}
jobs:
  c: {image: r.io/job:1}
`}).Expect(t, "image r.io/a:1 (compose.yaml:3)", "image r.io/data:1 (compose.yaml:4)", "image r.io/init:1 (compose.yaml:5)",
		"warning (compose.yaml:3)", "warning (compose.yaml:7)", "image r.io/job:1 (compose.yaml:9)")
}

func TestAFileThatNeedsTheBaseIsReadOnTopOfIt(t *testing.T) {
	c := sitetest.Case{Files: files{
		"compose.yaml":      "services:\n  app: {build: {context: app, target: dev}}\n  db: {image: r.io/db:1}\n",
		"compose.prod.yaml": "services:\n  app: {build: {target: prod}}\n",
		"stack.yml":         "services:\n  web: {image: r.io/web:1}\n",
		"app/Dockerfile":    "FROM r.io/dev:1 AS dev\nFROM r.io/prod:1 AS prod\n",
	}}
	read(t, c, "compose.prod.yaml").Expect(t, "image r.io/db:1 (compose.yaml:3)", "image r.io/dev:1 (app/Dockerfile:1)", "image r.io/prod:1 (app/Dockerfile:2)")
	read(t, c, "stack.yml").Expect(t, "image r.io/web:1 (stack.yml:2)")
}

func TestComposeFileTakesThePlaceOfTheOverride(t *testing.T) {
	readDefault(t, files{
		".env":                  "COMPOSE_FILE=compose.yaml:deploy/site.yaml\n",
		"compose.yaml":          "services:\n  a: {image: r.io/a:1}\n",
		"compose.override.yaml": "services:\n  a: {image: r.io/a:2}\n",
		"deploy/site.yaml":      "services:\n  a: {image: r.io/a:3}\n",
	}).Expect(t, "image r.io/a:3 (deploy/site.yaml:2)")
}

func TestGitIncludesAndContextsAreFetchedOrUnresolved(t *testing.T) {
	c := sitetest.Case{Files: files{"compose.yaml": "include: ['https://git.example.com/r.git#v1:stack']\nservices:\n  a: {build: 'https://git.example.com/r.git#:app'}\n"}}
	read(t, c, "compose.yaml").Expect(t, "unresolved (compose.yaml:1)", "unresolved (compose.yaml:3)")
	c.Remote = map[string]files{"https://git.example.com/r.git": {"stack/compose.yaml": "services:\n  b: {image: r.io/b:1}\n", "app/Dockerfile": "FROM r.io/a:1\n"}}
	read(t, c, "compose.yaml").Expect(t, "warning (compose.yaml:1)", "warning (compose.yaml:3)",
		"image r.io/b:1 (https://git.example.com/r.git//stack/compose.yaml:2)", "image r.io/a:1 (https://git.example.com/r.git//app/Dockerfile:1)")
}

func TestNoKeyOrLinkLeadsOutOfTheTree(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "site")
	write(t, filepath.Join(outside, "other.yaml"), "services:\n  s: {image: r.io/outside:1}\n")
	write(t, filepath.Join(outside, "Dockerfile"), "FROM r.io/outside:2\n")
	write(t, filepath.Join(dir, "compose.yaml"), "include:\n- ../other.yaml\n- link.yaml\nservices:\n  a: {extends: {file: "+outside+"/other.yaml, service: s}}\n  b: {build: ..}\n")
	if err := os.Symlink("../other.yaml", filepath.Join(dir, "link.yaml")); err != nil {
		t.Fatal(err)
	}
	sitetest.Case{}.RunIn(t, dir, func(s *site.Scope, top tree.Path) { Read(s, top.Join("compose.yaml")) }).
		Expect(t, "unresolved (compose.yaml:2)", "unresolved (compose.yaml:3)", "unresolved (compose.yaml:5)", "unresolved (compose.yaml:6)")
}

func TestPrintedTextHasAbsoluteContexts(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "app", "Dockerfile"), "FROM r.io/base:1\n")
	text := []byte(`{"services": {"a": {"image": "r.io/a:1"}, "b": {"build": {"context": "` + dir + `/app"}}}}`)
	at := site.Origin{Position: config.Position{File: "stdin"}}
	sitetest.Case{}.RunIn(t, dir, func(s *site.Scope, top tree.Path) { ReadText(s, text, at, top) }).
		Expect(t, "image r.io/a:1 (stdin:1)", "image r.io/base:1 (app/Dockerfile:1)")
	sitetest.Case{}.Run(t, func(s *site.Scope, _ tree.Path) { ReadText(s, text, at, tree.Path{}) }).
		Expect(t, "image r.io/a:1 (stdin:1)", "unresolved (stdin:1)")
}

func TestAFaultIsUnresolvedAndQuotesNoValue(t *testing.T) {
	const good = "services:\n  ok: {image: r.io/ok:1}\n"
	for name, f := range map[string]files{
		"an empty file":        {"compose.yaml": ""},
		"a half-saved file":    {"compose.yaml": good + "  a: {image: 'hunter2"},
		"no image":             {"compose.yaml": good + "  a:\n"},
		"a wrong type":         {"compose.yaml": good + "  a: {build: [hunter2]}\n"},
		"a stray sign":         {"compose.yaml": good + "  a: {build: {args: {A: 'hunter2${'}}}\n"},
		"a broken .env":        {"compose.yaml": good, ".env": "A=\"hunter2\n"},
		"a .env that doubles":  {"compose.yaml": good, ".env": "A=hunter2\n" + strings.Repeat("A=$A$A\n", 60)},
		"a cycle of includes":  {"compose.yaml": good + "include: [compose.yaml]\n"},
		"a cycle of extends":   {"compose.yaml": good + "  a: {extends: a}\n"},
		"a cycle of aliases":   {"compose.yaml": good + "  a: &a {build: {args: *a}}\n"},
		"a missing Dockerfile": {"compose.yaml": good + "  a: {build: .}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			result := readDefault(t, f)
			if len(result.Unresolved) != 1 || strings.Contains(result.Messages(), "hunter2") {
				t.Errorf("got %s", result.Messages())
			}
		})
	}
}

func TestAFileIsKnownByItsNameOrItsShape(t *testing.T) {
	all := files{
		"yes/compose.yaml":           "servi",
		"yes/compose.dev.yaml":       "services:\n  a: {ports: []}\n",
		"yes/stack.yml":              "version: '3'\nservices:\n  a: {image: a}\n",
		"yes/broken.yml":             "services:\n  a:\n    image: 'a\n",
		"yes/x/compose.override.yml": "services:\n  a: {image: a}\n",
		"no/values.yaml":             "services:\n  a: {image: {repository: a}}\n",
		"no/more-values.yaml":        "replicas: 1\nservices:\n  a: {image: a}\n",
		"no/gitlab.yml":              "services:\n  - postgres\n",
		"no/docker-compose.yml":      "on: push\njobs: {}\n",
		"no/compose.yml":             "---\n- name: a task\n",
		"no/compose.override.yaml":   "services:\n  a: {image: a}\n",
	}
	sitetest.Case{Files: all}.Run(t, func(_ *site.Scope, top tree.Path) {
		for name, text := range all {
			if got := Is(top.Join(name), []byte(text)); got != strings.HasPrefix(name, "yes/") {
				t.Errorf("%s: got %t", name, got)
			}
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(layered["compose.yaml"], "A=${B:-c}\n")
	f.Add("services:\n  a: {build: {dockerfile_inline: FROM a, additional_contexts: {b: 'docker-image://c'}}, volumes: [{type: image, source: $A, target: /}]}\n", "A=b")
	f.Fuzz(func(t *testing.T, text, env string) {
		for _, image := range readDefault(t, files{"compose.yaml": text, ".env": env}).Images {
			if image.From.Line < 1 || site.IsUnknown(image.Image) {
				t.Errorf("got %v", image)
			}
		}
	})
}
