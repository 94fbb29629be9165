package appset

import (
	"cmp"
	"maps"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// combination is a matrix or a merge generator.
type combination struct {
	Generators []map[string]any `json:"generators"`
	MergeKeys  []string         `json:"mergeKeys"`
}

// maxDepth is Argo CD's: a combination may hold others, but those may not.
const maxDepth = 2

func (p place) inner() (place, error) {
	if p.depth == maxDepth {
		return p, problem.New("", "its matrix and merge generators are nested more than once, which Argo CD refuses").Fix("split the set")
	}
	p.depth++
	return p, nil
}

func (s *set) matrix(g *combination, at place) (rows []row, failure error) {
	if len(g.Generators) != 2 {
		return nil, problem.New("", "its matrix needs 2 generators, and has %d", len(g.Generators)).
			Fix("put a matrix into a matrix for more")
	}
	at, err := at.inner()
	if err != nil {
		return nil, err
	}
	firsts, failure := s.generate(g.Generators[0], at)
	for _, first := range firsts {
		seconds, err := s.generateWith(g.Generators[1], at, first.params)
		if endsSet(err) {
			return nil, err
		}
		failure = cmp.Or(failure, err)
		for _, second := range seconds {
			if err := s.checkAgree(first, second); err != nil {
				return nil, err
			}
			both := row{params: overlay(second.params, first.params), assumption: cmp.Or(first.assumption, second.assumption)}
			rows, err = s.appendRow(rows, both)
			if err != nil {
				return nil, err
			}
		}
	}
	return rows, failure
}

// generateWith runs a generator after filling it in.
func (s *set) generateWith(generator map[string]any, at place, params map[string]any) ([]row, error) {
	fields, err := renderer{set: s, params: params, inGenerator: true}.mapping("matrix", generator)
	if err != nil {
		return nil, err
	}
	at.outer = overlay(params, at.outer)
	return s.generate(fields, at)
}

// checkAgree refuses what Argo CD does. With Go's templates, the first generator wins.
func (s *set) checkAgree(first, second row) error {
	if s.GoTemplate {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(first.params)) {
		if other, has := second.params[key]; has && other != first.params[key] {
			return problem.New("", "both generators of its matrix give %s, and they differ", key).Fix("rename one, or set pathParamPrefix")
		}
	}
	return nil
}

func (s *set) merge(g *combination, at place) ([]row, error) {
	if len(g.Generators) < 2 || len(g.MergeKeys) == 0 {
		return nil, problem.New("", "its merge needs mergeKeys and at least 2 generators").Fix("add them")
	}
	at, err := at.inner()
	if err != nil {
		return nil, err
	}
	rows, failure := s.generate(g.Generators[0], at)
	at.overrides = true
	for _, generator := range g.Generators[1:] {
		overrides, err := s.generate(generator, at)
		if endsSet(err) {
			return nil, err
		}
		failure = cmp.Or(failure, err)
		rows, err = s.override(rows, overrides, g.MergeKeys)
		if err != nil {
			return nil, err
		}
	}
	return rows, failure
}

// override gives a row for each way in which a base row may be overridden, and keeps the base unless it surely is.
func (s *set) override(bases, overrides []row, mergeKeys []string) (rows []row, err error) {
	keys := make([][]string, len(overrides))
	for i, over := range overrides {
		keys[i] = keyOf(over, mergeKeys)
	}
	for _, base := range bases {
		if err := s.budget.Spend(len(overrides) * len(mergeKeys)); err != nil {
			return nil, err
		}
		key := keyOf(base, mergeKeys)
		overridden := false
		for i, over := range overrides {
			if !slices.EqualFunc(key, keys[i], mayEqual) {
				continue
			}
			if err := s.budget.SpendOn(over.params); err != nil {
				return nil, err
			}
			both, possible := base.assumption.and(over.assumption)
			if !possible {
				continue
			}
			overridden = overridden || slices.Equal(key, keys[i]) && base.assumption.implies(over.assumption)
			rows, err = s.appendRow(rows, row{params: overlay(base.params, over.params), assumption: both})
			if err != nil {
				return nil, err
			}
		}
		if !overridden {
			rows = append(rows, base)
		}
	}
	return rows, nil
}

func keyOf(r row, mergeKeys []string) (key []string) {
	for _, name := range mergeKeys {
		key = append(key, site.Text(r.params[name]))
	}
	return key
}

// mayEqual takes two placeholders of different names to be of different clusters.
func mayEqual(a, b string) bool { return a == b || site.IsUnknown(a) != site.IsUnknown(b) }
