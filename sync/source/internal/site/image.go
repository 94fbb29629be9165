package site

import (
	"strconv"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
)

// injectedImage is what Istio's webhook replaces with its proxy.
const injectedImage = "auto"

// imageRepository has Flux list a repository's tags. Its image has none, and nothing pulls it.
var imageRepository = Type{Group: "image.toolkit.fluxcd.io", Kind: "ImageRepository"}

// AddImage says that a container runs reference.
func (s *Scope) AddImage(at Origin, reference string) { s.AddImageAs(at, reference, mirror.KindPod) }

// AddImageAs is [Scope.AddImage] for any kind, which decides whether its absence upstream is an error.
func (s *Scope) AddImageAs(at Origin, reference string, kind mirror.Kind) {
	if s.entry.unlisted {
		return
	}
	ref, err := naming.ParseImage(reference)
	if err != nil {
		s.Unresolved(at, errInvalidImage(reference, false))
		return
	}
	s.addImage(at, mirror.FoundImage{Image: ref.String(), Kind: kind})
}

// addImagesOf also applies the installers that an object carries, through which it needs images too.
func (s *Scope) addImagesOf(o *Object) {
	found := mirror.ImagesIn(o.Fields, s.site.cfg.NamedHosts())
	if !s.entry.unlisted {
		s.addFound(o, found)
	}
	if len(found.Installers) > 0 && !s.Excuses(o.Origin) {
		for _, fields := range found.Installers {
			s.Apply(NewObject(fields, o.Origin))
		}
	}
}

func (s *Scope) addFound(o *Object, found mirror.ObjectImages) {
	for _, image := range found.Images {
		at, _ := o.Origin.ofImage(image.Image)
		s.addImage(at, image)
	}
	for _, reason := range found.Invalid {
		s.addInvalidImage(o.Origin, quotedIn(reason))
	}
	s.addUnseen(o, found)
}

// quotedIn returns the image that a reason of [mirror.ImagesIn] begins with, or else the reason.
func quotedIn(reason string) string {
	quoted, _ := strconv.QuotedPrefix(reason)
	text, err := strconv.Unquote(quoted)
	if err != nil {
		return reason
	}
	return text
}

func (s *Scope) addImage(at Origin, image mirror.FoundImage) {
	unknown := CheckKnown("its image", image.Image)
	switch {
	case unknown != nil && image.Kind == mirror.KindOptional, s.Excuses(at):
	case unknown != nil:
		s.Unresolved(at, unknown)
	case s.isNew(s.entry.Position, at.Position, image):
		s.site.Images = append(s.site.Images, Image{
			From:       at.Position,
			FoundImage: image,
			NamedBy:    at.Host,
			Entry:      s.entry.Template,
			Release:    s.release,
		})
	}
}

func (s *Scope) addInvalidImage(object Origin, text string) {
	at, isSpelled := object.ofImage(text)
	// A blank that the file does not spell is what a variable has left.
	if text == injectedImage || isSpelled && strings.TrimSpace(text) == "" {
		s.Warn(at, problem.New("", "its image is left for a webhook or a controller to fill in").
			Fix("if no chart names that image, list it under images"))
		return
	}
	s.Unresolved(at, errInvalidImage(text, isSpelled))
}

// errInvalidImage quotes only what stands in the file and can hold no login. Other text may have come from a Secret.
func errInvalidImage(text string, isSpelled bool) error {
	const remedy = "correct it, or give its variable under the source's vars"
	switch unknown := placeholder.FindString(text); {
	case unknown != "":
		return CheckKnown("its image with", unknown)
	case isSpelled && !strings.Contains(text, "@"):
		return problem.New("", "%q is not an image reference", text).Fix(remedy)
	}
	return problem.New("", "its image is not an image reference like registry.k8s.io/pause:3.10").Fix(remedy)
}
