package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Versions selects among a chart's versions or an image's tags. Its zero value
// selects the newest stable one.
type Versions struct {
	text    string
	within  *semver.Constraints
	pattern *regexp.Regexp
	latest  int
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

// Select returns those of the available versions that v asks for, newest first.
func (v Versions) Select(available []string) []string {
	// "1.10" is the version of that name where there is one, as it is for Helm.
	if v.text != "" && v.latest == 0 && v.pattern == nil && slices.Contains(available, v.text) {
		return []string{v.text}
	}
	var matches []candidate
	for _, text := range available {
		version, _ := semver.NewVersion(text)
		if c := (candidate{text, version}); v.matches(c) {
			matches = append(matches, c)
		}
	}
	slices.SortFunc(matches, newestFirst)
	limit := v.latest
	if limit == 0 && v.within == nil && v.pattern == nil {
		limit = 1
	}
	var selected []string
	for _, c := range slices.CompactFunc(matches, func(a, b candidate) bool { return a.text == b.text }) {
		if selected = append(selected, c.text); len(selected) == limit {
			break
		}
	}
	return selected
}

func (v Versions) matches(c candidate) bool {
	switch {
	case v.pattern != nil && !v.pattern.MatchString(c.text):
		return false
	case v.within != nil:
		within := *v.within
		within.IncludePrerelease = v.pattern != nil // the pattern speaks for a suffix such as "-alpine"
		return c.version != nil && within.Check(c.version)
	default:
		return v.pattern != nil || c.version != nil && c.version.Prerelease() == ""
	}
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

type candidate struct {
	text    string
	version *semver.Version // nil if text is none
}

func newestFirst(a, b candidate) int {
	switch {
	case a.version != nil && b.version != nil:
		return cmp.Or(b.version.Compare(a.version), cmp.Compare(b.text, a.text))
	case a.version != nil:
		return -1
	case b.version != nil:
		return 1
	default:
		return cmp.Compare(b.text, a.text)
	}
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
