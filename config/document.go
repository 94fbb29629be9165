package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v4"
)

// ParseDocuments returns the top node of each YAML document in the text of a file. With an
// error, which is an [*Error] that repeats nothing of the text, it returns those before it.
func ParseDocuments(file string, text []byte) (documents []*yaml.Node, err error) {
	if err := checkText(file, text); err != nil {
		return nil, err
	}
	if match := pastedSpace.FindIndex(text); match != nil {
		return nil, positionOf(file, text, match[0]).errorf("this line has a no-break space (U+00A0); retype its spaces")
	}
	parser := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := parser.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return documents, syntaxError(file, err)
		}
		documents = append(documents, document.Content[0])
	}
}

// parseDocument returns the one YAML document in text. An empty text gives null.
func parseDocument(file string, text []byte) (value, error) {
	documents, err := ParseDocuments(file, text)
	return onlyDocument(file, documents, err)
}

// onlyDocument is parseDocument for what [ParseDocuments] has returned.
func onlyDocument(file string, documents []*yaml.Node, err error) (value, error) {
	root := value{node: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, file: file}
	for i, document := range documents {
		// Even an empty first document counts, since it is all that Helm 3 reads of a values file.
		if next := root.child("", document); i == 0 {
			root = next
		} else if !next.null() {
			return value{}, next.errorf(`a second YAML document begins here; remove the "---" before it`)
		}
	}
	if err != nil {
		return value{}, err
	}
	if node := findInvalidUTF8(root.node); node != nil {
		return value{}, root.child("", node).errorf(notUTF8)
	}
	return root, nil
}

// findInvalidUTF8 returns the first node in a tree whose text was not UTF-8, or nil.
func findInvalidUTF8(node *yaml.Node) *yaml.Node {
	if hasInvalidUTF8(node.Value) {
		return node
	}
	for _, child := range node.Content {
		if found := findInvalidUTF8(child); found != nil {
			return found
		}
	}
	return nil
}

// pastedSpace matches a no-break space where YAML needs a real one, and would read it as a part of a key.
var pastedSpace = regexp.MustCompile(`(?m)^(?: *| *(?:- )?[\w.-]+:| *-)\x{a0}`)

// syntaxError repeats nothing of the line, which may hold a password.
func syntaxError(file string, err error) error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return Position{File: file}.errorf("not valid YAML (%v); correct it", err)
	}
	at := Position{File: file, Line: syntax.Mark.Line}
	if syntax.Stage == yaml.ComposerStage { // its message names the alias
		return at.errorf(`a "*" here refers to no anchor; define one with "&" further up, or put the value in quotes`)
	}
	problem := syntax.Message
	if syntax.ContextMsg != "" {
		problem += fmt.Sprintf(" %s from line %d", syntax.ContextMsg, syntax.ContextMark.Line)
	}
	return at.errorf("not valid YAML at column %d (%s); indent with spaces, close quotes and brackets, and put a value that has signs such as > * @ \\ in single quotes", syntax.Mark.Column, problem)
}
