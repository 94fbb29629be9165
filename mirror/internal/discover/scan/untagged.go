package scan

import (
	"path"
	"regexp"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

var (
	operatorSuffix = regexp.MustCompile(`-(operator|controller|manager|controller-manager)$`)
	// What is built and released with an operator, unlike the product that it runs.
	helperName = regexp.MustCompile(`^(init|sidecar|agent|injector|helper|webhook|daemon|worker|runner|tools|cni)\b`)
)

// settleUntagged decides what the repositories with no tag stand for, once all that is rendered is known.
func (s *Scanner) settleUntagged() {
	if len(s.untagged) == 0 {
		return
	}
	directories := map[string]bool{}
	for image := range s.found {
		directories[path.Dir(image.Name())] = true
	}
	for _, c := range s.untagged {
		own := c.at.container
		// An operator adds a version to its maker's images: its own, or the one that a resource asks for.
		versioned := len(s.apis) > 0 && dottedTag.MatchString(own.Tag) && path.Dir(own.Name()) == path.Dir(c.image.Name())
		switch {
		case directories[c.image.Name()] && c.image.Name() != own.Name():
		case !versioned || strings.HasPrefix(own.Path, "library/"):
			s.add(c.image, c.kind, c.at)
		case isReleasedWith(c.image, own):
			c.image.Tag = own.Tag
			c.at.guessed = true
			s.add(c.image, c.kind, c.at)
		}
	}
	s.untagged = nil
}

// isReleasedWith reports whether an image is named as a part of the operator, as x-agent is of x-operator.
func isReleasedWith(image, operator naming.Image) bool {
	if strings.HasPrefix(image.Path+"-", operator.Path+"-") {
		return true
	}
	rest, ok := strings.CutPrefix(image.Path, operatorSuffix.ReplaceAllString(operator.Path, "")+"-")
	return ok && helperName.MatchString(rest)
}
