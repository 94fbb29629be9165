package kustomize

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// fluxIgnores are the folders and YAML files that Flux leaves out of every source:
// https://fluxcd.io/flux/components/source/gitrepositories/#excluding-files
var fluxIgnores = []string{
	".git/", ".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml",
	"codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml",
}

// addManifests stands in for the kustomization that Flux generates for a folder that has none.
func (l *loader) addManifests(dir tree.Path, ignored []gitignore.Pattern) {
	entries, err := dir.List()
	l.leaveOut(site.At(dir, 0), err)
	ignored = slices.Concat(ignored, ignoredIn(dir))
	matcher := gitignore.NewMatcher(ignored)
	for _, entry := range entries {
		child := dir.Join(entry.Name())
		extension := path.Ext(entry.Name())
		switch {
		case l.stopped(), matcher.Match(parts(child), entry.IsDir()):
		case entry.IsDir():
			l.addSubfolder(child, ignored)
		case extension == ".yaml", extension == ".yml":
			l.addManifest(child)
		}
	}
}

func (l *loader) addSubfolder(dir tree.Path, ignored []gitignore.Pattern) {
	at := site.At(dir, 0)
	switch {
	case l.scope.Excuses(at):
		l.leaveOut(at, errSkipped)
	case !Has(dir):
		dir.Use()
		l.addManifests(dir, ignored)
	case !IsComponent(dir):
		l.leaveOut(at, l.addBase(at, dir))
	}
}

func (l *loader) addManifest(file tree.Path) {
	manifest, err := l.openPath(file)
	l.leaveOut(site.At(file, 0), err)
	if err == nil && !manifest.isFolder() {
		l.addObjects(manifest, withMetadata)
	}
}

// withMetadata passes over the config files of tools, which often have an apiVersion and a kind too.
func withMetadata(_ site.Origin, _ *yaml.Node, objects []*site.Object) []*site.Object {
	return slices.DeleteFunc(objects, func(o *site.Object) bool { return o.Get("metadata") == nil })
}

// ignoredAbove returns the patterns that hold for a folder from outside it, the weakest first.
func ignoredAbove(dir tree.Path) (patterns []gitignore.Pattern) {
	if dir.Name != "." {
		return append(ignoredAbove(dir.Dir()), ignoredIn(dir.Dir())...)
	}
	for _, line := range fluxIgnores {
		patterns = append(patterns, gitignore.ParsePattern(line, nil))
	}
	return patterns
}

func ignoredIn(dir tree.Path) (patterns []gitignore.Pattern) {
	text, _ := dir.Join(".sourceignore").Text() // without it, more is read and not less
	for line := range strings.SplitSeq(string(text), "\n") {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			patterns = append(patterns, gitignore.ParsePattern(line, parts(dir)))
		}
	}
	return patterns
}

func parts(p tree.Path) []string {
	if p.Name == "." {
		return nil
	}
	return strings.Split(p.Name, "/")
}
