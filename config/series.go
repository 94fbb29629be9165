package config

import (
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/atoll/atoll/config/naming"
)

// VersionTag is a tag as gc.keep counts it.
//
// Each form of tag is a series of its own, so that a floating tag pushes out no release, and a
// prerelease no stable version. 1.10.0 and v1.9.0 share one, but 1.10, 1, 2026.01.15, build-17,
// 1.2-alpine, 2.0.0-rc.1 and sha-3f9c2ab are each in another.
type VersionTag struct {
	// Series is the same for the tags that take each other's place, such as 1.2.3-alpine and 1.3.0-alpine.
	Series string
	// Commit means that the tag has, or may have, a commit's hash, which says nothing of its age.
	Commit bool

	image tag
	chart *semver.Version
}

const (
	// someNumber and someHash stand in a series for what differs between its tags. No tag can spell them.
	someNumber = "#"
	someHash   = "%"

	// shortHash is the length of the shortest hash that Git shows.
	shortHash = 7
)

var (
	tagWord          = regexp.MustCompile(`[0-9A-Za-z]+`)
	hashWord         = regexp.MustCompile(`^g?[0-9a-f]{7,64}$`) // git describe adds the g
	dottedNumber     = regexp.MustCompile(`\d+(\.\d+)*`)
	countingSuffix   = regexp.MustCompile(`^[-\d.%]+$|-r\d+$`)
	preReleaseNumber = regexp.MustCompile(`(?i)(\b(?:alpha|beta|rc|preview|pre|dev|snapshot|nightly|canary|build)|^[ab])[-._]?\d[\d.]*`)
)

// ParseVersionTag reads a tag of a chart or of an image. It reports false for one that is a name, such as latest.
func ParseVersionTag(text string, ofChart bool) (VersionTag, bool) {
	if naming.AttachmentTag(text) || naming.FileTag(text) {
		return VersionTag{}, false
	}
	masked, commit := maskHashes(text)
	v := VersionTag{Commit: commit}
	if ofChart {
		return v.ofChart(text)
	}
	v.image = parseTag(masked)
	t := v.image
	switch {
	case t.numbers == nil:
		v.Series = masked
		return v, commit
	case t.prefix != "" && !strings.ContainsAny(t.prefix[len(t.prefix)-1:], "-_.") && !strings.HasSuffix(t.prefix, "-v"):
		v.Series = masked // the number of jdk17 or arm64 is a part of the name
		v.image = tag{}
		return v, commit
	}
	v.Series = t.series()
	return v, true
}

// maskHashes puts someHash in place of each hash. A long number is left, and only may be one.
func maskHashes(text string) (masked string, commit bool) {
	masked = tagWord.ReplaceAllStringFunc(text, func(word string) string {
		if !hashWord.MatchString(word) || !strings.ContainsAny(word, digits) {
			return word
		}
		commit = true
		if leadingDigits(word) == word {
			return word
		}
		return someHash
	})
	return masked, commit
}

// ofChart puts all stable versions in one series, as Helm does.
func (v VersionTag) ofChart(text string) (VersionTag, bool) {
	version, err := semver.NewVersion(naming.Version(text))
	if err != nil {
		return VersionTag{}, false
	}
	preRelease, _ := maskHashes(version.Prerelease())
	metadata, _ := maskHashes(version.Metadata())
	v.Series = "chart " + dottedNumber.ReplaceAllString(preRelease, someNumber)
	if !naming.FullVersion(version.Original()) {
		v.Series += " floating"
	}
	v.chart = semver.New(version.Major(), version.Minor(), version.Patch(), preRelease, metadata)
	return v, true
}

// series tells 1.2.3 from the floating 1.2, and both from a date.
func (t tag) series() string {
	numbers := strings.Repeat(someNumber, len(t.numbers))
	if len(t.numbers[0]) >= shortHash {
		numbers = "serial " + numbers
	} else if len(t.numbers) > 1 && len(t.numbers[0]) >= yearDigits {
		numbers = "date " + numbers
	}
	build := t.build
	if build != "" && !t.namedBuild() {
		build = someNumber
	}
	suffix := countingSuffix.ReplaceAllStringFunc(t.suffix, func(s string) string { return dottedNumber.ReplaceAllString(s, someNumber) })
	suffix = preReleaseNumber.ReplaceAllString(suffix, "${1}"+someNumber)
	return strings.Join([]string{t.prefix, numbers, build, suffix}, " ")
}

// Compare orders the tags of one series, newest first. It gives 0 for those that differ only in a hash, or in spelling.
func (v VersionTag) Compare(other VersionTag) int {
	if v.chart != nil {
		return CompareVersions(v.chart, other.chart)
	}
	if v.image.key() == other.image.key() {
		return 0
	}
	return compareTags(v.image, other.image)
}
