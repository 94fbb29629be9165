package yamledit

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const (
	utf8BOM = "\uFEFF"
	// lineBreaks are those of YAML 1.1, by which the parser counts lines.
	lineBreaks = "\n\r\u0085\u2028\u2029"
	whitespace = " \t" + lineBreaks
)

// Document is a YAML file whose nodes can be found in its text.
type Document struct {
	// Root is that of the file's first document.
	Root *yaml.Node

	text     string            // in UTF-8, with any byte order mark
	encoding encoding.Encoding // of the file
}

// Parse reads a file in UTF-8 or UTF-16.
func Parse(data []byte) (*Document, error) {
	doc := &Document{encoding: EncodingOf(data), Root: new(yaml.Node)}
	text, err := doc.encoding.NewDecoder().Bytes(data)
	if err != nil {
		return nil, err
	}
	doc.text = string(text)
	if err := yaml.Unmarshal(bytes.TrimLeft(text, utf8BOM), doc.Root); err != nil {
		return nil, err
	}
	if doc.Root.Kind == yaml.DocumentNode {
		doc.Root = doc.Root.Content[0]
	}
	return doc, nil
}

// EncodingOf tells UTF-16, which Windows PowerShell writes and Helm reads, by
// its byte order mark.
func EncodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		return encoding.Nop
	}
}

// with returns the file with new values for some scalars and aliases. It
// reports false if the text is not what the nodes promise.
func (d *Document) with(values map[*yaml.Node]string, style quoting) ([]byte, bool) {
	var out strings.Builder
	at := cursor{text: d.text, offset: len(d.text) - len(strings.TrimLeft(d.text, utf8BOM)), line: 1, column: 1}
	copied, ok := 0, true
	Walk(d.Root, func(node *yaml.Node) {
		value, style, replace := replacement(node, values, style)
		if !replace || !ok {
			return
		}
		start := at.seek(node.Line, node.Column)
		old, found := scan(d.text[start:], node)
		if ok = found && start >= copied; ok {
			out.WriteString(d.text[copied:start] + old.respell(value, style))
			copied = start + old.length()
		}
	})
	data, err := d.encoding.NewEncoder().Bytes([]byte(out.String() + d.text[copied:]))
	return data, ok && err == nil
}

// replacement says what to write in place of a node, if anything. An alias
// stays while its anchor gets the value that it should have. Otherwise it is
// written out, so that a URL shared with another field changes for only one.
func replacement(node *yaml.Node, values map[*yaml.Node]string, style quoting) (string, quoting, bool) {
	value, assigned := values[node]
	anchorValue, anchorAssigned := values[node.Alias]
	switch {
	case !anchorAssigned:
		return value, style, assigned
	case assigned:
		return value, style, value != anchorValue
	default:
		return node.Alias.Value, doubleQuote, true
	}
}

// cursor turns the parser's positions, which count characters from 1, into
// byte offsets. It only moves forward.
type cursor struct {
	text                 string
	offset, line, column int
}

func (c *cursor) seek(line, column int) int {
	for c.offset < len(c.text) && (c.line < line || c.line == line && c.column < column) {
		r, size := utf8.DecodeRuneInString(c.text[c.offset:])
		if strings.HasPrefix(c.text[c.offset:], "\r\n") {
			size = 2
		}
		c.offset += size
		c.column++
		if strings.ContainsRune(lineBreaks, r) {
			c.line, c.column = c.line+1, 1
		}
	}
	return c.offset
}
