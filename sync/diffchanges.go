package sync

import (
	"cmp"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"
)

// Change is what an upgrade does to one chart or image. Its Bytes may be shared with other changes.
type Change struct {
	Kind ChangeKind `json:"kind"`
	// Name is a chart's repository at Atoll, or an image's with no tag.
	Name   string `json:"name"`
	Effect Effect `json:"change"`
	// From is nil for what is added, and To for what is dropped.
	From *Needed `json:"from,omitempty"`
	To   *Needed `json:"to,omitempty"`
	Bytes
}

// Needed is a chart or an image as one version needs it.
type Needed struct {
	// Version is a chart's, or an image's tag.
	Version string `json:"version,omitempty"`
	// Digest is that of a chart's archive, or of an image's manifest.
	Digest digest.Digest `json:"digest,omitempty"`
	Size   int64         `json:"size"`
	// Missing means that it could not be had, so that its bytes are in no count.
	Missing bool `json:"missing,omitempty"`
}

// ChangeKind says what a change is to.
type ChangeKind string

// The kinds.
const (
	TheChart    ChangeKind = "chart"
	NestedChart ChangeKind = "nestedChart"
	Dependency  ChangeKind = "dependency"
	Image       ChangeKind = "image"
)

func (k ChangeKind) rank() int {
	return slices.Index([]ChangeKind{TheChart, NestedChart, Dependency, Image}, k)
}

// Effect says what becomes of a chart or an image.
type Effect string

// The effects.
const (
	Added     Effect = "added"
	Dropped   Effect = "dropped"
	Changed   Effect = "changed"
	Unchanged Effect = "unchanged"
	// Unknown means that one version needs it, and that a failure hides whether the other does.
	Unknown Effect = "unknown"
)

func compareNeeds(a, b need) int {
	return cmp.Or(cmp.Compare(a.kind.rank(), b.kind.rank()), cmp.Compare(a.name, b.name),
		cmp.Compare(a.Version, b.Version), cmp.Compare(a.Digest, b.Digest), cmp.Compare(a.place, b.place))
}

// pairings say whether two needs of one name are one thing, the surest first.
var pairings = []func(a, b need) bool{
	func(a, b need) bool { return a.Needed == b.Needed },
	func(a, b need) bool { return a.kind == TheChart && b.kind == TheChart },
	func(a, b need) bool { return a.Version == b.Version && a.Version != "" },
	func(a, b need) bool { return a.Digest == b.Digest && a.Digest != "" },
	func(a, b need) bool { return a.place == b.place && a.place != "" },
	func(need, need) bool { return true },
}

// pair is one thing in both versions. Where only one has it, the other is the zero value.
type pair struct {
	from, to need
	effect   Effect
}

// pairUp returns a pair for each thing that either side needs.
func pairUp(from, to *side) (pairs []pair) {
	old := slices.SortedFunc(maps.Values(from.needs), compareNeeds)
	next := slices.SortedFunc(maps.Values(to.needs), compareNeeds)
	for _, same := range pairings {
		var unpaired []need
		for _, a := range old {
			i := slices.IndexFunc(next, func(b need) bool {
				sameKind := (a.kind == Image) == (b.kind == Image)
				return a.name == b.name && sameKind && same(a, b)
			})
			if i < 0 {
				unpaired = append(unpaired, a)
				continue
			}
			pairs = append(pairs, pair{from: a, to: next[i], effect: effectOf(a, next[i])})
			next = slices.Delete(next, i, i+1)
		}
		old = unpaired
	}
	for _, a := range old {
		pairs = append(pairs, pair{from: a, effect: to.unlessPartial(Dropped)})
	}
	for _, b := range next {
		pairs = append(pairs, pair{to: b, effect: from.unlessPartial(Added)})
	}
	return pairs
}

// compare returns the changes, sorted, and their bytes in all. One whose effect is unknown has none.
func compare(from, to *side) (changes []Change, total Bytes) {
	before := from.blobs()
	after := to.blobs()
	added := blobSet{}
	dropped := blobSet{}
	for _, p := range pairUp(from, to) {
		c := Change{
			Kind:   cmp.Or(p.to.kind, p.from.kind),
			Name:   cmp.Or(p.to.name, p.from.name),
			Effect: p.effect,
			From:   p.from.orNil(),
			To:     p.to.orNil(),
		}
		if p.effect != Unknown {
			c.Bytes = Bytes{Added: p.to.blobs.sizeWithout(before), Dropped: p.from.blobs.sizeWithout(after)}
			maps.Copy(added, p.to.blobs)
			maps.Copy(dropped, p.from.blobs)
		}
		changes = append(changes, c)
	}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Kind.rank(), b.Kind.rank()), cmp.Compare(a.Name, b.Name))
	})
	return changes, Bytes{Added: added.sizeWithout(before), Dropped: dropped.sizeWithout(after)}
}

func effectOf(a, b need) Effect {
	switch {
	case a.Version != b.Version, a.Digest != b.Digest && a.Digest != "" && b.Digest != "":
		return Changed
	case a.Missing != b.Missing:
		return Unknown
	default:
		return Unchanged
	}
}

func (s *side) unlessPartial(effect Effect) Effect {
	if s.partial {
		return Unknown
	}
	return effect
}

func (n need) orNil() *Needed {
	if n.kind == "" {
		return nil
	}
	return &n.Needed
}
