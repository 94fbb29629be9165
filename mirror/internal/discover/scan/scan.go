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
}

// Scanner collects images. Of two finds of one image it keeps the stronger, then the earlier.
type Scanner struct {
	// Hosts are known to be registries, besides the well-known ones and those that pods pull from.
	Hosts []string

	found    map[naming.Image]Image
	seen     map[[sha256.Size]byte]bool // documents, which most renders of a chart share
	warnings map[string]string          // by their text less the source, which names the render
	apis     []string

	values     userValues
	logins     map[string]bool // in lower case
	candidates []candidate
	inSecrets  map[naming.Image]bool // all that looked like an image there
}

// New returns an empty Scanner.
func New() *Scanner {
	return &Scanner{
		found:     map[naming.Image]Image{},
		seen:      map[[sha256.Size]byte]bool{},
		warnings:  map[string]string{},
		logins:    map[string]bool{},
		inSecrets: map[naming.Image]bool{},
	}
}

// Manifest scans a stream of Kubernetes objects, and gives no image a kind above
// strongest. A document that it has met before is skipped.
func (s *Scanner) Manifest(source, text string, strongest Kind) error {
	for _, document := range documents(strings.TrimSpace(text)) {
		sum := sha256.Sum256([]byte(document))
		if s.seen[sum] {
			continue
		}
		// Helm trims what it renders, which mends a stray indent, and leaves crds/ as it is.
		var object map[string]any
		if err := yaml.Unmarshal([]byte(strings.TrimSpace(document)), &object); err != nil && yaml.Unmarshal([]byte(document), &object) != nil {
			return fmt.Errorf("%s is not a valid manifest, so Helm would refuse it too (%s); check the chart's values", source, given.Cause(err.Error()))
		}
		s.seen[sum] = true
		s.walk(object, place{source: source, object: title(object), podKind: strongest, kind: Referenced, test: isTest(object)})
	}
	return nil
}

// documents splits a YAML stream as Helm does, at every line that starts with "---".
// Helm's own function trims each document, which a file under crds/ may not survive.
func documents(text string) []string {
	return strings.Split(strings.TrimPrefix(text, "---"), "\n---")
}

// isTest reports whether only helm test creates the object.
func isTest(object map[string]any) bool {
	for hook := range strings.SplitSeq(scalar(lookup(object, "metadata", "annotations", "helm.sh/hook")), ",") {
		if hook = strings.TrimSpace(hook); hook != "test" && hook != "test-success" {
			return false
		}
	}
	return true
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
func (s *Scanner) Warnings() []string { return slices.Sorted(maps.Values(s.warnings)) }

// APIs returns what the CRDs seen so far serve, as GROUP/VERSION and GROUP/VERSION/KIND.
func (s *Scanner) APIs() []string { return slices.Clone(s.apis) }

func (s *Scanner) add(image naming.Image, kind Kind, at place) {
	if image.Tag == "" && image.Digest == "" {
		image.Tag = "latest"
	}
	if at.draft && s.isDraftOfRendered(image) {
		return
	}
	if earlier, ok := s.found[image]; !ok || kind.outranks(earlier.Kind) || earlier.Test && kind == Pod && !at.test {
		s.found[image] = Image{Image: image.String(), Kind: kind, From: s.describe(at), Test: at.test && kind == Pod}
	}
}
