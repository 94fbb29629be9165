package scan

import (
	"crypto/sha256"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// Scanner collects images. Of two finds of one image it keeps the stronger, then the earlier.
type Scanner struct {
	// Hosts are known to be registries, besides the well-known ones and those that pods pull from.
	Hosts []string
	// Installs, if set, is shown each object.
	Installs *Installs
	// OnNested, if set, is shown each installer that another object carries, as fields or as text.
	OnNested func(Object)
	// OnObject, if set, is shown each object that is no List.
	OnObject func(Object)

	found     map[naming.Image]Image
	seen      map[[sha256.Size]byte]Kind // documents, which most renders of a chart share
	invalid   map[string]invalidImage    // by reason and place less the source, which names the render
	apis      []string
	originals *Scanner // of the objects that overlays have changed

	values     userValues
	logins     map[string]bool // in lower case
	candidates []candidate     // images only if their hosts turn out to be registries
	doubtful   []candidate
	inSecrets  map[naming.Image]bool // all that looked like an image there
}

// invalidImage is a pod's image that is no reference.
type invalidImage struct{ reason, from string }

// New returns an empty Scanner.
func New() *Scanner {
	return &Scanner{
		found:     map[naming.Image]Image{},
		seen:      map[[sha256.Size]byte]Kind{},
		invalid:   map[string]invalidImage{},
		logins:    map[string]bool{},
		inSecrets: map[naming.Image]bool{},
	}
}

// Manifest scans a stream of Kubernetes objects, and gives no image a kind above
// strongest. A document that it has met before is skipped.
func (s *Scanner) Manifest(source, text string, strongest Kind) error {
	for _, document := range Documents(strings.TrimSpace(text)) {
		if err := s.document(source, document, strongest, false); err != nil {
			return err
		}
	}
	return nil
}

// Fragments scans a stream of objects from which parts are missing. So may parts of
// an image's name be, which is why none counts as more than referenced.
func (s *Scanner) Fragments(source, text string) {
	for _, document := range Documents(strings.TrimSpace(text)) {
		if err := s.document(source, document, Referenced, true); err != nil {
			s.lines(document, place{source: source, podKind: Referenced, kind: Referenced, fragment: true})
		}
	}
}

func (s *Scanner) document(source, text string, strongest Kind, fragment bool) error {
	sum := Sum(text)
	if !strongest.Outranks(s.seen[sum]) {
		return nil
	}
	object, err := Decode(source, text, strongest)
	if err != nil {
		return err
	}
	s.seen[sum] = strongest
	object.Fragment = fragment
	s.Object(object)
	return nil
}

// Object scans an object, which it does not alter. An installer has no images: its values are for another render.
func (s *Scanner) Object(object Object) {
	for _, item := range object.Items() {
		if s.Installs != nil {
			s.Installs.Note(item)
		}
		if s.OnObject != nil {
			s.OnObject(item)
		}
		at := place{
			source:   item.Source,
			object:   item.Title(),
			kind:     Referenced,
			podKind:  item.Strongest,
			test:     item.isTest(),
			fragment: item.Fragment,
			holder:   &item,
		}
		if item.isInstaller() {
			s.installer(item, at)
		} else {
			s.walk(item.Fields, at)
		}
	}
}

// Changed scans what an overlay has made of an object. The images that it has replaced
// still stand in the chart's values, and are not taken from there.
func (s *Scanner) Changed(original, changed Object) {
	s.Object(changed)
	if reflect.DeepEqual(original.Fields, changed.Fields) {
		return
	}
	if s.originals == nil {
		s.originals = New()
	}
	s.originals.Object(original)
}

// Images returns what was found, sorted by reference.
func (s *Scanner) Images() []Image {
	s.settle()
	images := slices.AppendSeq([]Image{}, maps.Values(s.found))
	slices.SortFunc(images, func(a, b Image) int { return strings.Compare(a.Image, b.Image) })
	return images
}

// Warnings describes the pod images that are no references.
func (s *Scanner) Warnings() (warnings []string) {
	for _, image := range s.invalid {
		warnings = append(warnings, image.reason+", so it is not mirrored: "+image.from)
	}
	slices.Sort(warnings)
	return warnings
}

// Invalid is [Scanner.Warnings] with only the reasons.
func (s *Scanner) Invalid() (reasons []string) {
	for _, image := range s.invalid {
		reasons = append(reasons, image.reason)
	}
	slices.Sort(reasons)
	return reasons
}

// APIs returns what the CRDs seen so far serve, as GROUP/VERSION and GROUP/VERSION/KIND.
func (s *Scanner) APIs() []string { return slices.Clone(s.apis) }

func (s *Scanner) add(image naming.Image, kind Kind, at place) {
	if image.Tag == "" && image.Digest == "" {
		if at.literal {
			return
		}
		image.Tag = "latest"
	}
	if at.inValues && s.isBaseOfRendered(image) || kind == Optional && s.wasReplaced(image, at) {
		return
	}
	found := Image{Image: image.String(), Kind: kind, Test: at.test && kind == Pod}
	installed := kind == Pod && !at.test
	if installed {
		found.OnlyOn = nodesOf(at.pod)
	}
	earlier, known := s.found[image]
	found.Guessed = at.guessed && (earlier.Guessed || !known)
	switch {
	case kind.Outranks(earlier.Kind), installed && earlier.Test:
		found.From = s.describe(at)
	case installed:
		found.From = earlier.From
		found.OnlyOn = found.OnlyOn.Union(earlier.OnlyOn)
		if !slices.Equal(found.OnlyOn, earlier.OnlyOn) {
			found.From = s.describe(at)
		}
	case earlier.Guessed && !found.Guessed && kind == earlier.Kind:
		found.From = s.describe(at)
	default:
		earlier.Guessed = found.Guessed
		found = earlier
	}
	s.found[image] = found
}
