package appset

import (
	"cmp"
	"maps"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

type generator struct {
	List     *listGenerator    `json:"list"`
	Git      *gitGenerator     `json:"git"`
	Clusters *clusterGenerator `json:"clusters"`
	Matrix   *combination      `json:"matrix"`
	Merge    *combination      `json:"merge"`
	// Selector filters what the generator gives.
	Selector selector `json:"selector"`
}

// place is where a generator stands among others.
type place struct {
	depth int
	// outer has the parameters of the generators before it in a matrix, or is nil.
	outer map[string]any
	// overrides means that it follows the first of a merge, where most match only some clusters.
	overrides bool
}

// generate may return rows beside an error.
func (s *set) generate(fields map[string]any, at place) ([]row, error) {
	if err := cmp.Or(s.scope.Context().Err(), s.budget.SpendOn(fields)); err != nil {
		return nil, err
	}
	var g generator
	if err := site.Decode(fields, &g); err != nil {
		return nil, err
	}
	if err := g.Selector.check(); err != nil {
		return nil, err
	}
	rows, err := s.rowsOf(g, fields, at)
	if len(rows) > maxApplications {
		return nil, errTooMany
	}
	if len(g.Selector.requirements()) > 0 {
		rows = slices.DeleteFunc(rows, func(r row) bool { return !g.Selector.mayMatch(flatten(r.params)) })
	}
	return rows, err
}

func (s *set) rowsOf(g generator, fields map[string]any, at place) ([]row, error) {
	switch {
	case g.List != nil:
		return s.list(g.List)
	case g.Git != nil:
		return s.git(g.Git, at)
	case g.Clusters != nil:
		return s.clusterRows(g.Clusters, at)
	case g.Matrix != nil:
		return s.matrix(g.Matrix, at)
	case g.Merge != nil:
		return s.merge(g.Merge, at)
	}
	kinds := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(key string) bool { return key == "selector" })
	if len(kinds) == 0 || fields[kinds[0]] == nil {
		return nil, problem.New("", "one of its generators is empty").Fix("correct it; all clusters are written clusters: {}")
	}
	return nil, problem.New("", "Atoll does not run its %s generator", kinds[0]).
		Fix("add its Applications to sources, as argocd appset generate -o yaml prints them, and add %q to skip", s.object.Origin.Object)
}

// appendRow adds a row, and counts it against the budget and the limit of Applications.
func (s *set) appendRow(rows []row, r row) ([]row, error) {
	if len(rows) == maxApplications {
		return nil, errTooMany
	}
	return append(rows, r), s.budget.SpendOn(r.params)
}

type listGenerator struct {
	Elements     []map[string]any `json:"elements"`
	ElementsYAML string           `json:"elementsYaml"`
}

func (s *set) list(g *listGenerator) (rows []row, err error) {
	var more []map[string]any
	if site.Unmarshal([]byte(g.ElementsYAML), &more) != nil {
		return nil, problem.New("", `its elementsYaml is no list of "key: value" lines`).Fix("correct it")
	}
	for _, element := range append(g.Elements, more...) {
		rows, err = s.appendRow(rows, row{params: s.inSyntax(element)})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}
