package discover

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

// documentKey stands for a document that the overlays have had. Most renders of a chart share most documents.
type documentKey struct {
	sum       [sha256.Size]byte
	strongest Kind
}

// scanOverlaid scans what the overlays make of the files. It scans nothing if they do not apply.
func (s *chartScan) scanOverlaid(p pass) error {
	objects, keys, err := s.newObjects(p)
	if err != nil {
		return err
	}
	var fields []map[string]any
	for _, object := range objects {
		fields = append(fields, object.Fields)
	}
	s.nextStep()
	results, lacksSource := s.overlays.Apply(fields)
	if lacksSource {
		s.warn("a kustomization's replacement is not applied, since its source is not among the chart's objects; if it sets an image, list that under `images`")
	}
	for i, result := range results {
		if result.Err != nil && !p.upgrade && !p.mayBypass(objects[i]) {
			return s.explainOverlay(p, objects[i], result.Err)
		}
	}
	for i, result := range results {
		s.scanChanged(p, objects[i], result.Object)
	}
	for _, key := range keys {
		s.overlaid[key] = true
	}
	return nil
}

func (s *chartScan) explainOverlay(p pass, object scan.Object, cause error) error {
	where := p.chart.Given().Hide(object.Title()) + " in " + object.Source
	if s.overlays.JoinObjects() { // they all fail together
		where = "the chart's objects"
	}
	return fmt.Errorf("a post-renderer or a kustomization does not apply to %s (%w); check it against the output of `helm template`", where, cause)
}

// mayBypass reports whether an object may reach the cluster as it was rendered. Helm 3 gives
// a post-renderer neither hooks nor crds/, while Helm 4 gives it hooks, and kustomize takes both.
func (p pass) mayBypass(object scan.Object) bool { return p.crds || object.IsHook() }

func (s *chartScan) scanChanged(p pass, original scan.Object, fields map[string]any) {
	changed := original
	changed.Fields = fields
	s.scanner.Changed(original, changed)
	if p.mayBypass(original) {
		original.Strongest = Referenced
		s.scanner.Object(original)
	}
}

// newObjects returns the objects that the overlays have not had yet, or all if they need all.
func (s *chartScan) newObjects(p pass) (objects []scan.Object, keys []documentKey, err error) {
	for _, file := range p.files {
		strongest := p.strongest
		if file.Incomplete {
			strongest = Referenced
		}
		for _, document := range scan.Documents(strings.TrimSpace(file.Text)) {
			key := documentKey{scan.Sum(document), strongest}
			if !s.overlays.JoinObjects() && (s.overlaid[key] || s.overlaid[documentKey{key.sum, Pod}]) {
				continue
			}
			object, err := scan.Decode(file.Name, document, strongest)
			if err != nil && (p.upgrade || file.Incomplete) {
				s.scanner.Fragments(file.Name, document)
				continue
			}
			if err != nil {
				return nil, nil, err
			}
			object.Fragment = file.Incomplete
			objects = append(objects, object.Items()...)
			keys = append(keys, key)
		}
	}
	return objects, keys, nil
}
