package config

import (
	"testing"
	"time"
)

func TestTheFirstKeepRuleThatMatchesDecides(t *testing.T) {
	cfg := loadText(t, `gc: {keep: [{match: docker.io/nginx}, {match: "docker.io/**", versions: 2, untagged: 7d}]}`)
	if rule := cfg.KeepRuleFor("docker.io/library/nginx"); rule.Versions != 0 || rule.Untagged != 0 {
		t.Errorf("nginx is under %+v", rule)
	}
	if rule := cfg.KeepRuleFor("docker.io/library/redis"); rule.Versions != 2 || rule.Untagged != 7*24*time.Hour {
		t.Errorf("redis is under %+v", rule)
	}
	if rule := cfg.KeepRuleFor("team/app"); rule != nil {
		t.Errorf("team/app is under %+v", rule)
	}
}

func TestABadKeepRuleIsRefused(t *testing.T) {
	expectMistakes(t, map[string]string{
		`gc: {keep: [{versions: 2}]}`:                               "a rule needs match",
		`gc: {keep: [{match: "**", versions: 0}]}`:                  "from 1 up",
		`gc: {keep: [{match: "**", untagged: 0}]}`:                  "leave the key out",
		`gc: {keep: [{match: "**", untagged: 7}]}`:                  "not a length of time",
		`gc: {keep: [{match: "a/b:1", versions: 1}]}`:               "with no tag",
		`gc: {keep: [{match: "**", versions: 1}, {match: "a/**"}]}`: "never applies",
	})
}

func TestVersionTagsFallIntoSeries(t *testing.T) {
	for _, c := range []struct {
		newer, older      string
		ofChart, together bool
	}{
		{"1.10.0", "v1.9.0", false, true},
		{"1.2.3-debian-12-r10", "1.2.3-debian-12-r9", false, true},
		{"2.0.0-rc.10-alpine", "2.0.0-rc.9-alpine", false, true},
		{"build-10", "build-9", false, true},
		{"2026-02-01", "2026-01-15", false, true},
		{"1.2.3-10-g3f9c2ab", "1.2.3-9-gffc2ab0", false, true},
		{"1.3-jdk21", "1.2-jdk17", false, false},
		{"2026.01.15", "1.2.3", false, false},
		{"20260115", "17", false, false},
		{"main-3f9c2ab", "dev-3f9c2ab", false, false},
		{"1.10.0_up2", "v1.9.0", true, true},
		{"2.0.0-rc.10", "1.0.0-rc.2", true, true},
		{"2.0.0-anything", "1.0.0", true, false},
		{"2", "1.0.0", true, false},
	} {
		newer, newerCounts := ParseVersionTag(c.newer, c.ofChart)
		older, olderCounts := ParseVersionTag(c.older, c.ofChart)
		if !newerCounts || !olderCounts || (newer.Series == older.Series) != c.together || c.together && newer.Compare(older) >= 0 {
			t.Errorf("%s is %+v, and %s is %+v", c.newer, newer, c.older, older)
		}
	}
}

func FuzzTagsOfOneSeriesHaveAnOrder(f *testing.F) {
	f.Add("1.2.3-3f9c2ab", "v1.2.3-aaa0001", true)
	f.Add("sha-3f9c2ab", "sha-1234567", false)
	f.Add("1.2.3", "1.2.3", false)
	f.Add("jdk17-3f9c2ab", "jdk17-aaa0001", false)
	f.Fuzz(func(t *testing.T, first, second string, ofChart bool) {
		a, aCounts := ParseVersionTag(first, ofChart)
		b, bCounts := ParseVersionTag(second, ofChart)
		if aCounts && bCounts && a.Series == b.Series && a.Compare(b) != -b.Compare(a) {
			t.Errorf("%q and %q compare as %d and %d", first, second, a.Compare(b), b.Compare(a))
		}
	})
}
