package site

import (
	"bytes"

	yamlv4 "go.yaml.in/yaml/v4"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
)

// Documents is [config.ParseDocuments] for nodes whose aliases are safe to follow. With an error it returns those before it.
func Documents(file string, text []byte) ([]*yamlv4.Node, error) {
	documents, syntax := config.ParseDocuments(file, text)
	for i, document := range documents {
		if _, err := Value(document, file); err != nil {
			return documents[:i], err
		}
	}
	return documents, syntax
}

var errYAML = problem.New("", "it is no valid YAML of the right shape, or has aliases that expand too far").Fix("correct it")

// Unmarshal decodes the first document as Helm and Kubernetes do, within the limit on aliases. Its error repeats no value.
func Unmarshal(text []byte, into any) error {
	if expandsTooFar(text) || yaml.Unmarshal(text, into) != nil {
		return errYAML
	}
	return nil
}

func expandsTooFar(text []byte) bool {
	if !bytes.Contains(text, []byte("&")) { // it has no anchor
		return false
	}
	document := firstDocument(text)
	return document != nil && checkAliases(document, "") != nil
}

// firstDocument returns nil if text has none that can be parsed.
func firstDocument(text []byte) *yamlv4.Node {
	var document yamlv4.Node
	if yamlv4.NewDecoder(bytes.NewReader(text)).Decode(&document) != nil {
		return nil
	}
	return document.Content[0]
}
