package flux

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

var providerType = site.Type{Group: operatorGroup, Kind: "ResourceSetInputProvider"}

// input is what a ResourceSet's templates are run with, once each.
type input = map[string]any

type providerRef struct {
	Name     string                `json:"name"`
	Selector *metav1.LabelSelector `json:"selector"`
}

// provided are the inputs of one provider, or the ResourceSet's own.
type provided struct {
	by     *site.Object
	inputs []input
}

// inputs lists the providers that cannot be read as unresolved, and goes on with the others.
func (r resourceSetSpec) inputs(s *site.Scope, o *site.Object) ([]input, error) {
	if len(r.Inputs) == 0 && len(r.InputsFrom) == 0 {
		return []input{{}}, nil
	}
	groups := []provided{{by: o, inputs: r.Inputs}}
	err := site.ReadEach(s, o.Origin, r.InputsFrom, func(ref providerRef) error {
		providers, err := ref.find(s, o.Namespace)
		if err != nil {
			return err
		}
		return site.ReadEach(s, o.Origin, providers, func(provider *site.Object) error {
			inputs, err := inputsOf(provider)
			groups = append(groups, provided{by: provider, inputs: inputs})
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	if r.InputStrategy.Name == "Permute" {
		return permute(groups)
	}
	var all []input
	for _, group := range groups {
		all = append(all, group.complete()...)
	}
	return all, nil
}

func (p providerRef) find(s *site.Scope, namespace string) ([]*site.Object, error) {
	if p.Selector == nil {
		provider, err := s.Find(site.Ref{Type: providerType, Namespace: namespace, Name: p.Name})
		return []*site.Object{provider}, err
	}
	selector, err := metav1.LabelSelectorAsSelector(p.Selector)
	if err != nil {
		return nil, problem.New("", "a selector in its inputsFrom is not valid").Fix("correct it")
	}
	all, err := s.List(providerType)
	selected := slices.DeleteFunc(slices.Clone(all), func(o *site.Object) bool {
		var set labels.Set
		elsewhere := o.Namespace != namespace && o.Namespace != "" && namespace != ""
		return elsewhere || site.Decode(o.Get("metadata", "labels"), &set) != nil || !selector.Matches(set)
	})
	if err == nil && len(selected) == 0 {
		return nil, problem.New(problem.Absent, "no source has a %s with the labels %s", providerType.Kind, selector).
			Fix("add the file that has it to sources")
	}
	return selected, err
}

func inputsOf(provider *site.Object) ([]input, error) {
	if kind := provider.String("spec", "type"); kind != "Static" {
		return nil, problem.New("", "its provider %s has the type %s, whose inputs only the cluster knows", provider.Name, kind).
			Fix("add what it generates to sources")
	}
	defaults, _ := provider.Get("spec", "defaultValues").(map[string]any)
	return []input{defaults}, nil
}

// complete returns the inputs with the fields that the operator adds. It makes an id of a UID, which no source has.
func (p provided) complete() (inputs []input) {
	for i, given := range p.inputs {
		in := input{"id": site.Unknown("id") + "-" + p.by.Name + "-" + strconv.Itoa(i)}
		maps.Copy(in, given)
		in["provider"] = input{"apiVersion": p.by.APIVersion, "kind": p.by.Kind, "name": p.by.Name, "namespace": p.by.Namespace}
		inputs = append(inputs, in)
	}
	return inputs
}

// permute returns each combination of one input from each group that has any, under the group's name.
func permute(groups []provided) ([]input, error) {
	combinations := []input{{}}
	for _, group := range groups {
		inputs := group.complete()
		if len(inputs) == 0 {
			continue
		}
		if len(combinations)*len(inputs) > maxExpansions {
			return nil, errExpansions
		}
		var longer []input
		for _, combination := range combinations {
			for _, in := range inputs {
				next := maps.Clone(combination)
				next[strings.ReplaceAll(slugify(group.by.Name), "-", "_")] = in
				next["id"] = site.Unknown("id") + "-" + strconv.Itoa(len(longer))
				longer = append(longer, next)
			}
		}
		combinations = longer
	}
	return combinations, nil
}
