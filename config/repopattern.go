package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/atoll/atoll/config/naming"
)

// repoPattern is a pattern over the names of stored repositories, local or mirrored.
type repoPattern struct {
	pattern
	text     string // as the user wrote it
	position Position
}

// decode reads the pattern, and keeps its place for [Config.checkShadowed].
func (p *repoPattern) decode(v value) error {
	err := scalar(p, parseRepoPattern)(v)
	p.position = v.position()
	return err
}

var (
	characterClass = regexp.MustCompile(`\[[^\]]*\]`)
	// globSegment allows what a segment of a name has, with wildcards for any part of it.
	globSegment  = regexp.MustCompile(`^[a-z0-9*?{]([a-z0-9._*?{},-]*[a-z0-9*?}])?$`)
	globPort     = regexp.MustCompile(`:[0-9*?]+$`)
	hostWithPort = regexp.MustCompile(`^([^/:]*\.[^/:]*|localhost):[0-9]+$`)
	bracesAcross = regexp.MustCompile(`\{[^}]*/`)
)

// parseRepoPattern refuses a pattern that can match nothing, since its rule would silently do nothing.
func parseRepoPattern(s string) (repoPattern, error) {
	p, err := parsePattern(s)
	switch {
	case err != nil:
		return repoPattern{}, err
	case bracesAcross.MatchString(s):
		return repoPattern{}, fmt.Errorf("%q has a slash within braces; write a rule for each name", s)
	case strings.ContainsAny(characterClass.ReplaceAllString(s, ""), `()|!^$\`): // which a name would else lose in silence
		return repoPattern{}, fmt.Errorf(`%q is no regular expression; write * or ** for any part of a name, and {a,b} for a choice`, s)
	case strings.Contains(s, ":") && !strings.Contains(s, "/") && !hostWithPort.MatchString(s):
		return repoPattern{}, fmt.Errorf(`%q is not a pattern of names; write it with no tag, or for a host with a port add "/**"`, s)
	case naming.Reserved(p.host):
		return repoPattern{}, errReserved(p.host)
	}
	portless := pattern{host: globPort.ReplaceAllString(p.host, ""), path: p.path}
	for segment := range strings.SplitSeq(characterClass.ReplaceAllString(portless.glob(), "?"), "/") {
		if !globSegment.MatchString(segment) {
			return repoPattern{}, fmt.Errorf(`no repository's name can match %q; write a name with no tag, and * or ** for any part of it, like "team-a/**"`, s)
		}
	}
	return repoPattern{pattern: p, text: s}, nil
}

func errReserved(first string) error {
	return fmt.Errorf("no repository's name begins with %s/; leave that out, since a pattern holds under every spelling of a name", first)
}

// checkAtAtoll refuses what parseRepoPattern would, behind one of Atoll's addresses.
func (c *Config) checkAtAtoll(p repoPattern) error {
	if c.IsAddress(p.host) && naming.Reserved(p.path) {
		return p.position.errorf("%v", errReserved(naming.First(p.path)))
	}
	return nil
}

// spellings are the names that people call one repository by. A rule that missed for
// its spelling would leave the repository unprotected.
type spellings struct {
	cfg   *Config
	names []string // the first is the stored one
}

func (c *Config) spellings(repo string) spellings {
	host, rest := splitName(repo)
	canonical := naming.Canonical(strings.TrimSuffix(naming.HostSegment(host)+"/"+rest, "/"))
	names := []string{repo, strings.TrimSuffix(host+"/"+rest, "/")}
	if naming.Valid(naming.First(repo)) {
		names = append(names, canonical)
	}
	if short, official := strings.CutPrefix(canonical, naming.DockerHub+"/library/"); official {
		names = append(names, naming.DockerHub+"/"+short)
	}
	return spellings{c, slices.Compact(names)}
}

func (p pattern) glob() string { return strings.TrimSuffix(p.host+"/"+p.path, "/") }

// covers reports whether p covers one of a repository's names.
func (p pattern) covers(repo spellings) bool { return p.anyName(repo, covers) }

// anyName reports whether matches holds for p and one of a repository's names.
func (p pattern) anyName(repo spellings, matches func(glob, name string) bool) bool {
	glob := p.glob()
	atAtoll := repo.cfg.IsAddress(p.host)
	return slices.ContainsFunc(repo.names, func(name string) bool { return matches(glob, name) || atAtoll && matches(p.path, name) })
}

// anyText stands for whatever a wildcard may match. No pattern can spell it, so only another wildcard matches it.
const anyText = "~~~~~~~~"

// picksCharacters reports whether p has a wildcard such as [!a] or ?, which can match anyText without matching every text.
func (p pattern) picksCharacters() bool { return strings.ContainsAny(p.glob(), "?[") }

// inside returns a name for whatever lies directly in folder, which is "" for the top.
func inside(folder string) string { return strings.TrimPrefix(folder+"/"+anyText, "/") }

// mayCover reports whether glob covers some name at or under name, in which anyText may be any segment.
func mayCover(glob, name string) bool {
	segments := strings.Split(name, "/")
	for i, want := range strings.Split(glob, "/") {
		switch {
		case want == "", want == "**", i == len(segments), segments[i] == anyText:
			return true
		case !doublestar.MatchUnvalidated(want, segments[i]):
			return false
		}
	}
	return true
}
