package site

import (
	"cmp"
	"strings"

	"github.com/atoll/atoll/config/problem"
)

// DataRef is a tool's reference to a ConfigMap or a Secret.
type DataRef struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Optional  bool   `json:"optional"`
}

// Ref returns what it names.
func (r DataRef) Ref() Ref {
	return Ref{Type: Type{Kind: r.Kind}, Namespace: r.Namespace, Name: r.Name}
}

// IsSecret reports whether it names a Secret.
func (r DataRef) IsSecret() bool { return r.Kind == Secret.Kind }

// FindData returns an object with values, or nil if no source has it. A ConfigMap that is missing
// and not optional is listed as unresolved, and the reader goes on without it.
func (s *Scope) FindData(at Origin, ref DataRef) (*Object, error) {
	if ref.Optional || ref.IsSecret() {
		return s.FindOptional(ref.Ref())
	}
	o, err := s.Find(ref.Ref())
	if err != nil && !Waits(err) {
		s.Unresolved(at, err)
		return nil, nil
	}
	return o, err
}

// WarnUnseen says that what an object holds cannot be had.
func (s *Scope) WarnUnseen(at Origin, ref DataRef) {
	s.Warn(at, problem.New("", "its %s is encrypted, or in no source, so the images that it adds or changes are not seen", Readable(ref.Ref().String())).
		Fix("if it names any, list them under images"))
}

// IsWhollyUnknown reports whether text is one placeholder and nothing else.
func IsWhollyUnknown(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && placeholder.FindString(text) == text
}

// ParseEmbedded returns the objects in a text that another object holds or generates. They are placed where that is.
func ParseEmbedded(text string, holder *Object) ([]*Object, error) {
	objects, err := Parse([]byte(text), holder.Origin)
	for _, o := range objects {
		at := holder.Origin
		at.Template = "" // no render has seen their images
		if holder.Type() != Secret {
			at.Object = o.Origin.Object
		}
		o.Origin = at
	}
	if err != nil { // its text may quote a secret
		return objects, problem.New("", "the manifests in %s %s are no valid YAML", holder.Kind, holder.Name).Fix("correct them")
	}
	return objects, nil
}

// ReadEach calls read for each of the parts of an object, so that one which fails or waits holds up no other.
// It lists their errors as unresolved, but returns one for which [Waits] is true.
func ReadEach[T any](s *Scope, at Origin, parts []T, read func(T) error) (waiting error) {
	for _, part := range parts {
		err := read(part)
		if Waits(err) {
			waiting = cmp.Or(waiting, err)
		} else if err != nil {
			s.Unresolved(at, err)
		}
	}
	return waiting
}
