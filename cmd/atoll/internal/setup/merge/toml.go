package merge

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// TOML merges line by line, so that comments and the order of tables stay. A table that is
// no longer generated goes with all that is in it.
func TOML(existing, last, wanted string) (string, error) {
	doc, err := parseTOML(existing)
	old, oldErr := parseTOML(last)
	fresh, freshErr := parseTOML(wanted)
	if err := errors.Join(err, oldErr, freshErr); err != nil {
		return "", err
	}
	for _, was := range old {
		have := doc.find(was.name)
		want := fresh.find(was.name)
		switch {
		case want == nil:
			doc = slices.DeleteFunc(doc, func(t *table) bool { return t.within(was.name) })
		case have != nil:
			have.lines = slices.DeleteFunc(have.lines, func(l line) bool { return want.index(l.key) < 0 && was.holds(l) })
		}
	}
	next := 0 // a new table follows the one before it, since containerd tries hosts in their order
	for _, want := range fresh {
		if have := doc.find(want.name); have != nil {
			have.set(want.lines)
			next = doc.after(have)
			continue
		}
		if next < len(doc) && !want.endsBlank() {
			want.lines = append(want.lines, line{text: "\n"})
		}
		doc = slices.Insert(doc, next, want)
		next++
	}
	merged := doc.String()
	if merged == endLine(existing) {
		return existing, nil
	}
	if toml.Unmarshal([]byte(merged), new(map[string]any)) != nil {
		return "", errors.New("it has an inline table or dotted keys where Atoll needs a [table]")
	}
	return merged, nil
}

// document is a file's tables. The first has no name, and holds the keys before any header.
type document []*table

type table struct {
	name   []string
	header string // with the comments right above it
	lines  []line
}

// line is a key with its value, however many lines that takes, or a comment, or blank.
type line struct {
	key  []string
	text string
}

func parseTOML(text string) (document, error) {
	err := toml.Unmarshal([]byte(text), new(map[string]any))
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		row, _ := at.Position()
		return nil, fmt.Errorf("line %d is not TOML (%w)", row, err)
	} else if err != nil {
		return nil, fmt.Errorf("it is not TOML (%w)", err)
	}

	text = endLine(text)
	expressions, err := tomlExpressions(text)
	if err != nil {
		return nil, err
	}
	doc := document{{}}
	for i, e := range expressions {
		own := text[e.start:]
		current := doc[len(doc)-1]
		if i+1 < len(expressions) {
			own = text[e.start:expressions[i+1].start]
		}
		if e.kind == unstable.Table || e.kind == unstable.ArrayTable {
			doc = append(doc, &table{name: e.key, header: current.takeClosingComments() + own})
			continue
		}
		end := len(strings.TrimRight(own, " \t\n"))
		end += strings.IndexByte(own[end:], '\n') + 1
		current.lines = append(current.lines, line{key: e.key, text: own[:end]})
		if blank := own[end:]; blank != "" {
			current.lines = append(current.lines, line{text: blank})
		}
	}
	return doc, nil
}

// expression is a header, a key with its value, or a comment. It begins at the byte start.
type expression struct {
	kind  unstable.Kind
	key   []string
	start int
}

// tomlExpressions begins with an empty one, which takes any blank lines at the top.
func tomlExpressions(text string) ([]expression, error) {
	expressions := []expression{{kind: unstable.Comment}}
	parser := unstable.Parser{KeepComments: true}
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		node := parser.Expression()
		e := expression{kind: node.Kind}
		at := node.Raw.Offset
		if node.Kind != unstable.Comment {
			for keys := node.Key(); keys.Next(); {
				e.key = append(e.key, string(keys.Node().Data))
				at = keys.Node().Raw.Offset
			}
		}
		e.start = strings.LastIndexByte(text[:at], '\n') + 1
		expressions = append(expressions, e)
	}
	return expressions, parser.Error()
}

func (d document) find(name []string) *table {
	if i := slices.IndexFunc(d, func(t *table) bool { return slices.Equal(t.name, name) }); i >= 0 {
		return d[i]
	}
	return nil
}

// after returns the place behind a table and those that are in it.
func (d document) after(t *table) int {
	i := slices.Index(d, t) + 1
	for t.name != nil && i < len(d) && d[i].within(t.name) {
		i++
	}
	return i
}

func (d document) String() string {
	var text strings.Builder
	for _, t := range d {
		text.WriteString(t.header)
		for _, l := range t.lines {
			text.WriteString(l.text)
		}
	}
	return text.String()
}

// takeClosingComments removes the comments that no blank line parts from what follows.
func (t *table) takeClosingComments() (comments string) {
	for _, l := range slices.Backward(t.lines) {
		if !strings.HasPrefix(strings.TrimSpace(l.text), "#") {
			break
		}
		comments = l.text + comments
		t.lines = t.lines[:len(t.lines)-1]
	}
	return comments
}

func (t *table) within(name []string) bool {
	return slices.Equal(t.name[:min(len(t.name), len(name))], name)
}

func (t *table) endsBlank() bool {
	return len(t.lines) > 0 && strings.TrimSpace(t.lines[len(t.lines)-1].text) == ""
}

func (t *table) index(key []string) int {
	return slices.IndexFunc(t.lines, func(l line) bool { return key != nil && slices.Equal(l.key, key) })
}

// holds reports whether t has the line's key with the same value, however that is spelled.
func (t *table) holds(l line) bool {
	var mine, theirs map[string]any
	i := t.index(l.key)
	return i >= 0 && toml.Unmarshal([]byte(t.lines[i].text), &mine) == nil && toml.Unmarshal([]byte(l.text), &theirs) == nil &&
		reflect.DeepEqual(mine, theirs)
}

func (t *table) set(lines []line) {
	for _, l := range lines {
		switch i := t.index(l.key); {
		case l.key == nil || t.holds(l):
		case i >= 0:
			t.lines[i] = l
		default:
			end := len(t.lines)
			for end > 0 && strings.TrimSpace(t.lines[end-1].text) == "" {
				end--
			}
			t.lines = slices.Insert(t.lines, end, l)
		}
	}
}
