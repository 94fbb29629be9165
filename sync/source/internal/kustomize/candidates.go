package kustomize

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"
)

// fewCandidates is the most objects of one kind and former name that kustomize is left to choose from.
const fewCandidates = 8

// candidate is an object, with what kustomize tells it from its namesakes by.
type candidate struct {
	*object
	prefixes, suffixes        string
	namespace, firstNamespace string
}

func newCandidate(o *object) candidate {
	return candidate{
		object:         o,
		prefixes:       strings.Join(o.GetNamePrefixes(), ","),
		suffixes:       strings.Join(o.GetNameSuffixes(), ","),
		namespace:      o.id().EffectiveNamespace(),
		firstNamespace: o.ids[0].EffectiveNamespace(),
	}
}

// crossesNamespaces reports whether an object may refer to one in another namespace.
func (o *object) crossesNamespaces() bool {
	return o.id().IsClusterScoped() || o.id().Kind == "RoleBinding"
}

// formerNames finds the objects that a value may refer to.
type formerNames struct {
	// kinds has the objects that have had a name, by their kinds.
	kinds map[string]map[string][]candidate
	// dropped has the names that some object no longer has.
	dropped    map[string]bool
	namespaces map[string]bool
}

func (index formerNames) add(c candidate) {
	for _, id := range c.formerIDs() {
		if index.kinds[id.Name] == nil {
			index.kinds[id.Name] = map[string][]candidate{}
		}
		namesakes := index.kinds[id.Name][id.Kind]
		if len(namesakes) == 0 || namesakes[len(namesakes)-1].object != c.object {
			index.kinds[id.Name][id.Kind] = append(namesakes, c)
		}
		index.dropped[id.Name] = index.dropped[id.Name] || id.Name != c.id().Name
	}
	index.namespaces[c.namespace] = true
	index.namespaces[c.firstNamespace] = true
}

// referrers returns the objects in which kustomize might update a name.
func (s *set) referrers() (referrers []referrer) {
	objects := filterObjects(s.objects, func(o *object) bool { return !o.duplicate && o.id().Name != "" })
	index := formerNames{kinds: map[string]map[string][]candidate{}, dropped: map[string]bool{}, namespaces: map[string]bool{}}
	for _, o := range filterObjects(objects, func(o *object) bool { return len(o.formerIDs()) > 0 }) {
		index.add(newCandidate(o))
	}
	if len(index.kinds) == 0 {
		return nil
	}
	for _, o := range objects {
		values := index.namesIn(o)
		followsMoves := o.crossesNamespaces() || len(s.config.NameReference) > 0
		if !followsMoves && !slices.ContainsFunc(values, func(value string) bool { return index.dropped[value] }) {
			continue
		}
		if candidates := index.candidates(newCandidate(o), values); len(candidates) > 0 {
			referrers = append(referrers, referrer{object: o, candidates: candidates})
		}
	}
	return referrers
}

// namesIn returns those of an object's values that are former names or namespaces.
func (index formerNames) namesIn(o *object) (values []string) {
	eachValue(o.YNode(), func(value string) {
		if index.kinds[value] != nil || index.namespaces[value] {
			values = append(values, value)
		}
	})
	slices.Sort(values)
	return slices.Compact(values)
}

func (index formerNames) candidates(from candidate, values []string) (candidates []*object) {
	near := slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		return !index.namespaces[value] || !from.crossesNamespaces()
	})
	near = append(near, from.namespace, resid.TotallyNotANamespace)
	seen := map[*object]bool{}
	for _, value := range values {
		for _, kind := range slices.Sorted(maps.Keys(index.kinds[value])) {
			for _, c := range likelyCandidates(from, near, index.kinds[value][kind]) {
				if !seen[c.object] {
					seen[c.object] = true
					candidates = append(candidates, c.object)
				}
			}
		}
	}
	return candidates
}

// likelyCandidates thins out the copies of a base that is used many times. It keeps two that kustomize
// will turn down, since that takes a lone candidate whatever its prefixes are.
func likelyCandidates(from candidate, near []string, namesakes []candidate) (kept []candidate) {
	if len(namesakes) <= fewCandidates {
		return namesakes
	}
	others := 0
	crosses := from.crossesNamespaces()
	for i := range namesakes {
		c := &namesakes[i]
		alike := endAlike(c.prefixes, from.prefixes) && endAlike(c.suffixes, from.suffixes)
		if !alike && others == 2 {
			continue
		}
		isNear := slices.Contains(near, c.namespace) || crosses && slices.Contains(near, c.firstNamespace)
		switch {
		case isNear && alike:
			kept = append(kept, *c)
		case others < 2 && (isNear || from.namespace == resid.TotallyNotANamespace):
			others++
			kept = append(kept, *c)
		}
	}
	return kept
}

func endAlike(a, b string) bool { return strings.HasSuffix(a, b) || strings.HasSuffix(b, a) }
