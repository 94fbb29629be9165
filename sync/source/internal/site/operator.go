package site

import (
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
)

// Operator is a workload outside any chart that may start images which no manifest shows.
type Operator struct {
	Note
	// Images are those of its own pods.
	Images []string
}

// workload is one whose source has no extraImages for it.
type workload struct {
	origin Origin
	scope  *Scope
	images []string
}

// Operators returns those among the objects so far, less what their sources answer for or leave out.
func (s *Site) Operators() (operators []Operator) {
	for _, key := range s.manifests.Operators() {
		w, open := s.workloads[key]
		if !open || w.scope.covers(w.origin) {
			continue
		}
		err := problem.New(problem.Unrecorded, "%s may start images that no manifest shows", Readable(key.Title)).
			Fix("install it once through Atoll and run atoll record, or %s", answerFor(w.origin))
		operators = append(operators, Operator{Note: Note{From: w.origin.Position, Err: err, Release: w.scope.release}, Images: w.images})
	}
	return operators
}

func answerFor(at Origin) string {
	return "list them for " + Readable(at.Object) + " under the source's extraImages, which may be []"
}

// addUnseen takes the images that the source's entry gives an object, or else notes that it may start some.
func (s *Scope) addUnseen(o *Object, found mirror.ObjectImages) {
	key := s.site.manifests.Add(o.Origin.File, o.Fields)
	extra, answered := s.entry.Template.ExtraImagesByName[o.Origin.Object]
	if answered {
		s.site.Answered = append(s.site.Answered, Answer{Source: s.entry.Position, Object: o.Origin.Object})
		for image := range strings.FieldsSeq(strings.Join(extra, " ")) {
			s.AddImage(Origin{Position: s.entry.Position}, image)
		}
		return
	}
	if s.entry.Template.Images == config.ImagesNone {
		return
	}
	if found.Unseen {
		s.Warn(o.Origin, problem.New(problem.Unrecorded, "its fields do not tell which images its operator starts").
			Fix("find them with atoll record, and %s", answerFor(o.Origin)))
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
