package appset

import (
	"iter"
	"regexp"
	"strings"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// leaves yields the generators in a list, with those of each matrix and merge in its place.
func leaves(generators any) iter.Seq[map[string]any] {
	return func(yield func(map[string]any) bool) {
		list, _ := generators.([]any)
		for _, item := range list {
			g, _ := item.(map[string]any)
			if !yieldLeaves(g, yield) {
				return
			}
		}
	}
}

func yieldLeaves(g map[string]any, yield func(map[string]any) bool) bool {
	for _, kind := range []string{"matrix", "merge"} {
		combined, ok := g[kind].(map[string]any)
		if !ok {
			continue
		}
		for leaf := range leaves(combined["generators"]) {
			if !yield(leaf) {
				return false
			}
		}
		return true
	}
	return yield(g)
}

var (
	// wholePath matches the parameter for a git generator's folder, at the start of a path.
	wholePath = regexp.MustCompile(`^\{\{-?\s*(path|\.path\.path)\s*-?\}\}`)
	action    = regexp.MustCompile(`(\{\{.*?\}\})+`)
)

// Globs returns what a path in a set's template may become. One that starts with a parameter of unknown depth has none.
func Globs(o *site.Object, path string) (globs []string) {
	paths := []string{path}
	if start := wholePath.FindString(path); start != "" {
		paths = nil
		for _, folder := range folderPatterns(o) {
			paths = append(paths, folder+path[len(start):])
		}
	}
	for _, path := range paths {
		if !strings.HasPrefix(path, "{{") {
			globs = append(globs, action.ReplaceAllString(path, "*"))
		}
	}
	return globs
}

func folderPatterns(o *site.Object) (patterns []string) {
	for g := range leaves(o.Get("spec", "generators")) {
		var git gitGenerator
		_ = site.Decode(g["git"], &git) // its reader reports that
		for _, directory := range git.Directories {
			if !directory.Exclude {
				patterns = append(patterns, directory.Path)
			}
		}
		for _, file := range git.Files {
			if end := strings.LastIndex(file.Path, "/"); end > 0 && !file.Exclude {
				patterns = append(patterns, file.Path[:end])
			}
		}
	}
	return patterns
}
