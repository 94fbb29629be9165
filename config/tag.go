package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// SortTags puts an image's tags in the order in which latest counts them, newest first.
// But a store has only some of them, so a number that could be a major version is taken for one.
func SortTags(tags []string) {
	parsed := make([]tag, len(tags))
	for i, text := range tags {
		parsed[i] = parseTag(text)
	}
	slices.SortFunc(parsed, compareTags)
	for i, t := range parsed {
		if t.kind == numberTag && t.couldBeMajor(parsed[0]) {
			parsed[i].kind = parsed[0].kind
		}
	}
	slices.SortFunc(parsed, compareTags)
	for i, t := range parsed {
		tags[i] = t.text
	}
}

// tag is an image's tag in its parts, as in jdk-21.0.5_11-alpine.
type tag struct {
	text    string
	prefix  string   // "jdk-"; a "v" alone is none
	numbers []string // 21, 0 and 5
	build   string   // "11"
	suffix  string   // "-alpine"

	kind  tagKind
	stage stage
}

// tagKind ranks tags whose numbers cannot be compared with one another's.
type tagKind int

const (
	wordTag    tagKind = iota // latest
	namedTag                  // build-11, 3.14.0a2 or 608a111
	numberTag                 // 17, 608111629 or 20240101.2
	versionTag                // 17.2, v2 or 2024.01.15-alpine
)

// stage ranks the tags of one version by their suffix.
type stage int

const (
	preRelease stage = iota // -rc1
	variant                 // -alpine
	noSuffix
	revision // -r1
)

// yearDigits is the length of the longest first number that a version has.
const yearDigits = 4

var (
	tagParts         = regexp.MustCompile(`(?s)^(\D*)(\d+(?:\.\d+)*)(?:[_+]([0-9A-Za-z.]+))?(.*)$`)
	preReleaseSuffix = regexp.MustCompile(`(?i)(^|[-.])(alpha|beta|rc|pre|preview|dev|snapshot|nightly|canary)([-._\d]|$)|^[ab]\d+(-|$)`)
	revisionSuffix   = regexp.MustCompile(`^-r\d+$`)
	lastNumber       = regexp.MustCompile(`(-r|[-.])?\d+$`)
)

func parseTag(text string) tag {
	parts := tagParts.FindStringSubmatch(text)
	if parts == nil {
		return tag{text: text, prefix: text}
	}
	t := tag{text: text, prefix: parts[1], build: parts[3], suffix: parts[4], stage: stageOf(parts[4])}
	for number := range strings.SplitSeq(parts[2], ".") {
		t.numbers = append(t.numbers, withoutLeadingZeros(number))
	}
	marked := t.prefix == "v"
	if marked {
		t.prefix = ""
	}
	switch {
	case t.prefix != "" || t.suffix != "" && t.suffix[0] != '-':
		t.kind = namedTag
	case len(t.numbers[0]) > yearDigits || len(t.numbers) == 1 && !marked:
		t.kind = numberTag
	default:
		t.kind = versionTag
	}
	return t
}

func withoutLeadingZeros(number string) string {
	return cmp.Or(strings.TrimLeft(number, "0"), "0")
}

func stageOf(suffix string) stage {
	switch {
	case suffix == "":
		return noSuffix
	case revisionSuffix.MatchString(suffix):
		return revision
	case preReleaseSuffix.MatchString(suffix):
		return preRelease
	default:
		return variant
	}
}

// number returns the tag's number at index i, where 1.2 is 1.2.0.
func (t tag) number(i int) string {
	if i < len(t.numbers) {
		return t.numbers[i]
	}
	return "0"
}

// couldBeMajor reports whether a number is no longer than the first of the newest tag, as 17 is beside 16.4.
func (t tag) couldBeMajor(newest tag) bool { return len(t.numbers[0]) <= len(newest.numbers[0]) }

// namedBuild reports whether the build has letters. Such a build may be a platform, as in 1.2.3_arm64.
func (t tag) namedBuild() bool { return strings.Trim(t.build, digits+".") != "" }

// compareTags is a total order, newest first. A floating tag comes after those that it stands for.
func compareTags(a, b tag) int {
	if order := cmp.Or(cmp.Compare(b.kind, a.kind), cmp.Compare(b.prefix, a.prefix)); order != 0 {
		return order
	}
	for i := range max(len(a.numbers), len(b.numbers)) {
		if order := compareNumbers(b.number(i), a.number(i)); order != 0 {
			return order
		}
	}
	return cmp.Or(
		cmp.Compare(b.stage, a.stage),
		cmp.Compare(len(b.numbers), len(a.numbers)),
		compareBuilds(b, a),
		compareNaturally(b.suffix, a.suffix),
		cmp.Compare(a.text, b.text),
	)
}

// compareBuilds ranks 1.2.3 above 1.2.3_arm64, and below 1.2.3_1.
func compareBuilds(a, b tag) int {
	switch {
	case a.namedBuild() == b.namedBuild():
		return compareNaturally(a.build, b.build)
	case a.namedBuild():
		return -1
	default:
		return 1
	}
}

// tagKey is the same for all spellings of a tag, such as 1.2.3 and v1.2.3.
type tagKey struct{ prefix, numbers, build, suffix string }

func (t tag) key() tagKey {
	return tagKey{t.prefix, strings.Join(t.numbers, "."), t.build, t.suffix}
}

func (k tagKey) withoutBuild() tagKey {
	k.build = ""
	return k
}

// aliases returns the keys of the tag and of the floating tags that may stand for it.
// For 17.2-alpine3.21 those include 17-alpine3.21, 17.2-alpine and 17-alpine.
func (t tag) aliases() []tagKey {
	keys := []tagKey{t.key()}
	for _, suffix := range t.shorterSuffixes() {
		for i := range t.numbers {
			keys = append(keys, tagKey{prefix: t.prefix, numbers: strings.Join(t.numbers[:i+1], "."), suffix: suffix})
		}
	}
	return keys
}

// shorterSuffixes returns the suffix, and what is left of it as its last numbers are dropped.
func (t tag) shorterSuffixes() []string {
	suffixes := []string{t.suffix}
	if t.stage == preRelease {
		return suffixes // -beta is the release before -beta2
	}
	for suffix := t.suffix; lastNumber.MatchString(suffix); {
		suffix = lastNumber.ReplaceAllString(suffix, "")
		suffixes = append(suffixes, suffix)
	}
	return suffixes
}
