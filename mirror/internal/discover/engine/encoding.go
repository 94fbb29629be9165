package engine

import (
	"encoding/json"
	"strings"

	"github.com/BurntSushi/toml"
	prettyyaml "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

type (
	encoder = func(value any) (string, error)
	decoder = func(text []byte, into any) error
)

func encodeYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func encodePrettyYAML(value any) (string, error) {
	var text strings.Builder
	pretty := prettyyaml.NewEncoder(&text)
	pretty.SetIndent(2)
	err := pretty.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

func encodeJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

func encodeTOML(value any) (string, error) {
	text, err := toml.Marshal(value)
	return string(text), err
}

func decodeYAML(text []byte, into any) error { return yaml.Unmarshal(text, into) }

// Most of Helm's encoders and decoders do not fail. Each kind has its own way to show an error.

func orEmpty(encode encoder) func(any) string {
	return func(value any) string {
		text, err := encode(value)
		if err != nil {
			return ""
		}
		return text
	}
}

func orMessage(encode encoder) func(any) string {
	return func(value any) string {
		text, err := encode(value)
		if err != nil {
			return err.Error()
		}
		return text
	}
}

func mappingFrom(decode decoder) func(string) map[string]any {
	return func(text string) map[string]any {
		mapping := map[string]any{}
		if err := decode([]byte(text), &mapping); err != nil {
			mapping["Error"] = err.Error()
		}
		return mapping
	}
}

func listFrom(decode decoder) func(string) []any {
	return func(text string) []any {
		list := []any{}
		if err := decode([]byte(text), &list); err != nil {
			return []any{err.Error()}
		}
		return list
	}
}
