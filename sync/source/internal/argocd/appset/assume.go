package appset

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// assumption is one way for a cluster to match a selector.
type assumption struct {
	// labels are those that must have a certain value.
	labels       map[string]string
	requirements []requirement
}

// assume returns an assumption for each choice among the values that a selector allows.
func (s *set) assume(wanted selector) ([]*assumption, error) {
	all := []*assumption{{labels: map[string]string{}, requirements: wanted.requirements()}}
	for _, r := range wanted.requirements() {
		if r.Operator != in {
			continue
		}
		if len(all)*len(r.Values) > maxApplications {
			return nil, errTooMany
		}
		var narrower []*assumption
		for _, a := range all {
			for _, value := range r.Values {
				if err := s.budget.SpendOn(a.labels); err != nil {
					return nil, err
				}
				both, possible := a.and(&assumption{labels: map[string]string{r.Key: value}})
				if possible {
					narrower = append(narrower, both)
				}
			}
		}
		all = narrower
	}
	return all, nil
}

// and returns the assumption that both hold for one cluster. Either may be nil.
func (a *assumption) and(b *assumption) (both *assumption, possible bool) {
	switch {
	case a == nil:
		return b, true
	case b == nil:
		return a, true
	}
	both = &assumption{labels: maps.Clone(a.labels), requirements: slices.Concat(a.requirements, b.requirements)}
	for key, value := range b.labels {
		if own, has := a.labels[key]; has && own != value {
			return nil, false
		}
		both.labels[key] = value
	}
	return both, !slices.ContainsFunc(both.requirements, func(r requirement) bool { return both.decides(r) && !r.mayHold(both.labels) })
}

func (a *assumption) decides(r requirement) bool {
	_, has := a.labels[r.Key]
	return has
}

// implies reports whether b adds nothing to a, given that both can hold. Either may be nil.
func (a *assumption) implies(b *assumption) bool {
	return b == nil || !slices.ContainsFunc(b.requirements, func(r requirement) bool { return a == nil || !a.decides(r) })
}

var bareValue = regexp.MustCompile(`\{\{ *\.?values\.([\w.-]+) *\}\}`)

// fillMissingValues gives an assumed cluster each value that the template needs and that only other rows have. A
// merge that has an image's tag for each version of Kubernetes, say, expects no cluster without one.
func (s *set) fillMissingValues(rows []row, template map[string]any) error {
	if !s.assumed {
		return nil
	}
	text := site.Text(template)
	uses := map[string]int{}
	for _, match := range bareValue.FindAllStringSubmatch(text, -1) {
		uses[match[1]]++
	}
	for key, count := range uses {
		if err := s.budget.Spend(len(text) + len(rows)); err != nil {
			return err
		}
		donor := slices.IndexFunc(rows, func(r row) bool { return r.value(key) != nil })
		if donor < 0 || count < strings.Count(text, "values."+key) { // another use may test whether it is there
			continue
		}
		missing := s.inSyntax(map[string]any{"values": map[string]string{key: site.Text(rows[donor].value(key))}})
		for i, r := range rows {
			if r.assumption == nil || r.value(key) != nil {
				continue
			}
			if err := s.budget.SpendOn(r.params); err != nil {
				return err
			}
			rows[i].params = overlay(r.params, missing)
		}
	}
	return nil
}

// value returns the parameter values.KEY, in either syntax, or nil.
func (r row) value(key string) any {
	if values, nested := mappingOf(r.params["values"]); nested {
		return values[key]
	}
	return r.params["values."+key]
}
