package helmfile

import (
	"maps"
	"slices"

	"dario.cat/mergo"
	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// state is what matters of a helmfile: https://helmfile.readthedocs.io/en/latest/#configuration
type state struct {
	Bases              []*entry                   `yaml:"bases"`
	Values             []*entry                   `yaml:"values"`
	Environments       map[string]environmentSpec `yaml:"environments"`
	Helmfiles          []*subHelmfile             `yaml:"helmfiles"`
	Repositories       []repository               `yaml:"repositories"`
	Releases           []*entry                   `yaml:"releases"`
	Templates          map[string]*entry          `yaml:"templates"`
	DefaultInherit     oneOrMore[string]          `yaml:"defaultInherit"`
	Namespace          string                     `yaml:"namespace"`
	KubeVersion        string                     `yaml:"kubeVersion"`
	LockFilePath       string                     `yaml:"lockFilePath"`
	MissingFileHandler string                     `yaml:"missingFileHandler"`

	// FilePath and RenderedValues are only in what helmfile build prints.
	FilePath       string `yaml:"filepath"`
	RenderedValues *entry `yaml:"renderedvalues"`
}

type environmentSpec struct {
	Values             []*entry `yaml:"values"`
	Secrets            []*entry `yaml:"secrets"`
	MissingFileHandler string   `yaml:"missingFileHandler"`
}

type repository struct {
	Name string `yaml:"name"`
	URL  string `yaml:"url"`
	OCI  bool   `yaml:"oci"`
}

type subHelmfile struct {
	Path     *entry   `yaml:"path"`
	Values   []*entry `yaml:"values"`
	Inherits []string `yaml:"inherits"`
}

// UnmarshalYAML takes a path alone too.
func (h *subHelmfile) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&h.Path)
	}
	type fields subHelmfile
	return node.Decode((*fields)(h))
}

// releaseSpec is a release or a template of releases. A switch is text, since it may be a placeholder.
type releaseSpec struct {
	Name              string `yaml:"name"`
	Namespace         string `yaml:"namespace"`
	Chart             string `yaml:"chart"`
	Directory         string `yaml:"directory"`
	Version           string `yaml:"version"`
	KubeVersion       string `yaml:"kubeVersion"`
	Installed         string `yaml:"installed"`
	InstalledTemplate string `yaml:"installedTemplate"`
	Condition         string `yaml:"condition"`

	Inherit      oneOrMore[inherit] `yaml:"inherit"`
	Dependencies []dependency       `yaml:"dependencies"`

	ValuesTemplate     []*entry  `yaml:"valuesTemplate"`
	Values             []*entry  `yaml:"values"`
	Secrets            []*entry  `yaml:"secrets"`
	SetTemplate        []setting `yaml:"setTemplate"`
	Set                []setting `yaml:"set"`
	SetString          []setting `yaml:"setString"`
	ValuesPathPrefix   string    `yaml:"valuesPathPrefix"`
	MissingFileHandler string    `yaml:"missingFileHandler"`

	StrategicMergePatches []*entry `yaml:"strategicMergePatches"`
	JSONPatches           []*entry `yaml:"jsonPatches"`
	Transformers          []*entry `yaml:"transformers"`
	PostRenderer          string   `yaml:"postRenderer"`
}

type inherit struct {
	Template string   `yaml:"template"`
	Except   []string `yaml:"except"`
}

type dependency struct {
	Chart   string `yaml:"chart"`
	Version string `yaml:"version"`
	Alias   string `yaml:"alias"`
}

type setting struct {
	Name   string   `yaml:"name"`
	Value  string   `yaml:"value"`
	File   string   `yaml:"file"`
	Values []string `yaml:"values"`
}

// oneOrMore is a list that may be written as its only item.
type oneOrMore[T any] []T

// UnmarshalYAML takes both forms.
func (l *oneOrMore[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return node.Decode((*[]T)(l))
	}
	*l = make([]T, 1)
	return node.Decode(&(*l)[0])
}

// entry is a part of a file that is decoded later, such as a path or inline values. A null is a nil entry.
type entry struct {
	node *yaml.Node
	at   site.Origin
}

// UnmarshalYAML keeps the node.
func (e *entry) UnmarshalYAML(node *yaml.Node) error {
	e.node = node
	e.at.Line = node.Line
	return nil
}

func (e *entry) isPath() bool { return e.node.Kind == yaml.ScalarNode }

// errShape stands in for the decoder's errors, which quote values.
var errShape = problem.New("", "a field here is not of the type that helmfile wants").Fix("see what helmfile build says of it")

// decodeState also tells each entry which file it is in.
func decodeState(document *yaml.Node, file site.Origin) (state, error) {
	var st state
	if document.Decode(&st) != nil {
		return state{}, errShape
	}
	st.Helmfiles = slices.DeleteFunc(st.Helmfiles, func(h *subHelmfile) bool { return h == nil || h.Path == nil })
	setFile(file, st.Bases, st.Values, st.Releases, slices.Collect(maps.Values(st.Templates)), []*entry{st.RenderedValues})
	for _, spec := range st.Environments {
		setFile(file, spec.Values, spec.Secrets)
	}
	for _, sub := range st.Helmfiles {
		setFile(file, sub.Values, []*entry{sub.Path})
	}
	return st, nil
}

func decodeRelease(e *entry) (releaseSpec, error) {
	var spec releaseSpec
	if e.node.Decode(&spec) != nil {
		return spec, errShape
	}
	setFile(e.at, spec.ValuesTemplate, spec.Values, spec.Secrets, spec.StrategicMergePatches, spec.JSONPatches)
	return spec, nil
}

func setFile(file site.Origin, lists ...[]*entry) {
	for _, e := range nonNull(lists...) {
		file.Line = e.at.Line
		e.at = file
	}
}

// nonNull joins lists, less their nulls.
func nonNull(lists ...[]*entry) []*entry {
	return slices.DeleteFunc(slices.Concat(lists...), func(e *entry) bool { return e == nil })
}

// extend lays over on top of base, and joins their lists, as helmfile does for bases and templates.
func extend[T any](base *T, over T) {
	_ = mergo.Merge(base, over, mergo.WithOverride, mergo.WithAppendSlice) // both are of one type
}

// replace is extend for a later document of the same file, whose lists replace the earlier ones.
func (st *state) replace(over state) {
	_ = mergo.Merge(st, over, mergo.WithOverride) // both are of one type
}
