package site

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
)

var placeholder = regexp.MustCompile(`atoll-unknown-([a-z0-9-]*?)-x`)

// A placeholder ends at the first "-x", whatever follows it, so its name has escapedX in place of that.
const escapedX = "--0x"

// Unknown returns the placeholder for a value that cannot be had. It passes for a host, a name
// and a tag, so that a chart renders with it and shows where it ends up.
func Unknown(name string) string { return mirror.Unknown(name) }

// IsUnknown reports whether text has a placeholder in it.
func IsUnknown(text string) bool { return strings.Contains(text, "atoll-unknown-") }

// Readable returns text with ${NAME} for each placeholder.
func Readable(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(found string) string {
		name := strings.ReplaceAll(placeholder.ReplaceAllString(found, "$1"), escapedX, "-x")
		return "${" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "}"
	})
}

// Fill returns text with the source's vars in place of the placeholders that show their names.
func (s *Scope) Fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(found string) string {
		for _, name := range slices.Sorted(maps.Keys(s.Vars())) {
			if Unknown(name) == found {
				return s.Vars()[name]
			}
		}
		return found
	})
}

// Unknowns reports whether a cluster may add to the release's values, and returns the vars that stand in
// for those. An entry under charts has all its values in the config.
func (r *Release) Unknowns() (possible bool, vars map[string]string) {
	typed := r.Parent == nil && r.origin.Path.Tree == nil && r.origin.Position == r.scope.entry.Position
	return !typed, r.scope.Vars()
}

// CheckKnown returns an error if a name has a placeholder in it. what is like "its image".
func CheckKnown(what, name string) error {
	if !IsUnknown(name) {
		return nil
	}
	return problem.New("", "%s %s needs a value that is encrypted, or set only in the cluster", what, Readable(name)).
		Fix("give it under the source's vars")
}
