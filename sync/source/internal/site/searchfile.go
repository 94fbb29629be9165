package site

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
)

var hasAPIVersion = regexp.MustCompile(`(?m)(^|[{,])\s*["']?apiVersion["']?\s*:`)

// HasObjects reports whether text is meant to hold Kubernetes objects, be it valid or not.
func HasObjects(text []byte) bool { return hasAPIVersion.Match(text) }

// SearchFile applies the objects in a wanted file, if it is YAML. Nothing says that the
// site applies it as it is, so what cannot be worked out of it is only a warning.
func (s *Site) SearchFile(ctx context.Context, file WantedFile) {
	if file.Read || s.remote == nil {
		return
	}
	at := Origin{Position: config.Position{File: file.Name.String()}, Host: file.Name.Host()}
	scope := s.Scope(ctx, config.Source{Position: at.Position, Skip: file.Template.Skip, Template: file.Template}, Checkout{})
	scope.entry.lenient = true
	content, err := s.remote.File(ctx, file)
	switch {
	case content == nil && err == nil:
	case file.Template.Images == config.ImagesNone:
		scope.note(&s.Excused, at, errors.New("its images are left out by images: none"))
	case errors.Is(err, mirror.ErrFileTooLarge), len(content) > config.MaxFileSize:
		scope.Warn(at, errUnsearched(fmt.Errorf("it is larger than the limit of %d MiB", config.MaxFileSize>>20)))
	case err != nil:
		scope.Unresolved(at, fetchError{fmt.Errorf("it could not be searched for images: %w", err)})
	default:
		scope.searchText(at, content)
	}
}

func (s *Scope) searchText(at Origin, content []byte) {
	text, _ := config.DecodeText(at.File, bytes.NewReader(content)) // Parse finds the same fault
	objects, err := Parse(text, at)
	s.Apply(objects...)
	if err != nil && HasObjects(text) {
		at, _ = withPosition(at, err)
		s.Warn(at, errUnsearched(errNotYAML))
	}
}

var errNotYAML = errors.New("from here on it is a template, or no valid YAML")

func errUnsearched(cause error) error {
	return problem.New("", "it is not searched for images in full: %w", cause).
		Fix("list its images under images, and set images: none on its entry")
}
