// Package quickyaml reads YAML as Helm and kubectl do, but several times faster, since one chart
// may have megabytes of CRDs.
//
// It knows only the common forms. A document with anything else, such as an anchor, a tag or a
// mistake, goes whole to sigs.k8s.io/yaml, so every error is that library's. A fuzz test holds
// the two to the same values.
package quickyaml

import (
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// Unmarshal reads the first document of text into a mapping or an interface that is still nil.
func Unmarshal[T any](text string, into *T) error {
	if value, ok := parse(text).(T); ok {
		*into = value
		return nil
	}
	return yaml.Unmarshal([]byte(text), into)
}

// parse returns nil if it leaves text to the library.
func parse(text string) any {
	if !isOrdinary(text) {
		return nil
	}
	p := parser{text: text}
	p.skipToToken()
	value := p.node(-1)
	if p.gaveUp || !p.atEnd() {
		return nil
	}
	return value
}

// isOrdinary reports whether text has no document marker, no line break but \n, and no character that YAML forbids.
func isOrdinary(text string) bool {
	if isMarker(text) {
		return false
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case ' ' <= c && c <= '~', c == '\t':
		case c == '\n':
			if isMarker(text[i+1:]) {
				return false
			}
		default:
			r, size := utf8.DecodeRuneInString(text[i:])
			if size == 1 || r < 0xa0 || r == '\u2028' || r == '\u2029' || r == '\ufeff' || r == 0xfffe || r == 0xffff {
				return false
			}
			i += size - 1
		}
	}
	return true
}

func isMarker(line string) bool {
	return strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...")
}

// parser is a place in a text. Once it has given up it stands at the end, so that every loop ends.
type parser struct {
	text      string
	pos       int
	lineStart int
	depth     int
	gaveUp    bool
}

func (p *parser) giveUp() {
	p.gaveUp = true
	p.pos = len(p.text)
}

func (p *parser) atEnd() bool { return p.pos == len(p.text) }

// at returns the byte at i, or 0 past the end.
func (p *parser) at(i int) byte {
	if i < len(p.text) {
		return p.text[i]
	}
	return 0
}

func (p *parser) peek() byte { return p.at(p.pos) }

func (p *parser) isBlankAt(i int) bool {
	c := p.at(i)
	return c == ' ' || c == '\n' || c == '\t' || c == 0
}

// column is -1 at the end, which closes every block.
func (p *parser) column() int {
	if p.atEnd() {
		return -1
	}
	return p.pos - p.lineStart
}

func (p *parser) afterSpaces(i int) int {
	for i < len(p.text) && p.text[i] == ' ' {
		i++
	}
	return i
}

func (p *parser) endOfLine(i int) int {
	if length := strings.IndexByte(p.text[i:], '\n'); length >= 0 {
		return i + length
	}
	return len(p.text)
}

// skipToToken passes over spaces, comments and line breaks. It reports whether that has ended a line.
func (p *parser) skipToToken() (newLine bool) {
	for {
		p.pos = p.afterSpaces(p.pos)
		switch p.peek() {
		case '#':
			p.pos = p.endOfLine(p.pos)
		case '\n':
			p.pos++
			p.lineStart = p.pos
			newLine = true
		default:
			return newLine || p.atEnd()
		}
	}
}
