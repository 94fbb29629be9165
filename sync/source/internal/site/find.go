package site

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
)

// Ref names an object. An empty namespace, here or in the object, matches any.
type Ref struct {
	Type
	Namespace, Name string
}

func (r Ref) String() string {
	return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

// Find returns an object that a reader cannot do without. Only ConfigMaps, Secrets and the objects
// of the tools that install things can be found.
func (s *Scope) Find(ref Ref) (*Object, error) {
	o, err := s.find(ref, forRequired)
	if o == nil && err == nil {
		return nil, problem.New(problem.Absent, "no source has the %s that it names", Readable(ref.String())).
			Fix("add the file that has it to sources")
	}
	return o, err
}

// FindOptional is [Scope.Find], but returns nil if no source has the object.
func (s *Scope) FindOptional(ref Ref) (*Object, error) {
	if ref.Type == Secret {
		return s.find(ref, forSecret)
	}
	return s.find(ref, forOptional)
}

// List returns the objects of a type in all sources, in the order of their places, once no more are to be expected.
func (s *Scope) List(t Type) ([]*Object, error) {
	if err := s.await(Ref{Type: t}, anywhere, forAll); err != nil {
		return nil, err
	}
	objects := s.site.ofType[t]
	if !slices.IsSortedFunc(objects, compareObjects) {
		objects = slices.SortedStableFunc(slices.Values(objects), compareObjects)
		s.site.ofType[t] = objects
	}
	return slices.Clip(objects), nil
}

func (s *Scope) await(ref Ref, cluster string, p waitPriority) error {
	return s.site.queue.await(awaited{ref: ref, cluster: cluster, priority: p})
}

func (s *Scope) find(ref Ref, p waitPriority) (*Object, error) {
	candidates, err := s.candidates(ref, p)
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	nearest := s.nearest(candidates, ref)
	taken := slices.MinFunc(nearest, compareObjects)
	for _, other := range nearest {
		if other != taken && !sameContent(taken, other) {
			s.Warn(taken.Origin, problem.New("", "it is taken for %s, though %s has another", ref, other.Origin.Position).
				Fix("give each cluster's folder an entry of its own under sources"))
		}
	}
	s.site.used[useKey(taken)] = true
	return taken, nil
}

// candidates returns the objects that ref may mean. It prefers those of the scope's own cluster, since one
// repository often describes several clusters that use the same names.
func (s *Scope) candidates(ref Ref, p waitPriority) ([]*Object, error) {
	own := s.site.candidates(ref, s.cluster)
	isExact := func(o *Object) bool { return ref.Namespace == "" || o.Namespace == ref.Namespace }
	if slices.ContainsFunc(own, isExact) {
		return own, nil
	}
	if len(own) > 0 {
		return own, s.await(ref, s.cluster, forExact)
	}
	others := slices.DeleteFunc(s.site.candidates(ref, anywhere), func(o *Object) bool {
		return s.site.areSeparateClusters(s.cluster, o.scope.cluster)
	})
	if len(others) > 0 {
		return others, s.await(ref, s.cluster, forNearer)
	}
	return nil, s.await(ref, anywhere, p)
}

func (s *Site) noteTop(o *Object) {
	if s.tops[o.scope.cluster] == nil {
		s.tops[o.scope.cluster] = map[Ref]bool{}
	}
	s.tops[o.scope.cluster][Ref{Type: o.Type(), Namespace: o.Namespace, Name: o.Name}] = true
}

// areSeparateClusters reports whether two folders cannot be parts of one cluster, since each has an installing object of the same name.
func (s *Site) areSeparateClusters(a, b string) bool {
	if len(s.tops[a]) > len(s.tops[b]) {
		a, b = b, a
	}
	for ref := range s.tops[a] {
		if s.tops[b][ref] {
			return true
		}
	}
	return false
}

// nearest returns those of the candidates that none is nearer than.
func (s *Scope) nearest(candidates []*Object, ref Ref) (nearest []*Object) {
	var best []int
	for _, o := range candidates {
		nearness := s.nearness(o, ref)
		switch slices.Compare(nearness, best) {
		case 1:
			best = nearness
			nearest = []*Object{o}
		case 0:
			nearest = append(nearest, o)
		}
	}
	return nearest
}

// Unused reports whether no lookup has returned an object, once no more are to be expected. It waits as [Scope.Find] does.
func (s *Scope) Unused(o *Object) (bool, error) {
	if s.site.used[useKey(o)] {
		return false, nil
	}
	err := s.await(Ref{}, anywhere, forUsers)
	return err == nil, err
}

// useKey is the same for the copies of an object in several namespaces or clusters.
func useKey(o *Object) string {
	return fmt.Sprint(o.Origin.Position, o.Origin.Object, digestOf(o.Get("spec")))
}

// Releases returns the releases that all sources have named so far.
func (s *Scope) Releases() []*Release { return s.site.Releases }

// nearness is the higher, the likelier it is that o is what ref means in s.
func (s *Scope) nearness(o *Object, ref Ref) []int {
	var sameNamespace int
	if o.Namespace == ref.Namespace {
		sameNamespace = 1
	}
	return []int{sharedPrefix(s.cluster, o.scope.cluster), sameNamespace, s.sharedDepth(o.scope)}
}

func sharedPrefix(a, b string) (folders int) {
	others := strings.Split(b+"/", "/")
	for i, folder := range strings.Split(a+"/", "/") {
		if i == len(others) || others[i] != folder {
			break
		}
		folders++
	}
	return folders
}

// sharedDepth counts the scopes that both lie in.
func (s *Scope) sharedDepth(other *Scope) int {
	for s != other && s != nil && other != nil {
		if s.depth >= other.depth {
			s = s.parent
		} else {
			other = other.parent
		}
	}
	if s == nil || s != other {
		return 0
	}
	return s.depth + 1
}

// unapplied is the scope of an object that has none.
var unapplied = &Scope{}

// compareObjects orders them by their places, and those of one place by their names.
func compareObjects(a, b *Object) int {
	return cmp.Or(
		cmp.Compare(a.Origin.File, b.Origin.File),
		cmp.Compare(a.Origin.Line, b.Origin.Line),
		cmp.Compare(a.Origin.Object, b.Origin.Object),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(cmp.Or(a.scope, unapplied).cluster, cmp.Or(b.scope, unapplied).cluster),
	)
}

func sameContent(a, b *Object) bool {
	return reflect.DeepEqual(a.Fields["spec"], b.Fields["spec"]) && reflect.DeepEqual(a.Data(), b.Data())
}
