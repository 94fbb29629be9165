package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/atoll/atoll/config/naming"
)

// selectTags goes by the tags' names alone, with digits compared as numbers. Under a limit, a floating
// tag such as 1.11 beside 1.11.0 is neither counted nor taken, and two spellings of a version count as one.
//
// It passes over a tag only because of one that it has selected. So it selects the same
// among the upstream's tags and among those in the store, whatever else clients have pulled.
func (v Versions) selectTags(available []string) (selected []string) {
	matches := v.matchingTags(available)
	limit := v.limit()
	releases := map[tagKey]bool{}
	aliases := map[tagKey]bool{}
	plain := map[tagKey]bool{} // the aliases of tags with no named build
	for _, t := range matches {
		switch {
		case releases[t.key()]:
			// Another spelling is not counted. It is taken, since a cluster may use either.
		case v.wantsVersions() && v.isSerial(t, matches[0]):
			continue
		case v.wantsVersions() && t.namedBuild() && plain[t.key().withoutBuild()]:
			continue // 1.2.3_arm64 beside 1.2.3
		case limit > 0 && (len(releases) == limit || aliases[t.key()]):
			continue
		}
		selected = append(selected, t.text)
		releases[t.key()] = true
		for _, key := range t.aliases() {
			aliases[key] = true
			plain[key] = plain[key] || !t.namedBuild()
		}
	}
	return selected
}

// wantsVersions is false for a pattern alone, which takes any tag.
func (v Versions) wantsVersions() bool { return v.within != nil || v.pattern == nil }

// isSerial reports whether t is a date, a build number or a hash beside real versions.
// With no limit, a number that could be a major version is kept, as 17 is beside 17.2.
func (v Versions) isSerial(t, newest tag) bool {
	if t.kind != numberTag || newest.kind != versionTag {
		return false
	}
	return v.limit() > 0 || !t.couldBeMajor(newest)
}

// matchingTags returns the tags that the pattern and the range both take, newest first.
func (v Versions) matchingTags(available []string) (matches []tag) {
	inRange := v.tagRange()
	for _, text := range available {
		if v.pattern != nil && !v.pattern.MatchString(text) {
			continue
		}
		if v.limit() > 0 && naming.AttachmentTag(text) {
			continue // a signature comes with its image
		}
		t := parseTag(text)
		if !v.wantsVersions() || t.kind >= numberTag && inRange(t) {
			matches = append(matches, t)
		}
	}
	slices.SortFunc(matches, compareTags)
	return slices.CompactFunc(matches, func(a, b tag) bool { return a.text == b.text })
}

var (
	suffixInRange = regexp.MustCompile(`\b-[0-9A-Za-z][0-9A-Za-z.-]*`)
	wordOrNumber  = regexp.MustCompile(`[A-Za-z]+|\d+`)
)

// tagRange returns the test of v's range, which with none holds every tag that has no suffix.
func (v Versions) tagRange() func(tag) bool {
	if v.within == nil {
		return func(t tag) bool { return t.suffix == "" }
	}
	within, err := semver.NewConstraint(suffixInRange.ReplaceAllStringFunc(v.text, func(suffix string) string {
		return "-" + asPreRelease(suffix)
	}))
	if err != nil {
		within = new(*v.within) // the dots made it longer than a range may be
	}
	within.IncludePrerelease = v.pattern != nil
	// The pattern speaks for a suffix such as -alpine, so 17.2-alpine is within ">=17.2".
	numbersDecide := v.pattern != nil && !suffixInRange.MatchString(v.text)
	return func(t tag) bool {
		suffix := asPreRelease(t.suffix)
		if numbersDecide && t.stage != preRelease {
			suffix = ""
		}
		return within.Check(semver.New(t.integer(0), t.integer(1), t.integer(2), suffix, ""))
	}
}

// asPreRelease turns -rc10 into rc.10, which semver ranks above rc.9.
func asPreRelease(suffix string) string {
	parts := wordOrNumber.FindAllString(suffix, -1)
	for i, part := range parts {
		parts[i] = withoutLeadingZeros(part)
	}
	return strings.Join(parts, ".")
}

func (t tag) integer(i int) uint64 {
	n, _ := strconv.ParseUint(t.number(i), 10, 64) // one that is too large gives the largest
	return n
}

func parseTagPattern(s string) (*regexp.Regexp, error) {
	if s == "" {
		return nil, errNoText
	}
	pattern, err := regexp.Compile(s)
	if err != nil {
		return nil, fmt.Errorf(`%q is not a regular expression (%w); write it like '^17\.\d+-alpine$'`, s, err)
	}
	return pattern, nil
}
