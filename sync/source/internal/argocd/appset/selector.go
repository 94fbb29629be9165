package appset

import (
	"maps"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// selector is Kubernetes' label selector. That library refuses the URLs and the placeholders that are compared here.
type selector struct {
	MatchLabels      map[string]string `json:"matchLabels"`
	MatchExpressions []requirement     `json:"matchExpressions"`
}

type requirement struct {
	Key      string   `json:"key"`
	Operator operator `json:"operator"`
	Values   []string `json:"values"`
}

type operator string

const (
	in           operator = "In"
	notIn        operator = "NotIn"
	exists       operator = "Exists"
	doesNotExist operator = "DoesNotExist"
)

func (s selector) requirements() (all []requirement) {
	for _, key := range slices.Sorted(maps.Keys(s.MatchLabels)) {
		all = append(all, requirement{Key: key, Operator: in, Values: []string{s.MatchLabels[key]}})
	}
	return append(all, s.MatchExpressions...)
}

func (s selector) check() error {
	for _, r := range s.MatchExpressions {
		if !slices.Contains([]operator{in, notIn, exists, doesNotExist}, r.Operator) {
			return problem.New("", "its selector has the operator %q", r.Operator).Fix("write In, NotIn, Exists or DoesNotExist")
		}
	}
	return nil
}

// mayMatch takes a label whose value is unknown to meet any requirement.
func (s selector) mayMatch(labels map[string]string) bool {
	return !slices.ContainsFunc(s.requirements(), func(r requirement) bool { return !r.mayHold(labels) })
}

func (r requirement) mayHold(labels map[string]string) bool {
	value, has := labels[r.Key]
	switch {
	case site.IsUnknown(value):
		return true
	case r.Operator == in:
		return has && (slices.Contains(r.Values, value) || slices.ContainsFunc(r.Values, site.IsUnknown))
	case r.Operator == notIn:
		return !has || !slices.Contains(r.Values, value)
	}
	return has == (r.Operator == exists)
}
