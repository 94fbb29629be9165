package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

var braces = regexp.MustCompile(`\{.*\}`)

// hasLooseComma reports whether pattern has a comma outside braces.
func hasLooseComma(pattern string) bool {
	return strings.Contains(braces.ReplaceAllString(pattern, ""), ",")
}

var errOpenPattern = errors.New("the pattern has a bracket or brace that is never closed; close or remove it")

func checkGlob(pattern string) error {
	switch {
	case pattern == "":
		return errNoText
	case !doublestar.ValidatePattern(pattern):
		return errOpenPattern
	case strings.Contains(pattern, " ") || hasLooseComma(pattern):
		return fmt.Errorf("%q has a space or a comma, which no name has; write several patterns as a list, like [a, b]", pattern)
	}
	return nil
}

func isGlob(name string) bool { return strings.ContainsAny(name, "*?[{") }

// starsToRegexp returns a regular expression for text, with anything in the place of each *.
func starsToRegexp(text, anything string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, anything)
}

// covers reports whether glob matches path or a folder above it.
func covers(glob, path string) bool {
	return glob == "" || doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob+"/**", path)
}

// Patterns are valid globs, in which ** crosses "/".
type Patterns []string

// Match reports whether any of the patterns matches name.
func (p Patterns) Match(name string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}
