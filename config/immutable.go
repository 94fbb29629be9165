package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/atoll/atoll/config/naming"
)

// immutableRule is one entry of immutable.
type immutableRule struct {
	repos repoPattern
	tags  string // a glob
}

var globTag = regexp.MustCompile(`^[A-Za-z0-9_.*?{},-]+$`)

// parseImmutable reads PATTERN or PATTERN:TAGS.
func parseImmutable(s string) (immutableRule, error) {
	rule := immutableRule{tags: "*"}
	repos := s
	if colon := strings.LastIndexByte(s, ':'); colon > strings.LastIndexByte(s, '/') && !hostWithPort.MatchString(s) {
		repos = s[:colon]
		rule.tags = naming.Tag(s[colon+1:])
	}
	if !doublestar.ValidatePattern(rule.tags) || !globTag.MatchString(characterClass.ReplaceAllString(rule.tags, "?")) {
		return rule, fmt.Errorf(`no tag can match %q; write a tag with * for any part of it, like "team-a/**:v*"`, s)
	}
	var err error
	rule.repos, err = parseRepoPattern(repos)
	return rule, err
}

func (c *Config) addImmutable(v value) error {
	var rule immutableRule
	err := scalar(&rule, parseImmutable)(v)
	rule.repos.position = v.position()
	c.immutable = append(c.immutable, rule)
	return err
}

func (c *Config) checkImmutable() error {
	for _, rule := range c.immutable {
		if err := c.checkAtAtoll(rule.repos); err != nil {
			return err
		}
	}
	return nil
}

// ImmutableTags returns the test for the tags of repo that no client may move or delete, or nil if it can have none.
// A signature's tag is never one, since it moves when another signature is added, and nor is a plain file's.
func (c *Config) ImmutableTags(repo string) func(tag string) bool {
	if len(c.immutable) == 0 {
		return nil
	}
	var globs []string
	names := c.spellings(repo)
	for _, rule := range c.immutable {
		if rule.repos.covers(names) {
			globs = append(globs, rule.tags)
		}
	}
	if len(globs) == 0 {
		return nil
	}
	return func(tag string) bool {
		matches := func(glob string) bool { return doublestar.MatchUnvalidated(glob, tag) }
		return slices.ContainsFunc(globs, matches) && !naming.AttachmentTag(tag) && !naming.FileTag(tag)
	}
}

// IsImmutable is [Config.ImmutableTags] for one tag.
func (c *Config) IsImmutable(repo, tag string) bool {
	immutable := c.ImmutableTags(repo)
	return immutable != nil && immutable(tag)
}
