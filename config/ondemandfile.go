package config

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/atoll/atoll/config/naming"
)

// AllowsFile reports whether clients may make Atoll fetch a plain file. The hosts of the
// default set are registries, of which none is fetched, even where the user names them.
func (o OnDemand) AllowsFile(name naming.File) bool { return len(o.patternsOf(name)) > 0 }

// NamesFolderOf reports whether a pattern that allows a file spells out the start of its path.
func (o OnDemand) NamesFolderOf(name naming.File) bool {
	return slices.ContainsFunc(o.patternsOf(name), func(p pattern) bool { return p.path != "" && len(p.written) > 0 })
}

func (o OnDemand) patternsOf(name naming.File) []pattern {
	if slices.Contains(publicRegistries, name.Host()) || !PlainPath(name) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.patterns), func(p pattern) bool { return !p.matchesFile(name) })
}

// matchesFile goes by the path that the upstream is asked for, since the file's name at Atoll folds
// case and punctuation. Some servers take %2F for a slash and others do not, so both readings must match.
func (p pattern) matchesFile(name naming.File) bool {
	return doublestar.MatchUnvalidated(p.host, name.Host()) &&
		covers(strings.ReplaceAll(p.spelled, escapedSlash, "/"), name.Path()[1:]) &&
		covers(p.spelled, unescapedSegments(name.URL().EscapedPath()[1:]))
}

const escapedSlash = "%2F"

// unescapedSegments undoes the escapes in path, but for those of a slash.
func unescapedSegments(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if plain, err := url.PathUnescape(segment); err == nil {
			segments[i] = strings.ReplaceAll(plain, "/", escapedSlash)
		}
	}
	return strings.Join(segments, "/")
}

// PlainPath reports whether every server reads a file's path as a pattern does. Some take "\" for a
// slash, drop what follows ";", decode twice, or trim the dots and spaces at a segment's end.
func PlainPath(name naming.File) bool {
	path := name.Path()
	onlyDots := func(segment string) bool { return strings.Trim(segment, ". ") == "" }
	return utf8.ValidString(path) && !strings.ContainsAny(path, `\;%?#`) && !strings.ContainsFunc(path, unicode.IsControl) &&
		!slices.ContainsFunc(strings.Split(path[1:], "/"), onlyDots)
}
