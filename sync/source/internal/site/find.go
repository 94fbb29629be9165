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
		return nil, problem.New(problem.Absent, "no source has the %s that it names", Readable(ref.String())).Fix("add the file that has it to sources")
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

// List returns the objects of a type in all sources, once no more are to be expected.
func (s *Scope) List(t Type) ([]*Object, error) {
	if err := s.await(name{Type: t}, forAll); err != nil {
		return nil, err
	}
	return s.site.ofType[t], nil
}

func (s *Scope) await(n name, p patience) error {
	if a := (awaited{name: n, cluster: s.cluster, patience: p}); !s.site.queue.givenUp[a] {
		return a
	}
	return nil
}

func (s *Scope) find(ref Ref, p patience) (*Object, error) {
	wanted := name{Type: ref.Type, name: ref.Name}
	candidates := slices.DeleteFunc(slices.Clone(s.site.index[wanted]), func(o *Object) bool {
		return o.Namespace != ref.Namespace && o.Namespace != "" && ref.Namespace != ""
	})
	if len(candidates) == 0 {
		return nil, s.await(wanted, p)
	}
	// One repository often describes several clusters, which use the same names.
	order := func(a, b *Object) int { return slices.Compare(s.nearness(b, ref), s.nearness(a, ref)) }
	slices.SortStableFunc(candidates, order)
	nearest := candidates[0]
	if nearest.scope.cluster != s.cluster {
		if err := s.await(wanted, forNearer); err != nil {
			return nil, err
		}
	}
	for _, other := range candidates[1:] {
		if order(nearest, other) == 0 && !sameContent(nearest, other) {
			s.Warn(nearest.Origin, problem.New("", "it is taken for %s, though %s has another", ref, other.Origin.Position).
				Fix("give each cluster's folder an entry of its own under sources"))
		}
	}
	s.site.used[useKey(nearest)] = true
	return nearest, nil
}

// Unused reports whether no lookup has returned an object, once no more are to be expected. It waits as [Scope.Find] does.
func (s *Scope) Unused(o *Object) (bool, error) {
	if s.site.used[useKey(o)] {
		return false, nil
	}
	err := s.await(name{}, forUsers)
	return err == nil, err
}

// useKey is the same for the copies of an object in several namespaces or clusters.
func useKey(o *Object) string {
	return fmt.Sprint(o.Origin.Position, o.Origin.Object, digestOf(o.Get("spec")))
}

// Releases returns those that all sources have named so far.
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
	if s != other {
		return 0
	}
	return cmp.Or(s, &Scope{depth: -1}).depth + 1
}

func sameContent(a, b *Object) bool {
	return reflect.DeepEqual(a.Fields["spec"], b.Fields["spec"]) && reflect.DeepEqual(a.Data(), b.Data())
}
