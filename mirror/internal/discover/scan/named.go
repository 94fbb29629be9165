package scan

import (
	"errors"
	"fmt"
	"strings"
)

// Named adds the images that a template has printed, with white space between them. Nothing is
// guessed here, so its error says which word is no image. It repeats no value.
func (s *Scanner) Named(template, printed string, kind Kind, from string) error {
	at := place{source: from, hint: isImage}
	for ref := range strings.FieldsSeq(printed) {
		image, ok := parse(ref)
		switch {
		case !ok:
			return fmt.Errorf("%q %s", s.values.HideKnown(ref), NoReference)
		case s.hasSecret(ref, image, at):
			return errors.New("an image's name holds a password or a token from the values")
		case image.Reference() == "" && template != ref: // an empty value must not pass for latest
			return fmt.Errorf("%q has no tag or digest", s.values.HideKnown(ref))
		}
		s.add(image, kind, at)
	}
	return nil
}
