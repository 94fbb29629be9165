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

// isDoubtful reports whether a rendered name may lack a part, which only the chart's other images can tell.
func isDoubtful(image naming.Image, at place) bool {
	return !at.inValues && !at.runs && (image.Reference() == "" || at.otherOwner != "")
}

// settleDoubtful adds the doubtful names that nothing speaks against, once all that is rendered is known.
func (s *Scanner) settleDoubtful() {
	if len(s.doubtful) == 0 {
		return
	}
	owners := map[string]bool{}
	podOwners := map[string]bool{}
	for image, found := range s.found {
		owner := ownerOf(image)
		owners[owner] = true
		podOwners[owner] = podOwners[owner] || found.Kind == Pod
	}
	for _, c := range s.doubtful {
		switch {
		case podOwners[c.at.otherOwner] && !podOwners[ownerOf(c.image)]: // the guessed prefix is right
		case c.image.Reference() != "":
			s.add(c.image, c.kind, c.at)
		case !owners[c.image.Name()] || c.image.Name() == c.at.container.Name():
			s.addUntagged(c)
		}
	}
	s.doubtful = nil
}

// ownerOf returns all of an image's name but the last segment.
func ownerOf(image naming.Image) string { return path.Dir(image.Name()) }

// addUntagged takes a repository for its latest tag, except where an operator adds a version to
// its maker's images: its own, or the one that a resource asks for.
func (s *Scanner) addUntagged(c candidate) {
	operator := c.at.container
	sameMaker := ownerOf(operator) == ownerOf(c.image) && !strings.HasPrefix(operator.Path, "library/")
	switch {
	case len(s.apis) == 0, !sameMaker, !dottedTag.MatchString(operator.Tag):
		s.add(c.image, c.kind, c.at)
	case isReleasedWith(c.image, operator):
		c.image.Tag = operator.Tag
		c.at.guessed = true
		s.add(c.image, c.kind, c.at)
	}
}

// isReleasedWith reports whether an image is named as a part of the operator, as x-agent is of x-operator.
func isReleasedWith(image, operator naming.Image) bool {
	if strings.HasPrefix(image.Path+"-", operator.Path+"-") {
		return true
	}
	rest, ok := strings.CutPrefix(image.Path, operatorSuffix.ReplaceAllString(operator.Path, "")+"-")
	return ok && helperName.MatchString(rest)
}
