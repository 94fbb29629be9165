package argocd

import (
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

const (
	other       = "https://git.example.com/other.git"
	inSubmodule = "unresolved (" + other + "//apps/lib:1)"
)

// besideSubmodule reads an object that names a repository in which apps/lib is one.
func besideSubmodule(t *testing.T, object string, skip ...string) sitetest.Result {
	t.Helper()
	return run(t, sitetest.Case{
		Files:  files{"app.yaml": object},
		Source: config.Source{Skip: skip},
		Remote: map[string]files{other: {
			"apps/lib/" + sitetest.Submodule: "",
			"apps/web/base/pod.yaml":         pod("r.io/web:1"),
			"apps/web/config.txt":            "a: 1",
			"apps/values.txt":                "a: 1",
		}},
	})
}

func TestASubmoduleInADirectoryIsUnresolvedOnlyIfItsFilesWouldBeTaken(t *testing.T) {
	const image = "image r.io/web:1 (" + other + "//apps/web/base/pod.yaml:1)"
	source := func(options string) string {
		return app("source: {repoURL: '" + other + "', path: apps, directory: {" + options + "}}")
	}
	for options, want := range map[string][]string{
		"recurse: false":                          {warning},
		"recurse: true":                           {warning, image, inSubmodule},
		"recurse: true, exclude: 'lib/*.json'":    {warning, image, inSubmodule},
		"recurse: true, include: '*/pod.yaml'":    {warning, image, inSubmodule},
		"recurse: true, exclude: '{lib/*,other}'": {warning, image},
		"recurse: true, include: 'web/*'":         {warning, image},
	} {
		t.Run(options, func(t *testing.T) { besideSubmodule(t, source(options)).Expect(t, want...) })
	}
	if r := besideSubmodule(t, source("recurse: true"), "apps/lib"); len(r.Unresolved) > 0 {
		t.Errorf("skip does not excuse it:\n%s", r.Messages())
	}
}

func TestASubmoduleIsUnresolvedOnlyIfAGeneratorCouldMatchInIt(t *testing.T) {
	for patterns, matters := range map[string]bool{
		"directories: [{path: 'apps/*'}]":                                       false,
		"directories: [{path: 'apps/*/*'}]":                                     true,
		"directories: [{path: 'apps/lib/*'}, {path: apps/web}]":                 true,
		"directories: [{path: 'apps/w*/*'}, {path: 'apps/*/x', exclude: true}]": false,
		"files: [{path: 'apps/*.txt'}]":                                         false,
		"files: [{path: 'apps/**/config.txt'}]":                                 true,
	} {
		t.Run(patterns, func(t *testing.T) {
			want := []string{warning, webLine}
			if matters {
				want = append(want, inSubmodule)
			}
			besideSubmodule(t, appSet("\ngenerators: [{git: {repoURL: '"+other+"', "+patterns+"}}]"+installing("web", "1.0.0"))).Expect(t, want...)
		})
	}
}

func TestASubmoduleIsUnresolvedOnlyIfValueFilesCouldMatchInIt(t *testing.T) {
	for pattern, want := range map[string][]string{
		"apps/*.txt":   {warning, webLine},
		"apps/*/*.txt": {warning, webLine, inSubmodule},
	} {
		r := besideSubmodule(t, app("sources: [{repoURL: '"+other+"', ref: v}, {"+web+", helm: {valueFiles: ['$v/"+pattern+"']}}]"))
		r.Expect(t, want...)
		r.ExpectValues(t, "a: 1")
	}
}
