package kustomize

import (
	"maps"
	"slices"
	"strings"
)

// fewCandidates is the most objects with one former name that kustomize is left to choose from.
const fewCandidates = 8

// candidate is an object that has a former name, with what kustomize tells it from its namesakes by.
type candidate struct {
	*object
	prefixes, suffixes string
}

func newCandidate(o *object) candidate {
	return candidate{object: o, prefixes: strings.Join(o.GetNamePrefixes(), ","), suffixes: strings.Join(o.GetNameSuffixes(), ",")}
}

// referrers returns the objects in which kustomize might update a name.
func (s *set) referrers() (referrers []referrer) {
	objects := keep(s.objects, func(o *object) bool { return !o.duplicate && o.id().Name != "" })
	index := byFormerName(objects)
	if len(index) == 0 {
		return nil
	}
	for _, o := range objects {
		values := map[string]bool{}
		eachValue(o.YNode(), func(value string) { values[value] = true })
		if candidates := s.candidatesOf(o, values, index); len(candidates) > 0 {
			referrers = append(referrers, referrer{object: o, candidates: candidates})
		}
	}
	return referrers
}

// namesakes are the objects that have had one name.
type namesakes struct {
	candidates []candidate
	// renamed is false if all still have it.
	renamed bool
}

func byFormerName(objects []*object) map[string]namesakes {
	index := map[string]namesakes{}
	for _, o := range objects {
		for _, id := range o.formerIDs() {
			n := index[id.Name]
			if len(n.candidates) == 0 || n.candidates[len(n.candidates)-1].object != o {
				n.candidates = append(n.candidates, newCandidate(o))
			}
			n.renamed = n.renamed || id.Name != o.id().Name
			index[id.Name] = n
		}
	}
	return index
}

// candidatesOf returns none if nothing in o can change. values are all that it has.
func (s *set) candidatesOf(o *object, values map[string]bool, index map[string]namesakes) (candidates []*object) {
	// Only these have references that hold a namespace too.
	changes := o.id().IsClusterScoped() || o.id().Kind == "RoleBinding" || len(s.config.NameReference) > 0
	for value := range values {
		changes = changes || index[value].renamed
	}
	if !changes {
		return nil
	}
	for _, value := range slices.Sorted(maps.Keys(values)) {
		for _, c := range likely(newCandidate(o), values, index[value].candidates) {
			if !slices.Contains(candidates, c.object) {
				candidates = append(candidates, c.object)
			}
		}
	}
	return candidates
}

// likely thins out the copies of a base that is used many times. It keeps two of each kind that kustomize
// will turn down, since that takes a lone candidate whatever its prefixes are.
func likely(from candidate, values map[string]bool, namesakes []candidate) (kept []candidate) {
	if len(namesakes) <= fewCandidates {
		return namesakes
	}
	others := map[string]int{}
	for _, c := range namesakes {
		id := c.id()
		switch near := id.IsClusterScoped() || id.IsNsEquals(from.id()) || values[id.Namespace] || values[c.ids[0].Namespace]; {
		case near && endAlike(c.prefixes, from.prefixes) && endAlike(c.suffixes, from.suffixes):
			kept = append(kept, c)
		case (near || from.id().IsClusterScoped()) && others[id.Kind] < 2:
			others[id.Kind]++
			kept = append(kept, c)
		}
	}
	return kept
}

func endAlike(a, b string) bool { return strings.HasSuffix(a, b) || strings.HasSuffix(b, a) }
