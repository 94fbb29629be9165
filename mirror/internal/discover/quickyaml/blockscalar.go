package quickyaml

import "strings"

// blockScalar reads a literal or folded scalar, inside a block that stands at the column outer.
func (p *parser) blockScalar(outer int) string {
	folds := p.peek() == '>'
	chomping := p.blockHeader()
	lines := p.blockLines(outer)
	end := p.pos
	var text strings.Builder
	text.Grow(lines.size)
	breaks := 0
	previous := ""
	for line := range strings.Lines(p.text[lines.start:end]) {
		content, hasBreak := strings.CutSuffix(line, "\n")
		if len(content) > lines.indent {
			content = content[lines.indent:]
			if folds && beginsWithWord(previous) && beginsWithWord(content) {
				fold(&text, breaks)
			} else {
				writeBreaks(&text, breaks)
			}
			text.WriteString(content)
			previous = content
			breaks = 0
		}
		if hasBreak {
			breaks++
		}
	}
	switch {
	case chomping == '+':
		writeBreaks(&text, breaks)
	case chomping != '-' && previous != "":
		writeBreaks(&text, min(breaks, 1))
	}
	return text.String()
}

func beginsWithWord(line string) bool {
	return line != "" && line[0] != ' ' && line[0] != '\t'
}

// blockHeader reads the rest of the line of | or >, and returns its + or -, if any.
func (p *parser) blockHeader() (chomping byte) {
	p.pos++
	if c := p.peek(); c == '+' || c == '-' {
		chomping = c
		p.pos++
	}
	p.pos = p.afterSpaces(p.pos)
	if p.peek() != '\n' {
		p.giveUp()
		return 0
	}
	p.pos++
	return chomping
}

// block is where the lines of a block scalar are.
type block struct {
	start, indent int
	size          int // is enough for their content
}

// blockLines passes over the lines of a block scalar. The first that is not blank decides their indentation.
func (p *parser) blockLines(outer int) block {
	b := block{start: p.pos, indent: max(outer+1, 1)}
	decided := false
	for !p.atEnd() {
		first := p.afterSpaces(p.pos)
		spaces := first - p.pos
		blank := p.at(first) == '\n' || first == len(p.text)
		if p.at(first) == '\t' && (!decided || spaces < b.indent) {
			p.giveUp()
			return block{start: p.pos}
		}
		if !decided {
			b.indent = max(b.indent, spaces)
			decided = !blank
		}
		if spaces < b.indent && !blank {
			break
		}
		next := min(p.endOfLine(first)+1, len(p.text))
		b.size += max(next-p.pos-b.indent, 1)
		p.pos = next
	}
	p.lineStart = p.pos
	return b
}
