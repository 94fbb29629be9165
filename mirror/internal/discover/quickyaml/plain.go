package quickyaml

import (
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// context is the set of bytes at which a plain scalar may end.
type context *[256]bool

var (
	inBlock = contextOf(":#\n\t")
	inFlow  = contextOf(":#\n\t,?[]{}")
)

func contextOf(ends string) context {
	var set [256]bool
	for _, c := range []byte(ends) {
		set[c] = true
	}
	return &set
}

// indicators begin no plain scalar. A question mark and a colon may, but seldom do.
const indicators = "?:,[]{}#&*!|>'\"%@`"

// plainLine reads the first line of a plain scalar.
func (p *parser) plainLine(within context) string {
	if p.isBlankAt(p.pos) || p.atDash() || strings.IndexByte(indicators, p.peek()) >= 0 {
		p.giveUp()
		return ""
	}
	return p.words(within)
}

// words reads up to a key's colon, a comment or the end of the line, and stops before the spaces there.
func (p *parser) words(within context) string {
	start := p.pos
	end := start
	for ; end < len(p.text); end++ {
		c := p.text[end]
		if !within[c] {
			continue
		}
		if c == '\t' {
			p.giveUp()
			return ""
		}
		inWord := c == ':' && !p.isBlankAt(end+1) || c == '#' && p.text[end-1] != ' '
		if !inWord {
			break
		}
	}
	words := strings.TrimRight(p.text[start:end], " ")
	p.pos = start + len(words)
	return words
}

// plain reads a plain scalar in a block. It goes on in the lines that are indented more than that.
func (p *parser) plain(indent int) string {
	first := p.plainLine(inBlock)
	var folded strings.Builder
	for {
		next := *p
		breaks := next.skipBreaks()
		if breaks == 0 || next.column() <= indent || next.peek() == '#' {
			break
		}
		*p = next
		if folded.Len() == 0 {
			folded.WriteString(first)
		}
		fold(&folded, breaks)
		folded.WriteString(p.words(inBlock))
	}
	if folded.Len() == 0 {
		return first
	}
	return folded.String()
}

// skipBreaks passes over spaces and line breaks, and counts the latter.
func (p *parser) skipBreaks() (breaks int) {
	for {
		p.pos = p.afterSpaces(p.pos)
		if p.peek() != '\n' {
			return breaks
		}
		p.pos++
		p.lineStart = p.pos
		breaks++
	}
}

// fold writes what the line breaks between two words stand for.
func fold(text *strings.Builder, breaks int) {
	if breaks == 1 {
		text.WriteByte(' ')
	}
	writeBreaks(text, breaks-1)
}

func writeBreaks(text *strings.Builder, count int) {
	for range count {
		text.WriteByte('\n')
	}
}

// keyword returns what a word means in YAML 1.1, if it is no string.
func keyword(word string) (value any, ok bool) {
	switch word {
	case "true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	case "", "~", "null", "Null", "NULL":
		return nil, true
	}
	return nil, false
}

// mayBeNumber allows for every base, and for .inf and .nan.
func mayBeNumber(word string) bool {
	return strings.IndexByte("0123456789+-.", word[0]) >= 0 && strings.Trim(word, "0123456789+-._abcdefABCDEFxXoOiInN") == ""
}

func isPlainString(word string) bool {
	_, isKeyword := keyword(word)
	return !isKeyword && !mayBeNumber(word)
}

// resolve returns the value of a plain scalar. Every number is a float64, as in JSON.
func (p *parser) resolve(word string) any {
	if value, ok := keyword(word); ok {
		return value
	}
	if !mayBeNumber(word) {
		return word
	}
	// Only the shortest spelling of a number is sure to be decimal, and to lose no digit.
	number, err := strconv.ParseFloat(word, 64)
	if err == nil && !strings.ContainsAny(word, "nN") && word != "-0" && strconv.FormatFloat(number, 'f', -1, 64) == word {
		return number
	}
	var fields map[string]any
	if yaml.Unmarshal([]byte("word: "+word), &fields) != nil {
		p.giveUp()
	}
	return fields["word"]
}
