package helmfile

import (
	"bytes"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/sync/source/internal/site"
)

var (
	// action matches one of a Go template. A comment or a string in it may have "}}".
	action = regexp.MustCompile("(?s)\\{\\{-?\\s*/\\*.*?\\*/\\s*-?\\}\\}|\\{\\{(?:\"(?:\\\\.|[^\"\\\\])*\"|`[^`]*`|[^\"`])*?\\}\\}")
	// silent matches an action that prints nothing, and captures its keyword.
	silent = regexp.MustCompile(`^(?:(if|range|with|define|block|else|end|break|continue)\b|/\*|\$\w*\s*:?=)`)
)

func pipelineOf(action string) string {
	inner := strings.TrimSuffix(strings.TrimPrefix(action, "{{"), "}}")
	return strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(inner, "-"), "-"))
}

// masked is a template's text with a value or a placeholder for each action, and with the text of all branches. No line has moved.
type masked struct {
	part
	// blocks has for each line a number of the branch that it lies in. Outside all it is 0.
	blocks []int
	// hidesKeys means that an action on a line of its own was dropped.
	hidesKeys bool
}

// block is an open if, range or with.
type block struct {
	number int
	// movesDot means that .Values is something else in it.
	movesDot bool
}

type masker struct {
	masked
	context context
	out     []byte
	open    []block
	opened  int
}

func mask(p part, c context) masked {
	m := masker{masked: masked{part: p, blocks: []int{0}}, context: c, open: []block{{}}}
	var done int
	for _, span := range action.FindAllIndex(p.text, -1) {
		m.write(p.text[done:span[0]])
		m.replace(string(p.text[span[0]:span[1]]), p.text[span[1]:])
		done = span[1]
	}
	m.write(p.text[done:])
	m.text = m.out
	return m.masked
}

func (m *masker) current() block { return m.open[len(m.open)-1] }

func (m *masker) write(text []byte) {
	for line := range bytes.Lines(text) {
		m.out = append(m.out, line...)
		if len(bytes.TrimSpace(line)) > 0 && len(m.open) > 1 {
			m.blocks[len(m.blocks)-1] = m.current().number
		}
		if bytes.HasSuffix(line, []byte("\n")) {
			m.blocks = append(m.blocks, 0)
		}
	}
}

func (m *masker) replace(action string, rest []byte) {
	pipeline := pipelineOf(action)
	switch keyword := silent.FindStringSubmatch(pipeline); {
	case keyword != nil:
		m.branch(keyword[1], pipeline)
	case isAlone(m.out, rest):
		m.hidesKeys = true
	default:
		c := m.context
		c.dotMoved = m.current().movesDot
		m.write([]byte(c.evaluate(pipeline)))
	}
	m.write(bytes.Repeat([]byte("\n"), strings.Count(action, "\n")))
}

// isAlone reports whether no text is on the line before an action or after it.
func isAlone(out, rest []byte) bool {
	before := bytes.TrimRight(out, " \t\uFEFF")
	after := bytes.TrimLeft(rest, " \t\r")
	begins := len(before) == 0 || before[len(before)-1] == '\n'
	return begins && (len(after) == 0 || after[0] == '\n' || bytes.HasPrefix(after, []byte("{{")))
}

func (m *masker) branch(keyword, pipeline string) {
	inner := m.current()
	m.opened++
	switch keyword {
	case "if", "range", "with", "define", "block":
		m.open = append(m.open, block{number: m.opened, movesDot: inner.movesDot || keyword != "if"})
	case "else":
		m.open[len(m.open)-1] = block{number: m.opened, movesDot: inner.movesDot || strings.Contains(pipeline, "with")}
	case "end":
		m.open = m.open[:max(len(m.open)-1, 1)]
	}
}

func (m masked) blockOf(node *yaml.Node) int {
	index := node.Line - m.offset - 1
	if index < 0 || index >= len(m.blocks) {
		return 0
	}
	return m.blocks[index]
}

// hideConditional puts a placeholder for each value under node that lies in another branch than home, since that may not be taken.
func (m masked) hideConditional(node *yaml.Node, home int) {
	if node.Kind == yaml.ScalarNode && m.blockOf(node) != home && m.blockOf(node) != 0 {
		node.SetString(site.Unknown("template"))
	}
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if !isKey {
			m.hideConditional(child, home)
		}
	}
}
