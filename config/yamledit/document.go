package yamledit

import (
	"bytes"
	"errors"
	"io"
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
	// Root is that of the file's first document. From [ParseAll], it is a sequence of them all.
	Root *yaml.Node

	text     string            // in UTF-8, with any byte order mark
	encoding encoding.Encoding // of the file
	mask     Mask
	masked   string // the text that Root was read from
}

// Mask hides what is no YAML in a text, such as a template's actions. It puts one byte in
// the place of each, and keeps the line breaks.
type Mask func(text string) string

// Unmasked hides nothing.
func Unmasked(text string) string { return text }

// Parse reads the first document of a file in UTF-8 or UTF-16.
func Parse(data []byte) (*Document, error) {
	doc, err := decode(data, Unmasked)
	if err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal([]byte(strings.TrimLeft(doc.text, utf8BOM)), doc.Root); err != nil {
		return nil, err
	}
	if doc.Root.Kind == yaml.DocumentNode {
		doc.Root = doc.Root.Content[0]
	}
	return doc, nil
}

// ParseAll reads all the documents of a file. What mask hides is never changed.
func ParseAll(data []byte, mask Mask) (*Document, error) {
	doc, err := decode(data, mask)
	if err != nil {
		return nil, err
	}
	doc.Root.Kind = yaml.SequenceNode
	decoder := yaml.NewDecoder(strings.NewReader(strings.TrimLeft(doc.masked, utf8BOM)))
	for {
		var next yaml.Node
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			return doc, nil
		} else if err != nil {
			return nil, err
		}
		doc.Root.Content = append(doc.Root.Content, next.Content...)
	}
}

func decode(data []byte, mask Mask) (*Document, error) {
	doc := &Document{Root: new(yaml.Node), encoding: EncodingOf(data), mask: mask}
	text, err := doc.encoding.NewDecoder().Bytes(data)
	doc.text = string(text)
	doc.masked = mask(doc.text)
	return doc, err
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
	at := cursor{text: d.masked, offset: len(d.text) - len(strings.TrimLeft(d.text, utf8BOM)), line: 1, column: 1}
	copied := 0
	ok := true
	Walk(d.Root, func(node *yaml.Node) {
		value, style, replace := replacement(node, values, style)
		if !replace || !ok {
			return
		}
		start := at.seek(node.Line, node.Column)
		old, found := scan(d.masked[start:], node)
		ok = found && start >= copied
		for _, c := range old.changesTo(value, style) {
			from := start + c.from
			to := start + c.to
			ok = ok && d.text[from:to] == d.masked[from:to]
			if ok {
				out.WriteString(d.text[copied:from] + c.text)
				copied = to
			}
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
			c.line++
			c.column = 1
		}
	}
	return c.offset
}
