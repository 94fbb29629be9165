package flux

import (
	"maps"
	"slices"
	"strings"

	"github.com/atoll/atoll/sync/source/internal/site"
)

type postBuild struct {
	Substitute         map[string]any `json:"substitute"`
	SubstituteFrom     []site.DataRef `json:"substituteFrom"`
	SubstituteStrategy string         `json:"substituteStrategy"`
}

// variables are what a Kustomization substitutes.
type variables struct {
	values map[string]string
	// missing names the objects that may define more, and that no source has.
	missing []string
}

// holder is an entry of substituteFrom, and its object if a source has that.
type holder struct {
	ref    site.Ref
	object *site.Object
}

func (p *postBuild) findHolders(s *site.Scope, namespace string) (holders []holder, err error) {
	if p == nil {
		return nil, nil
	}
	for _, from := range p.SubstituteFrom {
		from.Namespace = namespace
		object, err := s.FindOptional(from.Ref())
		if err != nil {
			return nil, err
		}
		holders = append(holders, holder{ref: from.Ref(), object: object})
	}
	return holders, nil
}

// data returns the variables in the holder. It also looks in what the Kustomization has built, since many apply
// their own variables, after a first time by hand.
func (h holder) data(built []*site.Object) (map[string]string, bool) {
	i := slices.IndexFunc(built, func(o *site.Object) bool {
		return o.Type() == h.ref.Type && o.Name == h.ref.Name && (o.Namespace == h.ref.Namespace || h.ref.Namespace == "")
	})
	switch {
	case h.object != nil:
		return h.object.Data(), true
	case i >= 0:
		return built[i].Data(), true
	}
	return nil, false
}

// variables returns the variables to substitute. It also reports whether Flux would substitute at all: with no
// variables, it does so only if told to.
func (p *postBuild) variables(s *site.Scope, holders []holder, built []*site.Object) (vars variables, substitutes bool) {
	if p == nil {
		return vars, false
	}
	vars.values = map[string]string{}
	for _, holder := range holders {
		data, found := holder.data(built)
		maps.Copy(vars.values, data)
		if !found {
			vars.missing = append(vars.missing, holder.ref.String())
		}
	}
	for name, value := range p.Substitute {
		vars.values[name] = site.Text(value)
	}
	substitutes = len(vars.values) > 0 || len(vars.missing) > 0 || p.SubstituteStrategy == "Always"
	maps.Copy(vars.values, s.Vars())
	for name, value := range vars.values {
		vars.values[name] = strings.ReplaceAll(s.Fill(value), "\n", "")
	}
	return vars, substitutes
}
