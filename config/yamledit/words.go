package yamledit

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// word matches what every style spells as it is.
var word = regexp.MustCompile(`[^"'\\` + whitespace + `]+`)

// change is new text for a range of a scalar's text.
type change struct {
	from, to int
	text     string
}

// changesTo returns what gives the scalar another value, in the order of the text.
func (s scalar) changesTo(value string, style quoting) []change {
	isPlainWord := s.node.Style&^yaml.TaggedStyle == 0 && !strings.ContainsAny(s.node.Value, whitespace)
	if style == quotePlain && isPlainWord {
		style = doubleQuote
	}
	if style == inPlace || style == quotePlain {
		if changes, ok := s.changedWords(value); ok {
			return changes
		}
	}
	return []change{{to: s.length(), text: s.respell(value, style)}}
}

// changedWords reports false unless value has as many words as the old one, and those are in the text.
func (s scalar) changedWords(value string) (changes []change, ok bool) {
	before := word.FindAllString(s.node.Value, -1)
	after := word.FindAllString(value, -1)
	if s.node.Kind != yaml.ScalarNode || len(before) != len(after) {
		return nil, false
	}
	rest := s.body
	for i, old := range before {
		_, rest, ok = strings.Cut(rest, old)
		if !ok {
			return nil, false
		}
		if old != after[i] {
			changes = append(changes, changeOf(old, after[i], s.length()-len(rest)))
		}
	}
	return changes, true
}

// changeOf replaces a word that ends at end. It leaves out what both end in, which a mask may hide.
func changeOf(old, text string, end int) change {
	c := change{from: end - len(old), to: end, text: text}
	for c.to > c.from && strings.HasSuffix(c.text, old[c.to-c.from-1:c.to-c.from]) {
		c.to--
		c.text = c.text[:len(c.text)-1]
	}
	return c
}
