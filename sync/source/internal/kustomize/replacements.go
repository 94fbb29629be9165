package kustomize

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/api/filters/replacement"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// A replacement's value travels in an object of its own, under the key "value".
// So kustomize's filter needs to see only that and one other object at a time.
var carrierID = resid.ResId{Gvk: resid.Gvk{Kind: "AtollReplacementValue"}}

func (l *loader) addReplacements(at site.Origin, entry types.ReplacementField) {
	replacements, err := l.readReplacements(at, entry)
	l.report(at, err)
	for _, r := range replacements {
		incomplete := slices.ContainsFunc(r.Targets, func(t *types.TargetSelector) bool { return t == nil || t.Select == nil })
		if (r.Source == nil) == (r.SourceValue == nil) || r.Targets == nil || incomplete {
			l.report(at, problem.New("", "a replacement needs one source, and targets that each have a select").Fix("complete it"))
			continue
		}
		l.add(at, func(s *set) error { return s.replace(at, r) })
	}
}

func (l *loader) readReplacements(at site.Origin, entry types.ReplacementField) (replacements []types.Replacement, err error) {
	if entry.Path == "" {
		return []types.Replacement{entry.Replacement}, nil
	}
	if entry.Source != nil || len(entry.Targets) > 0 {
		return nil, problem.New("", "it has both a path and a replacement").Fix("give each an entry of its own")
	}
	d, _ := l.decode(at, entry.Path, "")
	if len(d.documents) == 0 {
		return nil, nil
	}
	list, isList := d.documents[0].([]any)
	if !isList {
		list = d.documents[:1]
	}
	err = site.Decode(list, &replacements)
	return replacements, err
}

func (s *set) replace(at site.Origin, r types.Replacement) error {
	carrier, err := s.carrierOf(r)
	if err != nil {
		return err
	}
	if carrier == nil {
		s.leaveToCharts(at, r)
		return nil
	}
	if value := carrier.Field("value").Value.YNode(); value.Kind == kyaml.ScalarNode {
		s.forCharts.Replacements = append(s.forCharts.Replacements,
			types.ReplacementField{Replacement: types.Replacement{SourceValue: &value.Value, Targets: r.Targets}})
	} else {
		s.forCharts.Replacements = append(s.forCharts.Replacements, types.ReplacementField{Replacement: r})
	}
	for _, target := range r.Targets {
		err = cmp.Or(err, s.copyToTarget(carrier, *target))
	}
	return err
}

// leaveToCharts is for a replacement whose source is missing, and may be among what a chart renders.
func (s *set) leaveToCharts(at site.Origin, r types.Replacement) {
	s.forCharts.Replacements = append(s.forCharts.Replacements, types.ReplacementField{Replacement: r})
	hasTarget := slices.ContainsFunc(r.Targets, func(t *types.TargetSelector) bool {
		targets, _ := s.replacementTargets(t)
		return len(targets) > 0
	})
	if hasTarget && !s.partial {
		s.scope.Warn(at, problem.New("", "its source is not among the resources, and a value from a chart reaches only that chart's objects").
			Fix("if it sets an image elsewhere, add that to images"))
	}
}

// carrierOf returns the carrier of a replacement's value, or nil if its source may have been left out.
func (s *set) carrierOf(r types.Replacement) (*kyaml.RNode, error) {
	carrier := kyaml.NewRNode(toNode(map[string]any{"kind": carrierID.Kind}))
	nodes := []*kyaml.RNode{carrier}
	if r.Source != nil {
		source := *r.Source
		matches := s.withID(source.Name, func(id resid.ResId) bool { return id.IsSelectedBy(source.ResId) })
		if err := s.checkOne("its source is", source.ResId, matches); err != nil || len(matches) == 0 {
			return nil, err
		}
		source.ResId = resid.ResId{Gvk: resid.Gvk{Kind: matches[0].id().Kind}}
		r.Source = &source
		nodes = append(nodes, &matches[0].RNode)
	}
	r.Targets = []*types.TargetSelector{{
		Select:     &types.Selector{ResId: carrierID},
		FieldPaths: []string{"value"},
		Options:    &types.FieldOptions{Create: true},
	}}
	if _, err := (replacement.Filter{Replacements: []types.Replacement{r}}).Filter(nodes); err != nil {
		return nil, explain("its source cannot be read", err)
	}
	if len(carrier.MustString()) > maxCopy {
		return nil, problem.New("", "its source is larger than the limit of %d MiB", maxCopy>>20).Fix("name a smaller field")
	}
	return carrier, nil
}

func (s *set) copyToTarget(carrier *kyaml.RNode, target types.TargetSelector) error {
	targets, err := s.replacementTargets(&target)
	if err != nil {
		return explain("its target is not valid", err)
	}
	target.Reject = append(slices.Clip(target.Reject), &types.Selector{ResId: carrierID})
	filter := replacement.Filter{Replacements: []types.Replacement{{
		Source:  &types.SourceSelector{ResId: carrierID, FieldPath: "value"},
		Targets: []*types.TargetSelector{&target},
	}}}
	return s.change("its replacement", targets, func(o *object) error {
		_, err := filter.Filter(append(o.nodes(), carrier))
		return err
	})
}

// replacementTargets leaves labels, annotations and rejects to the filter.
func (s *set) replacementTargets(target *types.TargetSelector) ([]*object, error) {
	pattern, err := types.NewTargetSelectorRegex(target)
	if err != nil {
		return nil, err
	}
	return s.withID(literal(target.Select.Name), pattern.Selects), nil
}
