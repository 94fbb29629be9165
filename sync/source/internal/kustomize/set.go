package kustomize

import (
	"cmp"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// set is what a kustomization has gathered so far.
type set struct {
	*builder
	objects []*object
	// byName has each object under every name that it has had.
	byName map[string][]*object
	config configuration
	vars   []variable
	charts []*chart
	// forCharts gathers what the running transformers would do to the charts' objects.
	forCharts types.Kustomization
	partial   bool
}

// mayLack reports whether kustomize would have objects that the set has not, so that a missing target proves nothing.
func (s *set) mayLack() bool { return s.partial || len(s.charts) > 0 }

func (s *set) insert(o *object) {
	s.objects = append(s.objects, o)
	o.ids = nil
	s.index(o)
}

func (s *set) index(o *object) {
	known := slices.Clone(o.ids)
	o.ids = []resid.ResId{o.CurId()}
	_ = catchPanic(func() error { // kustomize cannot read its own annotations if a name has a comma
		o.ids = append(o.PrevIds(), o.ids...)
		return nil
	})
	for _, id := range o.ids {
		if !slices.ContainsFunc(known, func(other resid.ResId) bool { return other.Name == id.Name }) {
			s.byName[id.Name] = append(s.byName[id.Name], o)
			known = append(known, id)
		}
	}
}

func (s *set) absorb(base *set) error {
	for _, o := range base.all() {
		s.insert(o)
	}
	s.vars = append(s.vars, base.vars...)
	s.charts = append(s.charts, base.charts...)
	s.partial = s.partial || base.partial
	return s.config.merge(base.config)
}

func (s *set) all() []*object { return filterObjects(s.objects, func(*object) bool { return true }) }

func filterObjects(objects []*object, wanted func(*object) bool) (kept []*object) {
	for _, o := range objects {
		if !o.IsNilOrEmpty() && wanted(o) {
			kept = append(kept, o)
		}
	}
	return kept
}

// withID returns the objects that have had an ID which matches. name, if set, is that of all such IDs.
func (s *set) withID(name string, matches func(resid.ResId) bool) []*object {
	candidates := s.objects
	if name != "" {
		candidates = s.byName[name]
	}
	return filterObjects(candidates, func(o *object) bool { return slices.ContainsFunc(o.ids, matches) })
}

// literal returns a selector's pattern if that matches only itself, or else "".
func literal(pattern string) string {
	if regexp.QuoteMeta(pattern) != pattern {
		return ""
	}
	return pattern
}

// ambiguous reports whether there are several objects, besides those that have been reported as duplicates.
func ambiguous(objects []*object) bool {
	return len(filterObjects(objects, func(o *object) bool { return !o.duplicate })) > 1
}

// change goes on after an object that fails, and returns the first error. what is like "its patch".
func (s *set) change(what string, objects []*object, change func(*object) error) (first error) {
	for _, o := range objects {
		if s.stopped() {
			break
		}
		if err := catchPanic(func() error { return change(o) }); err != nil {
			first = cmp.Or(first, explain(what+" cannot be applied to "+o.title(), err))
		}
		if !o.IsNilOrEmpty() {
			s.index(o)
		}
	}
	return first
}

func (s *set) transform(what string, objects []*object, t resmap.Transformer) error {
	return s.change(what, objects, func(o *object) error { return t.Transform(o.alone()) })
}

// checkIDs reports each object that has another's ID, and keeps both. It is a step.
func (s *set) checkIDs() error {
	first := make(map[resid.ResId]*object, len(s.objects))
	for _, o := range s.all() {
		id := o.id()
		id.Namespace = id.EffectiveNamespace()
		switch other := first[id]; {
		case o.duplicate, id.Name == "":
		case other == nil:
			first[id] = o
		default:
			o.duplicate = true
			s.report(o.origin, problem.New("", "the build of %s has it twice, also from %s", s.caller.Path, other.origin.Position).
				Fix("remove one, or give it another name or namespace"))
		}
	}
	return nil
}

// export ends the build of the objects.
func (s *set) export() (objects []*site.Object) {
	for _, o := range s.all() {
		if o.isLocal() {
			continue
		}
		fields, err := o.fields()
		s.report(o.origin, err)
		if err == nil {
			objects = append(objects, site.NewObject(fields, o.origin))
		}
		o.SetYNode(nil)
	}
	return objects
}
