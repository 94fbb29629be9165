package kustomize

import (
	"sigs.k8s.io/kustomize/api/filters/refvar"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// variable is an entry of vars. Its object is chosen where it is declared, and read at the end of the build.
type variable struct {
	types.Var
	at     site.Origin
	source *object
}

func (l *loader) addVars(k *kustomization) {
	for i, v := range k.Vars { //nolint:staticcheck // deprecated, and still in use
		at := k.entry(i, "vars")
		v.Defaulting()
		l.add(at, func(s *set) error { return s.declare(variable{Var: v, at: at}) })
	}
}

func (s *set) declare(v variable) error {
	id := resid.NewResIdWithNamespace(v.ObjRef.GVK(), v.ObjRef.Name, v.ObjRef.Namespace)
	matches := id.GvknEquals
	if id.Namespace != "" {
		matches = id.Equals
	}
	sources := s.withID(id.Name, matches)
	if len(sources) > 0 {
		v.source = sources[0]
		s.vars = append(s.vars, v)
	}
	return s.checkOne("its objref is", id, sources)
}

func (s *set) expandVars() {
	if len(s.vars) == 0 {
		return
	}
	values := map[string]any{}
	for _, v := range s.vars {
		if _, twice := values[v.Name]; twice {
			s.report(v.at, problem.New("", "the var %s is declared twice", v.Name).Fix("rename one, or use replacements"))
			continue
		}
		err := catchPanic(func() (err error) {
			values[v.Name], err = v.source.GetFieldValue(v.FieldRef.FieldPath)
			return err
		})
		if err != nil {
			s.report(v.at, problem.New("", "its fieldref is not in %s", v.source.title()).Fix("correct it"))
		}
	}
	specs := s.fields().VarReference
	s.report(s.vars[0].at, s.change("its vars", s.all(), func(o *object) error { return expand(o, specs, values) }))
}

func expand(o *object, specs types.FsSlice, values map[string]any) error {
	// kustomize's own mapping would log a value that is no scalar.
	mapping := func(name string) any {
		switch value := values[name].(type) {
		case string, int, float64, bool:
			return value
		}
		return "$(" + name + ")"
	}
	for _, spec := range specs {
		if _, err := (refvar.Filter{MappingFunc: mapping, FieldSpec: spec}).Filter(o.nodes()); err != nil {
			return err
		}
	}
	return nil
}
