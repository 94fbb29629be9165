package config

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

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
	// KubeVersion, Images, ExtraImagesByName, and what [Chart.Skips].
	Template Chart
}

// DefaultSource returns what an entry at a position has where it sets no key. The caller says what it reads.
func DefaultSource(cfg *Config, at Position) Source {
	return Source{Position: at, Template: Chart{Position: at, Images: ImagesNeeded, KubeVersion: cfg.KubeVersion}}
}

var backslashInPath = regexp.MustCompile(`\\[\w.]`)

// ParseSkip checks one pattern of skip, and spells it as names are spelled when they are matched.
func ParseSkip(s string) (string, error) {
	pattern := path.Clean(s)
	switch {
	case s == "":
		return "", errNoText
	case !doublestar.ValidatePattern(pattern):
		return "", errOpenPattern
	case backslashInPath.MatchString(s):
		return "", fmt.Errorf(`%q has a backslash, which only escapes a sign such as *; write it with "/"`, s)
	case hasLooseComma(pattern):
		return "", fmt.Errorf("%q has a comma; write several patterns one by one, or in braces like {a,b}", s)
	case path.IsAbs(pattern) || strings.HasPrefix(pattern+"/", "../"):
		return "", fmt.Errorf(`%q would match nothing; write it from the source's folder or its root, like apps/lab or "**/lab"`, s)
	case strings.HasPrefix(pattern, "!"):
		return "", errors.New(`a leading "!" does not turn a pattern around; list only what is left out`)
	}
	return pattern, nil
}
