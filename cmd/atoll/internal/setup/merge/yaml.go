package merge

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// YAML merges into a file of one mapping. A mapping in a list is known by its first key.
func YAML(existing, last, wanted string) (string, error) {
	return mergeYAML(existing, last, wanted, func(have, old, fresh *yaml.Node) (*yaml.Node, error) {
		if len(have.Content) > 1 {
			return nil, errors.New("it has more than one YAML document")
		}
		root, err := editor{}.update(first(have), first(old), first(fresh))
		have.Content = slices.DeleteFunc([]*yaml.Node{root}, isNil)
		return have, err
	})
}

// Resources merges into a file of Kubernetes resources. These are a start for a person to
// edit, so a part of one is touched only if what is generated for it has changed, and one
// that was deleted does not come back.
func Resources(existing, last, wanted string) (string, error) {
	return mergeYAML(existing, last, wanted, editor{keepsEdits: true}.update)
}

// HandOver is [Resources], but those that kept names stay although they are no longer
// generated, and gain the fields that they have there.
func HandOver(existing, last, wanted, kept string) (string, error) {
	existing, err := Resources(existing, "", kept)
	if err != nil {
		return "", err
	}
	last, err = Resources(last, kept, "")
	if err != nil {
		return "", err
	}
	return Resources(existing, last, wanted)
}

func mergeYAML(existing, last, wanted string, update func(have, old, fresh *yaml.Node) (*yaml.Node, error)) (string, error) {
	have, err := parseYAML(existing)
	old, oldErr := parseYAML(last)
	fresh, freshErr := parseYAML(wanted)
	if err := errors.Join(err, oldErr, freshErr); err != nil {
		return "", err
	}
	before := data(have.list)
	merged, err := update(have.list, old.list, fresh.list)
	if err != nil {
		return "", err
	}
	if merged == nil {
		merged = &yaml.Node{Kind: yaml.SequenceNode}
	}
	// The encoder drops blank lines and some comments, so the text stays where it can.
	if reflect.DeepEqual(before, data(merged)) {
		return existing, nil
	}
	for _, joint := range []string{"", "---\n"} {
		text := endLine(existing) + joint + wanted
		if longer, err := parseYAML(text); err == nil && reflect.DeepEqual(data(longer.list), data(merged)) {
			return text, nil
		}
	}
	return have.encode(merged.Content)
}

// stream is the documents of a file, less those that are empty.
type stream struct {
	list      *yaml.Node
	documents map[*yaml.Node]*yaml.Node // by their content; they hold the outermost comments
}

func parseYAML(text string) (stream, error) {
	s := stream{list: &yaml.Node{Kind: yaml.SequenceNode}, documents: map[*yaml.Node]*yaml.Node{}}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		var value any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return s, nil
		} else if err == nil {
			err = document.Decode(&value) // this finds repeated keys, and aliases without end
		}
		if several, ok := errors.AsType[*yaml.TypeError](err); ok { // its own message has a line for each
			return s, fmt.Errorf("it is not YAML (%s)", strings.Join(several.Errors, ", "))
		}
		if err != nil {
			return s, fmt.Errorf("it is not YAML (%w)", err)
		}
		if value != nil {
			root := expand(document.Content[0])
			document.Content[0] = root
			s.documents[root] = &document
			s.list.Content = append(s.list.Content, root)
		}
	}
}

func (s stream) encode(roots []*yaml.Node) (string, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for _, root := range roots {
		if document := s.documents[root]; document != nil {
			root = document
		}
		if err := encoder.Encode(root); err != nil {
			return "", err
		}
	}
	return text.String(), nil
}

// expand returns a copy with aliases and merge keys written out, so that an edit in one
// place changes no other.
func expand(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return expand(node.Alias)
	}
	plain := *node
	plain.Anchor = ""
	plain.Content = nil
	for _, child := range node.Content {
		plain.Content = append(plain.Content, expand(child))
	}
	if i := keyIndex(&plain, "<<"); i >= 0 && plain.Content[i].Tag == "!!merge" {
		sources := plain.Content[i+1 : i+2]
		if sources[0].Kind == yaml.SequenceNode {
			sources = sources[0].Content
		}
		plain.Content = slices.Concat(plain.Content[:i], plain.Content[i+2:])
		for _, source := range sources {
			for pair := range slices.Chunk(source.Content, 2) {
				if keyIndex(&plain, pair[0].Value) < 0 {
					plain.Content = append(plain.Content, pair...)
				}
			}
		}
	}
	return &plain
}

// data returns what a node means. All nodes here have been decoded once already.
func data(node *yaml.Node) (value any) {
	if node != nil {
		_ = node.Decode(&value)
	}
	return value
}

func isNil(node *yaml.Node) bool { return node == nil }

func first(list *yaml.Node) *yaml.Node {
	if len(list.Content) == 0 {
		return nil
	}
	return list.Content[0]
}
