package kustomize

import (
	"cmp"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/atoll/atoll/config/problem"
)

// targets returns the objects that a patch applies to. It may return some together with an error.
func (p patch) targets(s *set) ([]*object, error) {
	if p.Target != nil {
		targets, err := s.selected(*p.Target)
		return targets, explain("its target is not valid", err)
	}
	id := p.merge.OrgId()
	targets := s.withID(id.Name, id.Equals)
	return targets, s.checkOne("its patch is for", id, targets)
}

// checkOne is for what must name one object. what is like "its patch is for".
func (s *set) checkOne(what string, id resid.ResId, matches []*object) error {
	switch {
	case len(matches) == 0 && !s.mayLack():
		return problem.New("", "%s %s %s, which is not among the resources", what, id.Kind, id.Name).
			Fix("correct its apiVersion, kind, name or namespace")
	case ambiguous(matches):
		return problem.New("", "%s %s %s, and %d objects match that", what, id.Kind, id.Name, len(matches)).
			Fix("name one by its namespace, or by the name that it has by then")
	}
	return nil
}

// selected does what kustomize's ResMap.Select does, by the index of names.
func (s *set) selected(selector types.Selector) (selected []*object, first error) {
	pattern, err := types.NewSelectorRegex(&selector)
	if err != nil {
		return nil, err
	}
	named := s.withID(literal(selector.Name), func(id resid.ResId) bool { return pattern.MatchName(id.Name) })
	for _, o := range named {
		original := o.ids[0]
		current := o.id()
		matches := pattern.MatchGvk(current.Gvk) &&
			(pattern.MatchName(original.Name) || pattern.MatchName(current.Name)) &&
			(pattern.MatchNamespace(original.EffectiveNamespace()) || pattern.MatchNamespace(current.EffectiveNamespace()))
		if !matches {
			continue
		}
		labeled, labelErr := o.MatchesLabelSelector(selector.LabelSelector)
		annotated, annotationErr := o.MatchesAnnotationSelector(selector.AnnotationSelector)
		first = cmp.Or(first, labelErr, annotationErr)
		if labeled && annotated {
			selected = append(selected, o)
		}
	}
	return selected, first
}
