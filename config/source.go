package config

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// Source is one entry of sources: files that describe a site. It has a Path, a Git, or an Exec.
type Source struct {
	Position Position

	// Path is a folder or a file. Beside Git it is inside that repository, has "/" between its
	// parts, and is "." for all of it. Otherwise it is absolute.
	Path string
	// Root, if set, is the absolute folder that Flux's and Argo CD's paths start from. No file outside it is read.
	Root string
	// Git is a repository's URL, and Ref its branch, tag or commit, or "" for its default branch.
	Git, Ref string
	// Exec is a command and its arguments. It runs in the config's folder.
	Exec []string

	// Vars are the values of variables that only the site knows.
	Vars map[string]string
	// Skip holds the patterns of files and objects that are left out.
	Skip Patterns

	// Template has what the entry says of each chart and image that it leads to:
	// KubeVersion, Images, and what [Chart.Skips].
	Template Chart
}

// Patterns are valid globs, in which ** crosses "/".
type Patterns []string

// Match reports whether any of the patterns matches name.
func (p Patterns) Match(name string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}
