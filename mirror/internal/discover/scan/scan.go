// Package scan finds image references in manifests, values and chart annotations.
//
// Outside a pod spec nothing marks a string as an image, so two kinds of evidence
// are weighed: what its setting is called (name.go) and what it looks like
// (shape.go). The less the name says, the more the shape must. What may be a secret
// is held to more (login.go, secret.go).
package scan

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/discover/given"
)

// Kind says how surely a chart needs an image.
type Kind string

// The kinds, strongest first.
const (
	Pod        Kind = "pod"
	Referenced Kind = "referenced"
	Optional   Kind = "optional"
)

func (k Kind) outranks(other Kind) bool {
	order := []Kind{Optional, Referenced, Pod}
	return slices.Index(order, k) > slices.Index(order, other)
}

// Image is an image that a chart needs.
type Image struct {
	Image string `json:"image"`
	Kind  Kind   `json:"kind"`
	From  string `json:"from"`
	// Test means that the only pods that name it are those of helm test.
	Test bool `json:"test,omitempty"`
	// OnlyOn is set if the pods that name it, other than those of helm test, run only on some platforms.
	OnlyOn config.NodePlatforms `json:"onlyOn,omitempty"`
}

// Scanner collects images. Of two finds of one image it keeps the stronger, then the earlier.
type Scanner struct {
	// Hosts are known to be registries, besides the well-known ones and those that pods pull from.
	Hosts []string

	found   map[naming.Image]Image
	seen    map[[sha256.Size]byte]Kind // documents, which most renders of a chart share
	invalid map[string]invalidImage    // by reason and place less the source, which names the render
	apis    []string

	values     userValues
	logins     map[string]bool // in lower case
	candidates []candidate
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
	for _, document := range documents(strings.TrimSpace(text)) {
		if err := s.document(document, place{source: source, podKind: strongest, kind: Referenced}); err != nil {
			return fmt.Errorf("%s is not a valid manifest, so Helm would refuse it too (%s); check the chart's values", source, given.Cause(err.Error()))
		}
	}
	return nil
}

// Fragments scans a stream of objects from which parts are missing. So may parts of
// an image's name be, which is why none counts as more than referenced.
func (s *Scanner) Fragments(source, text string) {
	at := place{source: source, podKind: Referenced, kind: Referenced, fragment: true}
	for _, document := range documents(strings.TrimSpace(text)) {
		if err := s.document(document, at); err != nil {
			s.lines(document, at)
		}
	}
}

func (s *Scanner) document(text string, at place) error {
	sum := sha256.Sum256([]byte(text))
	if !at.podKind.outranks(s.seen[sum]) {
		return nil
	}
	// Helm trims what it renders, which mends a stray indent, and leaves crds/ as it is.
	var object map[string]any
	if err := yaml.Unmarshal([]byte(strings.TrimSpace(text)), &object); err != nil && yaml.Unmarshal([]byte(text), &object) != nil {
		return err
	}
	s.seen[sum] = at.podKind
	s.root(object, at)
	return nil
}

// Object scans one Kubernetes object in its JSON form, which it does not alter.
func (s *Scanner) Object(object map[string]any) {
	s.root(object, place{podKind: Pod, kind: Referenced})
}

func (s *Scanner) root(object map[string]any, at place) {
	at.object = title(object)
	at.test = isTest(object)
	s.walk(object, at)
}

// documents splits a YAML stream as Helm does, at every line that starts with "---".
// Helm's own function trims each document, which a file under crds/ may not survive.
func documents(text string) []string {
	return strings.Split(strings.TrimPrefix(text, "---"), "\n---")
}

// isTest reports whether nothing but helm test creates the object. Helm 2 had test-failure, and later ones skip it.
func isTest(object map[string]any) bool {
	hooks := strings.ToLower(scalar(lookup(object, "metadata", "annotations", "helm.sh/hook")))
	test := false
	for hook := range strings.SplitSeq(hooks, ",") {
		switch strings.TrimSpace(hook) {
		case "test", "test-success", "test-failure":
			test = true
		case "":
		default:
			return false
		}
	}
	return test
}

func title(object map[string]any) string {
	return strings.TrimSpace(scalar(object["kind"]) + " " + scalar(lookup(object, "metadata", "name")))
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
	if at.draft && s.isDraftOfRendered(image) {
		return
	}
	found := Image{Image: image.String(), Kind: kind, Test: at.test && kind == Pod}
	installed := kind == Pod && !at.test
	if installed {
		found.OnlyOn = nodesOf(at.pod)
	}
	switch earlier := s.found[image]; {
	case kind.outranks(earlier.Kind), installed && earlier.Test:
		found.From = s.describe(at)
	case installed:
		found.From = earlier.From
		found.OnlyOn = found.OnlyOn.Union(earlier.OnlyOn)
		if !slices.Equal(found.OnlyOn, earlier.OnlyOn) {
			found.From = s.describe(at)
		}
	default:
		return
	}
	s.found[image] = found
}
