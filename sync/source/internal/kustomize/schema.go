package kustomize

import (
	"encoding/json"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

// schema is the file under openapi, which says how a patch merges the lists of a custom kind. kustomize would put it
// in a global, which other builds share. It also takes a field's schema from a comment, so that is used here.
type schema struct {
	Definitions map[string]*definition `json:"definitions"`
}

type definition struct {
	Ref        string                 `json:"$ref,omitempty"`
	Properties map[string]*definition `json:"properties,omitempty"`
	Items      *definition            `json:"items,omitempty"`
	Kinds      []resid.Gvk            `json:"x-kubernetes-group-version-kind,omitempty"`
	listMerge
}

type listMerge struct {
	Strategy string   `json:"x-kubernetes-patch-strategy,omitempty"`
	Key      string   `json:"x-kubernetes-patch-merge-key,omitempty"`
	Keys     []string `json:"x-kubernetes-list-map-keys,omitempty"`
}

// loadSchema takes the first that a build meets, as kustomize does.
func (l *loader) loadSchema(k *kustomization) {
	name := k.OpenAPI["path"]
	if name == "" {
		return
	}
	at := k.at("openapi")
	file, err := l.openFile(at, name)
	if err == nil && l.schema == nil {
		l.schema = &schema{}
		err = explain(file.origin.File+" is no OpenAPI schema", yaml.Unmarshal(file.text, l.schema))
	}
	l.report(at, err)
}

// markLists writes into a patch for an object of some kind how its lists are merged. s may be nil.
func (s *schema) markLists(patch *kyaml.Node, kind resid.Gvk) {
	if s == nil {
		return
	}
	for _, d := range s.Definitions {
		if d != nil && slices.ContainsFunc(d.Kinds, kind.Equals) {
			s.mark(patch, d)
		}
	}
}

func (s *schema) mark(node *kyaml.Node, d *definition) {
	if d != nil && d.Ref != "" {
		name := strings.TrimPrefix(d.Ref, "#/definitions/")
		if _, builtin := parseSchema().Definitions[name]; builtin && s.Definitions[name] == nil {
			node.LineComment = comment(definition{Ref: d.Ref})
		}
		d = s.Definitions[name]
	}
	switch {
	case d == nil:
	case node.Kind == kyaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			s.mark(pair[1], d.Properties[pair[0].Value])
		}
	case node.Kind == kyaml.SequenceNode && d.Strategy != "":
		node.LineComment = comment(definition{listMerge: d.listMerge})
		for _, item := range node.Content {
			s.mark(item, d.Items)
		}
	}
}

func comment(d definition) string {
	text, _ := json.Marshal(d) // it holds only text
	return "#" + string(text)
}
