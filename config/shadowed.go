package config

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// checkShadowed refuses a pattern of a list whose first match decides, if it can never be the first.
// It needs the addresses, so it comes after the defaults.
func (c *Config) checkShadowed(key string, patterns []repoPattern) error {
	for i, p := range patterns {
		if err := c.checkAtAtoll(p); err != nil {
			return err
		}
		if shadower, shadowed := c.shadower(p, patterns[:i]); shadowed {
			return p.position.errorf("%s: the rule for %s never applies, since the first match decides and %s on line %d comes before it; move it above that one, or remove it",
				key, p.text, shadower.text, shadower.position.Line)
		}
	}
	return nil
}

// shadower returns one of earlier, if together they cover all that p does.
func (c *Config) shadower(p repoPattern, earlier []repoPattern) (shadower repoPattern, shadowed bool) {
	glob := p.glob()
	if c.IsAddress(p.host) {
		glob = strings.TrimPrefix(p.path+"/**", "/")
	}
	for _, example := range examplesOf(glob) {
		names := c.spellings(example)
		literal, _, _ := strings.Cut(example, anyText)
		if literal != example {
			literal = path.Dir(literal) // the folders in front of the first wildcard
		}
		i := slices.IndexFunc(earlier, func(e repoPattern) bool {
			return e.glob() == p.glob() || e.covers(names) && (!e.picksCharacters() || literal != "." && e.covers(c.spellings(literal)))
		})
		if i < 0 {
			return repoPattern{}, false
		}
		shadower = earlier[i]
		shadowed = true
	}
	return shadower, shadowed
}

// maxExamples bounds the work for one pattern. One with more is taken as not shadowed.
const maxExamples = 1024

var (
	innerBraces = regexp.MustCompile(`\{[^{}]*\}`)
	anySegments = regexp.MustCompile(`(^|/)\*\*/`)
	wildcards   = regexp.MustCompile(`(\*|\?|\[[^\]]*\])+`)
)

// examplesOf returns names such that a pattern which covers them all covers all that glob does.
func examplesOf(glob string) (examples []string) {
	for pending := []string{glob}; len(pending) > 0; pending = pending[1:] {
		if len(pending)+len(examples) > maxExamples {
			return nil
		}
		glob := pending[0]
		if at := innerBraces.FindStringIndex(glob); at != nil {
			for choice := range strings.SplitSeq(glob[at[0]+1:at[1]-1], ",") {
				pending = append(pending, glob[:at[0]]+choice+glob[at[1]:])
			}
		} else if at := anySegments.FindStringIndex(glob); at != nil {
			front := glob[:at[1]-len("**/")]
			back := glob[at[1]:]
			pending = append(pending, front+back, front+"*/"+back, front+strings.Repeat("*/", 8)+back)
		} else if folder, ok := strings.CutSuffix(glob, "/**"); ok {
			pending = append(pending, folder)
		} else {
			name := wildcards.ReplaceAllString(glob, anyText)
			examples = append(examples, name, inside(name))
		}
	}
	return examples
}
