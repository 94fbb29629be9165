package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/atoll/atoll/config/naming"
)

// Versions selects among a chart's versions or an image's tags. Its zero value
// selects a chart's newest stable version.
type Versions struct {
	text    string
	within  *semver.Constraints
	pattern *regexp.Regexp
	latest  int
	ofTags  bool
}

// ParseVersions reads one version or a semver range.
func ParseVersions(s string) (Versions, error) {
	s = strings.TrimSpace(s)
	within, err := semver.NewConstraint(s)
	if err != nil {
		return Versions{}, fmt.Errorf(`%q is neither a version nor a range; write it like 1.16.2, "~1.16" or ">=1.16 <2", or leave it out for the newest`, s)
	}
	return Versions{text: s, within: within}, nil
}

// Newest returns v limited to the newest n that match.
func (v Versions) Newest(n int) Versions {
	v.latest = n
	return v
}

// Matching returns v limited to the versions or tags that pattern matches.
func (v Versions) Matching(pattern *regexp.Regexp) Versions {
	v.pattern = pattern
	return v
}

// OfTags returns v for a registry's tags. Those may float or be no versions at all,
// whereas each of a chart's versions is a release.
func (v Versions) OfTags() Versions {
	v.ofTags = true
	return v
}

// Select returns those of the available versions that v asks for, newest first.
func (v Versions) Select(available []string) []string {
	name := v.text
	if v.ofTags {
		name = naming.Tag(name)
	}
	// "1.10" is the version of that name where there is one, as it is for Helm.
	if name != "" && v.latest == 0 && v.pattern == nil && slices.Contains(available, name) {
		return []string{name}
	}
	if v.ofTags {
		return v.selectTags(available)
	}
	return v.selectVersions(available)
}

// limit returns how many releases v takes, or 0 for all that match.
func (v Versions) limit() int {
	if v.latest == 0 && v.within == nil && v.pattern == nil {
		return 1
	}
	return v.latest
}

func (v Versions) selectVersions(available []string) (selected []string) {
	var matches []*semver.Version
	for _, text := range available {
		version, err := semver.NewVersion(text)
		if err == nil && v.matches(version) {
			matches = append(matches, version)
		}
	}
	slices.SortFunc(matches, CompareVersions)
	if limit := v.limit(); limit > 0 {
		// 1.2.0, v1.2.0 and 1.2 are one version to Helm.
		matches = slices.CompactFunc(matches, func(a, b *semver.Version) bool { return a.String() == b.String() })
		matches = matches[:min(limit, len(matches))]
	}
	for _, version := range matches {
		selected = append(selected, version.Original())
	}
	return slices.Compact(selected)
}

func (v Versions) matches(version *semver.Version) bool {
	if v.pattern != nil && !v.pattern.MatchString(version.Original()) {
		return false
	}
	if v.within == nil {
		return version.Prerelease() == ""
	}
	return v.within.Check(version)
}

// Exact returns the version, if v names just one in full.
func (v Versions) Exact() (version string, ok bool) {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(v.text, "v"))
	return v.text, err == nil && v.pattern == nil
}

// String describes the selection for messages.
func (v Versions) String() string {
	switch {
	case v.pattern != nil:
		return strings.TrimSpace(v.text + " /" + v.pattern.String() + "/")
	case v.text == "":
		return "newest stable"
	default:
		return v.text
	}
}

// Keeps reports whether v selects a version whatever others there are.
func (v Versions) Keeps(version string) bool {
	return v.limit() == 0 && len(v.Select([]string{version})) > 0
}
