package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseDocument returns the one YAML document in text. An empty text gives null.
func parseDocument(file string, text []byte) (value, error) {
	if err := checkText(file, text); err != nil {
		return value{}, err
	}
	if match := pastedSpace.FindIndex(text); match != nil {
		return value{}, positionOf(file, text, match[0]).errorf("this line has a no-break space, as text from a web page does; retype its spaces")
	}
	root := value{node: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, file: file}
	parser := yaml.NewDecoder(bytes.NewReader(text))
	for first := true; ; first = false {
		var document yaml.Node
		if err := parser.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return value{}, syntaxError(file, text, err)
		}
		// Even an empty first document counts, since it is all that Helm 3 reads of a values file.
		if next := root.child("", document.Content[0]); first {
			root = next
		} else if !next.null() {
			return value{}, next.errorf(`a second YAML document begins here; remove the "---" before it`)
		}
	}
	if node := findNode(root.node, func(n *yaml.Node) bool { return undecoded(n.Value) }); node != nil {
		return value{}, root.child("", node).errorf(notUTF8)
	}
	return root, nil
}

// findNode returns the first node in a tree that matches, or nil. It follows no alias.
func findNode(node *yaml.Node, matches func(*yaml.Node) bool) *yaml.Node {
	if matches(node) {
		return node
	}
	for _, child := range node.Content {
		if found := findNode(child, matches); found != nil {
			return found
		}
	}
	return nil
}

var (
	// pastedSpace matches a no-break space where YAML needs a real one, and would read it as a part of a key.
	pastedSpace = regexp.MustCompile(`(?m)^(?: *| *(?:- )?[\w.-]+:| *-)\x{a0}`)

	yamlMessage   = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

const backslashInQuotes = "in double quotes a backslash begins an escape; use single quotes, and / in paths"

// slips are the lines that YAML most often cannot read.
var slips = []struct {
	line    *regexp.Regexp
	problem string
}{
	// Ranges, patterns, ports and aliases begin with characters that mean something to YAML.
	{regexp.MustCompile(`^\s*(?:- |(?:- )?\w+: +)(?:>=|> ?\d|!=|[@%]|\[:\d|\*(?:\s*$|[.*/]))|^\s*@`), "YAML cannot read this value; put it in quotes"},
	{regexp.MustCompile(`^[^'#]*"[^"]*\\[^"]*"`), backslashInQuotes},
	{regexp.MustCompile("^```"), "this line is Markdown, not YAML; remove it"},
	{regexp.MustCompile(`^%YAML 1\.2`), "Atoll and Helm read no such directive; remove this line"},
	{regexp.MustCompile(`^(<<<<<<<|=======|>>>>>>>)`), "this line marks a conflict in a merge; resolve it"},
	{regexp.MustCompile(`^ *\t`), "YAML allows no tabs in indentation; use spaces"},
}

// syntaxError restates the YAML parser's error with the likely fix. The parser often
// blames the line before the mistake, and for the first line it gives no number.
func syntaxError(file string, text []byte, err error) error {
	at, problem := Position{File: file, Line: 1}, err.Error()
	if match := yamlMessage.FindStringSubmatch(problem); match != nil {
		line, _ := strconv.Atoi(match[1])
		at.Line, problem = max(line, 1), match[2]
	}
	lines := strings.Split(string(text), "\n")
	if match := unknownAnchor.FindStringSubmatch(problem); match != nil {
		// The name is not repeated, since it may be a password that begins with a star.
		at.Line = max(1, 1+slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "*"+match[1]) }))
		return at.errorf(`a "*" here refers to no anchor; define one with "&" further up, or put the value in quotes`)
	}
	for i := at.Line - 1; i < min(at.Line+1, len(lines)); i++ {
		for _, slip := range slips {
			if slip.line.MatchString(lines[i]) {
				return Position{File: file, Line: i + 1}.errorf("%s", slip.problem)
			}
		}
	}
	return at.errorf("not valid YAML (%s); check the indentation, quotes and brackets from here on", problem)
}
