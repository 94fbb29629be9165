package scan

import (
	"maps"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/discover/given"
)

// Annotations scans the lists of images that a chart's maker declares in Chart.yaml.
func (s *Scanner) Annotations(source string, annotations map[string]string) {
	for _, key := range []string{"artifacthub.io/images", "helm.sh/images", "images"} {
		var entries []any
		if yaml.Unmarshal([]byte(annotations[key]), &entries) != nil {
			continue // Helm does not read these, so a broken one is no fault of the chart
		}
		for _, entry := range entries {
			if image, ok := parse(scalar(lookup(entry, "image"))); ok {
				s.add(image, Optional, place{source: source, path: "annotation " + key})
			}
		}
	}
}

// Values scans one chart's values, and must follow the manifests.
// A blank tag stands for appVersion, except under the keys that belong to other charts.
func (s *Scanner) Values(source string, values map[string]any, appVersion string, foreign []string) {
	s.settle()
	at := place{source: source, kind: Optional, podKind: Optional, inValues: true}
	at.shared = at.shared.within(values)
	own := maps.Clone(values)
	for _, key := range foreign {
		s.walk(own[key], at.field(key))
		delete(own, key)
	}
	at.shared.appVersion = s.asTag(appVersion)
	s.walk(own, at)
}

// ValuesAlone scans values whose chart is not at hand, for references that have their own tag or digest.
func (s *Scanner) ValuesAlone(values map[string]any) {
	s.NoteLogins(values)
	s.UseValues(given.New(values, nil))
	s.walk(values, place{object: "values", kind: Optional, podKind: Optional, inValues: true, literal: true})
}

// asTag puts a "v" before appVersion if the chart's templates are seen to.
func (s *Scanner) asTag(appVersion string) string {
	prefixed := false
	for image, found := range s.found {
		if found.Kind != Optional && image.Tag == appVersion {
			return appVersion
		}
		prefixed = prefixed || found.Kind != Optional && image.Tag == "v"+appVersion
	}
	if prefixed {
		return "v" + appVersion
	}
	return appVersion
}

// wasReplaced reports whether an image was in an object before an overlay changed that.
func (s *Scanner) wasReplaced(image naming.Image, at place) bool {
	if s.originals == nil {
		return false
	}
	_, rendered := s.originals.found[image]
	return rendered || at.inValues && s.originals.isBaseOfRendered(image)
}

// isBaseOfRendered reports whether the templates made a rendered image of this one,
// by adding a registry, a digest, or a prefix or suffix to the tag.
func (s *Scanner) isBaseOfRendered(base naming.Image) bool {
	path := "/" + strings.TrimPrefix(base.Path, "library/")
	if base.Tag == "latest" { // too common to show that two paths are one image
		path = "/" + base.Path
	}
	for image, found := range s.found {
		if found.Kind == Optional || !strings.HasSuffix("/"+image.Path, path) {
			continue
		}
		tag := strings.TrimPrefix(image.Tag, "v")
		baseTag := strings.TrimPrefix(base.Tag, "v")
		if base.Digest != "" && base.Digest == image.Digest || base.Tag != "" && strings.HasPrefix(tag+"-", baseTag+"-") {
			return true
		}
	}
	return false
}
