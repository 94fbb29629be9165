package kustomize

import (
	"cmp"
	"reflect"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// configuration is a file under configurations. It names more fields for the transformers to change.
type configuration struct {
	NamePrefix                types.FsSlice   `json:"namePrefix,omitempty"`
	NameSuffix                types.FsSlice   `json:"nameSuffix,omitempty"`
	Namespace                 types.FsSlice   `json:"namespace,omitempty"`
	CommonLabels              types.FsSlice   `json:"commonLabels,omitempty"`
	Labels                    types.FsSlice   `json:"labels,omitempty"`
	TemplateLabels            types.FsSlice   `json:"templateLabels,omitempty"`
	VolumeClaimTemplateLabels types.FsSlice   `json:"volumeClaimTemplateLabels,omitempty"`
	CommonAnnotations         types.FsSlice   `json:"commonAnnotations,omitempty"`
	VarReference              types.FsSlice   `json:"varReference,omitempty"`
	Images                    types.FsSlice   `json:"images,omitempty"`
	Replicas                  types.FsSlice   `json:"replicas,omitempty"`
	NameReference             []nameReference `json:"nameReference,omitempty"`
}

// nameReference has the fields that hold the name of an object of one kind.
type nameReference struct {
	resid.Gvk
	FieldSpecs types.FsSlice `json:"fieldSpecs,omitempty"`
}

func (c *configuration) lists() []*types.FsSlice {
	return []*types.FsSlice{
		&c.NamePrefix, &c.NameSuffix, &c.Namespace, &c.CommonLabels, &c.Labels, &c.TemplateLabels,
		&c.VolumeClaimTemplateLabels, &c.CommonAnnotations, &c.VarReference, &c.Images, &c.Replicas,
	}
}

func (c *configuration) merge(other configuration) (first error) {
	more := other.lists()
	for i, list := range c.lists() {
		all, err := mergeSpecs(*list, *more[i])
		first = cmp.Or(first, err)
		*list = all
	}
	for _, reference := range other.NameReference {
		if !slices.ContainsFunc(c.NameReference, func(own nameReference) bool { return reflect.DeepEqual(own, reference) }) {
			c.NameReference = append(c.NameReference, reference)
		}
	}
	return explain("its configurations cannot be merged", first)
}

// mergeSpecs changes none of the lists. It leaves out one that is in conflict with those before it.
func mergeSpecs(specs types.FsSlice, more ...types.FsSlice) (_ types.FsSlice, first error) {
	for _, list := range more {
		all, err := slices.Clip(specs).MergeAll(list)
		first = cmp.Or(first, err)
		if err == nil {
			specs = all
		}
	}
	return specs, first
}

// fields returns the defaults, and what the configurations add.
func (s *set) fields() configuration {
	all := defaults
	_ = all.merge(s.config) // reported when each was loaded
	return all
}

func (l *loader) addConfigurations(k *kustomization) {
	for i, name := range k.Configurations {
		at := k.entry(i, "configurations")
		l.report(at, l.addConfiguration(at, name))
	}
	for i, name := range k.Crds { // they bear only on names and labels in other tools' objects
		at := k.entry(i, "crds")
		_, err := l.openFile(at, name)
		l.report(at, err)
	}
}

func (l *loader) addConfiguration(at site.Origin, name string) error {
	file, err := l.openFile(at, name)
	if err != nil {
		return err
	}
	var c configuration
	if err := yaml.UnmarshalStrict(file.text, &c); err != nil {
		return explain(file.origin.File+" is no valid configuration", err)
	}
	l.add(at, func(s *set) error { return s.config.merge(c) })
	all := defaults
	return all.merge(c)
}
