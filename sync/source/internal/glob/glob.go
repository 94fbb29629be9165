// Package glob finds files and folders by the kinds of pattern that the tools have.
// A folder that cannot be read, such as a Git submodule, is reported if a match could lie in it, and the rest is still found.
package glob

import (
	"math"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/atoll/atoll/config/problem"
)

const (
	maxLength = 4096
	// maxAlternatives bounds the ways through a pattern's braces, each of which a match may try.
	maxAlternatives = 10_000
)

// Has reports whether a path is a pattern.
func Has(name string) bool { return strings.ContainsAny(name, "*?[") }

// Check refuses a pattern that would take too long to match.
func Check(pattern string) error {
	groups := float64(strings.Count(pattern, "{"))
	commas := float64(strings.Count(pattern, ","))
	// The product is largest if all groups have as many commas.
	if len(pattern) > maxLength || math.Pow(commas/max(groups, 1)+1, groups) > maxAlternatives {
		return problem.New("", "a pattern passes the limit of %d bytes or %d alternatives", maxLength, maxAlternatives).
			Fix("write a simpler one")
	}
	return nil
}

// Match reports whether name fits a pattern in which * also matches a slash. A malformed pattern matches nothing.
func Match(pattern, name string) bool {
	hideSlashes := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	matches, _ := doublestar.Match(hideSlashes(pattern), hideSlashes(name))
	return matches
}

// MayMatchUnder reports whether the start of a pattern for [Match] allows a name in a folder.
func MayMatchUnder(pattern, folder string) bool {
	wildcard := strings.IndexAny(pattern, `*?[{\`)
	if wildcard < 0 {
		return strings.HasPrefix(pattern, folder+"/")
	}
	return strings.HasPrefix(pattern[:wildcard], folder+"/") || strings.HasPrefix(folder+"/", pattern[:wildcard])
}

// MatchesAllUnder reports whether a pattern for [Match] takes a folder whole, as FOLDER/* does.
func MatchesAllUnder(pattern, folder string) bool {
	return Match(pattern, folder+"/") && Match(pattern, folder+"/any/name")
}

// mayHold reports whether a match could lie in a folder, for a pattern in which only ** and braces may span a slash.
func mayHold(pattern, folder string) bool {
	parts := strings.Split(pattern, "/")
	for i, name := range strings.Split(folder, "/") {
		if parts[i] == "**" || strings.Contains(parts[i], "{") {
			return true
		}
		if i == len(parts)-1 || !doublestar.MatchUnvalidated(parts[i], name) {
			return false
		}
	}
	return true
}
