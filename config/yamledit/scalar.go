package yamledit

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// quoting is how new values are written.
type quoting int

const (
	keepStyle   quoting = iota // as the old value was, which not every value survives
	doubleQuote                // which every value survives
	inPlace                    // only the words that differ, so that a text of many lines keeps its layout
	quotePlain                 // the same, but one word with no quotes gets them
)

const (
	blockStyles = yaml.LiteralStyle | yaml.FoldedStyle
	restOfLine  = `[^` + lineBreaks + `]*`
)

// Tokens of YAML, matched only where the parser has found one.
var (
	properties   = regexp.MustCompile(`^(?:[&!][^` + whitespace + `]*(?:[` + whitespace + `]|#` + restOfLine + `)+)*`)
	doubleQuoted = regexp.MustCompile(`(?s)^"(?:[^"\\]|\\.)*"`)
	singleQuoted = regexp.MustCompile(`^'(?:[^']|'')*'`)
	blockHeader  = regexp.MustCompile(`^([|>][-+0-9]*)(` + restOfLine + `)([` + whitespace + `]*)`)
)

// scalar is the text of a value or an alias, in its parts.
type scalar struct {
	node       *yaml.Node
	properties string // anchor and tag, and the space after them
	indicators string // of a block scalar, like ">-"
	comment    string // the rest of the indicators' line
	indent     string // from there to the body
	body       string // with its quotes
}

// scan finds a node's extent at the start of text, since the parser tells only
// where it begins.
func scan(text string, node *yaml.Node) (s scalar, ok bool) {
	s = scalar{node: node, properties: properties.FindString(text)}
	text = text[len(s.properties):]
	switch {
	case node.Kind == yaml.AliasNode:
		s.body = prefixSpelling(text, "*"+node.Value)
	case node.Style&yaml.DoubleQuotedStyle != 0:
		s.body = doubleQuoted.FindString(text)
	case node.Style&yaml.SingleQuotedStyle != 0:
		s.body = singleQuoted.FindString(text)
	case node.Style&blockStyles != 0:
		if header := blockHeader.FindStringSubmatch(text); header != nil {
			s.indicators = header[1]
			s.comment = header[2]
			s.indent = header[3]
			s.body = prefixSpelling(text[len(header[0]):], node.Value)
		}
	default:
		s.body = prefixSpelling(text, node.Value)
	}
	return s, s.body != ""
}

// prefixSpelling returns the start of text that spells value, or "". Plain and
// block scalars have no escapes, so they differ from their text only in whitespace.
func prefixSpelling(text, value string) string {
	rest := text
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(whitespace, r) }) {
		var found bool
		rest, found = strings.CutPrefix(strings.TrimLeft(rest, whitespace), word)
		if !found {
			return ""
		}
	}
	return text[:len(text)-len(rest)]
}

func (s scalar) length() int {
	return len(s.properties) + len(s.indicators) + len(s.comment) + len(s.indent) + len(s.body)
}

// respell returns the text with another value.
func (s scalar) respell(value string, style quoting) string {
	if s.node.Tag == "!!binary" {
		value = base64.StdEncoding.EncodeToString([]byte(value))
	}
	switch {
	case style == doubleQuote, s.node.Style&yaml.DoubleQuotedStyle != 0, value == "":
		// Each of Go's escapes means the same in YAML.
		return s.properties + strconv.Quote(value) + s.comment
	case s.node.Style&yaml.SingleQuotedStyle != 0:
		return s.properties + "'" + strings.ReplaceAll(value, "'", "''") + "'"
	case s.node.Style&blockStyles != 0:
		return s.properties + stripping(s.indicators) + s.comment + s.indent + value
	default:
		return s.properties + value
	}
}

// stripping makes a block scalar drop its last line break, which Helm would
// take for a part of the URL.
func stripping(indicators string) string {
	if strings.Contains(indicators, "-") {
		return indicators
	}
	return strings.ReplaceAll(indicators, "+", "") + "-"
}
