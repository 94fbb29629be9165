package kustomize

import (
	"strings"
	"testing"

	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

// urls has each with its repository, ref and path, and "file" if it may be one.
var urls = map[string]string{
	"github.com/o/r//a/b?ref=v1":                     "https://github.com/o/r v1 a/b",
	"github.com/o/r/a?version=v1&timeout=9":          "https://github.com/o/r v1 a",
	"git::https://git.test/o/r.git/a":                "https://git.test/o/r.git a",
	"https://git.test/group/sub/r.git?ref=main":      "https://git.test/group/sub/r.git main",
	"https://git.test/o/o.github.io//a":              "https://git.test/o/o.github.io a",
	"https://dev.azure.com/o/p/_git/r/a":             "https://dev.azure.com/o/p/_git/r a",
	"ssh://git@git.test:2222/o/r//a":                 "ssh://git@git.test:2222/o/r a",
	"ssh://git@github.com:o/r/a":                     "git@github.com:o/r a",
	"git@git.test:o/r.git//a?ref=v1":                 "git@git.test:o/r.git v1 a",
	"git@github.com/o/r":                             "git@github.com:o/r",
	"https://git.test/o/r/a?ref=v1":                  "https://git.test/o/r v1 a file",
	"https://github.com/o/r/releases/download/a.yml": "file",
	"https://files.test/install":                     "file",
	"file:///srv/r":                                  "",
	"../base":                                        "",
}

func TestEachFormOfURLIsUnderstood(t *testing.T) {
	for url, want := range urls {
		r := parseRemote(url)
		got := r.git.URL + " " + r.git.Name + " " + r.path
		if r.file != "" {
			got += " file"
		}
		if got = strings.Join(strings.Fields(got), " "); got != want {
			t.Errorf("%s is %q, want %q", url, got, want)
		}
	}
}

func FuzzRemoteIsNeverOnThisMachine(f *testing.F) {
	for url := range urls {
		f.Add(url)
	}
	f.Fuzz(func(t *testing.T, name string) {
		r := parseRemote(name)
		for _, url := range []string{r.git.URL, r.file} {
			if url != "" && (!isRemote(url) || strings.HasPrefix(strings.ToLower(url), "file:")) {
				t.Errorf("%q leads to %q", name, url)
			}
		}
	})
}

func TestRemotePartsAreBuiltInPlace(t *testing.T) {
	const repo = "https://git.test/o/r"
	build(t, sitetest.Case{
		Files: files{"local.yaml": podText("local", "r.test/local:1"), "kustomization.yaml": `resources:
- https://git.test/o/r/base?ref=v1
- https://files.test/install
components:
- https://git.test/o/r//part
images: [{name: r.test/a, newTag: "2"}]`},
		Remote: map[string]files{
			"https://files.test/install": {"": podText("b", "r.test/a:1")},
			repo: {
				"a.yaml":                  podText("a", "r.test/a:1"),
				"base/kustomization.yaml": "resources:\n- ../a.yaml\n- ../../local.yaml",
				"part/kustomization.yaml": "{kind: Component, images: [{name: r.test/a, newTag: '3'}]}",
			},
		},
	}, ".", Overlay{}).Expect(t,
		"image r.test/a:2 ("+repo+"//a.yaml:1)", "image r.test/a:2 (https://files.test/install:1)",
		"file https://files.test/install (kustomization.yaml:3)", "unresolved ("+repo+"//base/kustomization.yaml:3)",
		"warning (kustomization.yaml:2)", "warning (kustomization.yaml:5)")
}
