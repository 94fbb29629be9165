package sveltos

import (
	"cmp"

	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/kustomize"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Kustomization says how a folder is built.
type Kustomization struct {
	Components      []string          `json:"components"`
	TargetNamespace string            `json:"targetNamespace"`
	Values          map[string]string `json:"values"`
	ValuesFrom      []site.DataRef    `json:"valuesFrom"`
}

type kustomizationRef struct {
	contentRef
	Kustomization
}

func (p *Profile) deployKustomization(ref kustomizationRef) error {
	if ref.isData() || ref.RemoteURL != nil {
		return problem.New("", "one of its kustomizationRefs is an archive, which Atoll does not unpack").
			Fix("add the folder that it was made of to sources")
	}
	dir, err := p.source(ref.contentRef).Path(p.scope, p.instantiate(ref.Path))
	if err != nil {
		return unlessOptional(ref.contentRef, err)
	}
	return p.Kustomize(dir, ref.Kustomization)
}

// Kustomize applies what a folder builds. If there are values, each object is a template over them.
func (p *Profile) Kustomize(dir tree.Path, k Kustomization) error {
	if p.scope.Excuses(site.At(dir, 0)) {
		return nil
	}
	inner, err := p.scope.Enter(p.owner.Origin.Object + " " + dir.String())
	if inner == nil {
		return err
	}
	values, err := p.substitutions(k)
	if err != nil {
		return err
	}
	overlay := kustomize.Overlay{Namespace: p.instantiate(k.TargetNamespace), Components: k.Components, Patches: p.patches()}
	objects, err := kustomize.Build(inner, dir, overlay)
	for _, o := range objects {
		if len(k.Values)+len(k.ValuesFrom) > 0 {
			o = p.substitute(o, values)
		}
		inner.Apply(o)
	}
	return err
}

func (p *Profile) substitutions(k Kustomization) (map[string]any, error) {
	holders, err := p.findAll(k.ValuesFrom)
	values := map[string]any{}
	for name, text := range k.Values {
		values[name] = p.instantiate(text)
	}
	for _, o := range holders {
		for name, text := range p.readData(o) {
			values[name] = text
		}
	}
	return values, err
}

// substitute returns an object as it is if it is no valid template, after it has listed that.
func (p *Profile) substitute(o *site.Object, values map[string]any) *site.Object {
	document, _ := yaml.Marshal(o.Fields) // they came from JSON
	if !hasActions(string(document)) {
		return o
	}
	text, err := p.overValues.Execute(string(document), values)
	var fields map[string]any
	if err != nil || site.Unmarshal([]byte(p.fillMissing(text)), &fields) != nil {
		p.scope.Unresolved(o.Origin, cmp.Or[error](err, problem.New("", "it is no valid YAML once its values are substituted").
			Fix("correct them")))
		return o
	}
	return site.NewObject(fields, o.Origin)
}
