package config

import (
	"errors"
	"slices"
	"time"
)

// KeepRule is one entry of gc.keep. A zero keeps all of that kind.
type KeepRule struct {
	Versions int
	Untagged time.Duration

	match repoPattern
}

// Match returns the rule's pattern, as the user wrote it.
func (r KeepRule) Match() string { return r.match.text }

// KeepRuleFor returns the first of gc.keep that matches repo, or nil.
func (c *Config) KeepRuleFor(repo string) *KeepRule {
	names := c.spellings(repo)
	i := slices.IndexFunc(c.GC.Keep, func(rule KeepRule) bool { return rule.match.covers(names) })
	if i < 0 {
		return nil
	}
	return &c.GC.Keep[i]
}

func (gc *GC) keepRule(v value) error {
	var rule KeepRule
	err := fields{
		"match":    rule.match.decode,
		"versions": scalar(&rule.Versions, count),
		"untagged": scalar(&rule.Untagged, parseUntagged),
	}.decode(v)
	if err != nil {
		return err
	}
	if rule.match.text == "" {
		return v.errorf(`a rule needs match, like {match: "**", versions: 2, untagged: 7d}`)
	}
	gc.Keep = append(gc.Keep, rule)
	return nil
}

// parseUntagged refuses zero, which turns the keys beside it off, and here would read as "at once".
func parseUntagged(s string) (time.Duration, error) {
	d, err := ParseDuration(s)
	if err == nil && d == 0 {
		return 0, errors.New("0 could mean none or all; write 1s to keep untagged manifests only for gc.grace, or leave the key out to keep them all")
	}
	return d, err
}

func (c *Config) checkKeep() error {
	var patterns []repoPattern
	for _, rule := range c.GC.Keep {
		patterns = append(patterns, rule.match)
	}
	return c.checkShadowed("keep", patterns)
}
