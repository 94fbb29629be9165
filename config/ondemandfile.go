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

// AllowsFile reports whether clients may make Atoll fetch a plain file. A pattern that may be meant for images or
// charts alone must name the host, or "*.corp" would open every internal website.
func (o OnDemand) AllowsFile(name naming.File) bool {
	withHost := slices.DeleteFunc(slices.Clone(o.patterns), func(p pattern) bool { return !p.namesHost() })
	return coversFile(o.files, name) || coversFile(withHost, name)
}

// AllowsLoginFor reports whether such a file may be fetched with its host's login. That takes a pattern for files,
// since a login for images or charts often reads source code, tokens and an API too.
func (o OnDemand) AllowsLoginFor(name naming.File) bool { return coversFile(o.files, name) }

// FileHosts is [OnDemand.Hosts] with those of the patterns for files.
func (o OnDemand) FileHosts() []string {
	return OnDemand{patterns: slices.Concat(o.patterns, o.files)}.Hosts()
}

// coversFile is false for the registries of the default set, even where the user names them.
func coversFile(patterns []pattern, name naming.File) bool {
	return !IsPublicRegistry(name.Host()) && PlainPath(name) &&
		slices.ContainsFunc(patterns, func(p pattern) bool { return p.matchesFile(name) })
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
