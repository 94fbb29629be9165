package site

import (
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
)

// Operator is an object outside any chart that may start images which no manifest shows.
type Operator struct {
	Note
	// Images are those of a workload's own pods.
	Images []string
	// Charts are the names of those that install the operator of a custom resource.
	Charts []string
}

// workload is an object with pods, for which its source has no extraImages.
type workload struct {
	origin Origin
	scope  *Scope
	images []string
}

// Operators returns the objects so far that may start images which no manifest shows, less those that their sources
// give extraImages or leave out.
func (s *Site) Operators() []Operator {
	operators := slices.Clone(s.resources)
	for _, key := range s.manifests.Operators() {
		if w, open := s.workloads[key]; open {
			note := w.scope.unrecorded(w.origin, "it may start images that no manifest shows")
			operators = append(operators, Operator{Note: note, Images: w.images})
		}
	}
	return operators
}

func (s *Scope) unrecorded(at Origin, text string) Note {
	object := Readable(at.Object)
	err := problem.New(problem.Unrecorded, "%s: %s", object, text).
		Fix("install it once through Atoll and run atoll record, or list them for %s under the source's extraImages, which may be []", object)
	return Note{From: at.Position, Err: err, Release: s.release}
}

// addUnseen takes the images that the source's entry gives an object, or else notes that it may start some.
func (s *Scope) addUnseen(o *Object, found mirror.ObjectImages) {
	key := s.site.manifests.Add(o.Origin.File, o.Fields)
	extra, answered := s.entry.Template.ExtraImagesByName[o.Origin.Object]
	if answered {
		s.site.ExtraImagesUsed = append(s.site.ExtraImagesUsed, ExtraImagesUse{Source: s.entry.Position, Object: o.Origin.Object})
		for image := range strings.FieldsSeq(strings.Join(extra, " ")) {
			s.AddImage(Origin{Position: s.entry.Position}, image)
		}
		return
	}
	if s.entry.Template.Images == config.ImagesNone || s.covers(o.Origin) {
		return
	}
	if found.Unseen {
		note := s.unrecorded(o.Origin, "its operator starts images that its fields do not tell")
		s.site.resources = append(s.site.resources, Operator{Note: note, Charts: found.OperatorCharts})
	}
	w := workload{origin: o.Origin, scope: s}
	for _, image := range found.Images {
		if image.Kind == mirror.KindPod {
			w.images = append(w.images, image.Image)
		}
	}
	if len(w.images) > 0 {
		s.site.workloads[key] = w
	}
}
