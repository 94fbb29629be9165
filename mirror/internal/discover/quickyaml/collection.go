package quickyaml

const (
	// maxDepth leaves it to the library to say how deep is too deep.
	maxDepth = 200
	// maxKey is below the 1,024 characters within which YAML wants a key's colon.
	maxKey = 1000
)

func (p *parser) enter() {
	p.depth++
	if p.depth > maxDepth {
		p.giveUp()
	}
}

func (p *parser) leave() { p.depth-- }

// node reads what begins a line or follows a dash, inside a block that stands at the column indent.
// Like the other readers of blocks, it stops at the next token.
func (p *parser) node(indent int) any {
	column := p.column()
	if p.atDash() {
		return p.sequence(column)
	}
	if key, ok := p.key(inBlock); ok {
		return p.mapping(column, key)
	}
	return p.value(indent)
}

func (p *parser) atDash() bool { return p.peek() == '-' && p.isBlankAt(p.pos+1) }

func (p *parser) sequence(column int) []any {
	p.enter()
	defer p.leave()
	var items []any
	for p.column() == column && p.atDash() {
		p.pos++
		p.skipToToken()
		var item any
		if p.column() > column {
			item = p.node(column)
		}
		items = append(items, item)
	}
	if p.column() > column {
		p.giveUp()
	}
	return items
}

// mapping goes on after the colon of its first key.
func (p *parser) mapping(column int, key string) map[string]any {
	p.enter()
	defer p.leave()
	fields := map[string]any{}
	for {
		fields[key] = p.field(column)
		if p.column() < column {
			return fields
		}
		aligned := p.column() == column
		next, ok := p.key(inBlock)
		if !aligned || !ok {
			p.giveUp()
			return nil
		}
		key = next
	}
}

func (p *parser) field(column int) any {
	newLine := p.skipToToken()
	switch {
	case !newLine:
		return p.value(column)
	case p.column() > column:
		return p.node(column)
	case p.column() == column && p.atDash():
		return p.sequence(column)
	}
	return nil
}

// key reads a key and its colon. If there is none, it stays where it was.
func (p *parser) key(within context) (key string, ok bool) {
	before := *p
	first := p.peek()
	isString := true
	if first == '"' || first == '\'' {
		key = p.quoted()
	} else {
		key = p.plainLine(within)
		isString = isPlainString(key)
	}
	colon := p.afterSpaces(p.pos)
	switch {
	case p.gaveUp, p.at(colon) != ':', within == inBlock && !p.isBlankAt(colon+1):
		*p = before
		return "", false
	case !isString, key == "<<", p.lineStart != before.lineStart, colon-before.pos > maxKey:
		p.giveUp()
		return "", false
	}
	p.pos = colon + 1
	return key, true
}

// value reads anything but a block's mapping or sequence. Nothing may follow it in its line.
func (p *parser) value(indent int) (value any) {
	switch p.peek() {
	case '|', '>':
		value = p.blockScalar(indent)
		p.skipToToken()
		return value
	case '"', '\'', '[', '{':
		value = p.flowNode()
	default:
		value = p.resolve(p.plain(indent))
	}
	newLine := p.skipToToken()
	if !newLine {
		p.giveUp()
	}
	return value
}

func (p *parser) flowNode() any {
	switch p.peek() {
	case '"', '\'':
		return p.quoted()
	case '[':
		items := []any{}
		p.flowEntries(']', func() { items = append(items, p.flowNode()) })
		return items
	case '{':
		fields := map[string]any{}
		p.flowEntries('}', func() {
			key, ok := p.key(inFlow)
			if !ok {
				p.giveUp()
			}
			p.skipToToken()
			fields[key] = p.flowNode()
		})
		return fields
	}
	return p.resolve(p.plainLine(inFlow))
}

// flowEntries calls read at each entry between a bracket and its closing one.
func (p *parser) flowEntries(closing byte, read func()) {
	p.enter()
	defer p.leave()
	for !p.gaveUp {
		p.pos++ // the bracket or a comma
		p.skipToToken()
		if p.peek() != closing {
			read()
			p.skipToToken()
		}
		if p.peek() == closing {
			p.pos++
			return
		}
		if p.peek() != ',' {
			p.giveUp()
		}
	}
}
