package quickyaml

import (
	"strconv"
	"strings"
)

// quoted reads a scalar in single or double quotes.
func (p *parser) quoted() string {
	quote := p.peek()
	p.pos++
	var text strings.Builder
	for !p.gaveUp {
		start := p.pos
		p.skipQuotedText(quote)
		run := p.text[start:p.pos]
		switch c := p.peek(); {
		case c == '\'' && p.at(p.pos+1) == '\'':
			text.WriteString(run)
			text.WriteByte('\'')
			p.pos += 2
		case c == quote:
			p.pos++
			if text.Len() == 0 {
				return run
			}
			text.WriteString(run)
			return text.String()
		case c == '\\':
			text.WriteString(run)
			p.escape(&text)
		case c == '\n':
			text.WriteString(strings.TrimRight(run, " "))
			fold(&text, p.skipBreaks())
		default:
			p.giveUp()
		}
	}
	return ""
}

// skipQuotedText passes over what stands for itself.
func (p *parser) skipQuotedText(quote byte) {
	for i := p.pos; i < len(p.text); i++ {
		if c := p.text[i]; c == quote || c == '\n' || c == '\t' || c == '\\' && quote == '"' {
			p.pos = i
			return
		}
	}
	p.pos = len(p.text)
}

// escape reads a backslash and what follows it.
func (p *parser) escape(text *strings.Builder) {
	switch c := p.at(p.pos + 1); c {
	case '\n':
		p.pos++
		writeBreaks(text, p.skipBreaks()-1)
	case ' ':
		text.WriteByte(' ')
		p.pos += 2
	case '"', '\\', 'n', 'r', 't', 'u', 'U': // these mean the same in Go
		r, _, rest, err := strconv.UnquoteChar(p.text[p.pos:], '"')
		if err != nil {
			p.giveUp()
			return
		}
		text.WriteRune(r)
		p.pos = len(p.text) - len(rest)
	default:
		p.giveUp()
	}
}
