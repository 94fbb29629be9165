package scan

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/discover/given"
)

var (
	// A tag that nobody would choose for a password.
	commonTag = regexp.MustCompile(`^(v?[0-9]{1,2}|v?[0-9]+(\.[0-9]+)+|latest|stable|main|edge|slim|dind|alpine[0-9.]*|bullseye|bookworm|trixie|jammy|noble)([-_][a-zA-Z0-9._-]+)?$`)
	// The tokens of GitHub, GitLab, Docker Hub, Vault, Google and AWS, and any JWT.
	tokenPrefix = regexp.MustCompile(`^(gh[opsur]_|github_pat_|gl(pat|dt|cbt)-|dckr_[op]at_|hvs\.|ya29\.|A[KS]IA|eyJ)`)
)

// take adds a find, unless it may be a secret: "user:password" is a valid reference too.
// The less its place says that it is an image, the more its shape must.
func (s *Scanner) take(ref string, image naming.Image, kind Kind, at place) {
	switch {
	case s.hasSecret(ref, image, at), isToken(image.Tag), isCredential(ref, image, at):
	case at.secret && host(ref) == "":
		s.inSecrets[image] = true
	case at.secret:
		s.inSecrets[image] = true
		s.candidates = append(s.candidates, candidate{image, kind, at})
	case s.mayBeLogin(ref, image, at):
		if host(ref) != "" {
			s.candidates = append(s.candidates, candidate{image, kind, at})
		}
	case isDoubtful(image, at):
		s.doubtful = append(s.doubtful, candidate{image, kind, at})
	default:
		s.add(image, kind, at)
	}
}

// mayHoldSecret reports whether ref may be a login, which a prefix would make pass for an image.
func (s *Scanner) mayHoldSecret(ref string, at place) bool {
	image, ok := parse(ref)
	return !ok || s.hasSecret(ref, image, at) || s.inSecrets[image]
}

// hasSecret reports whether ref is, or holds, what the values give as a credential. A key such as
// "auth" may yet have a whole image, which then has a path or a version, and a place that says so.
func (s *Scanner) hasSecret(ref string, image naming.Image, at place) bool {
	if s.logins[strings.ToLower(ref)] {
		return at.hint != isImage || !strings.Contains(ref, "/") && !isRelease(image)
	}
	return s.values.holdsCredential(ref)
}

// isPassword reports whether a place holds a password, and not the image of a program such as 1Password.
func (p place) isPassword() bool { return p.hint != listed && p.name.isPassword() }

// isCredential reports whether the name of a setting outweighs the shape of its value.
// "RELATED_IMAGE_auth" and "--credential-helper" do name images.
func isCredential(ref string, image naming.Image, at place) bool {
	hasPath := strings.Contains(ref, "/")
	switch {
	case at.hint == isImage || !at.name.isCredential():
		return false
	case at.hint == listed && !at.name.isPassword() && !at.name.has("pull", "registry"):
		return !hasPath && !isRelease(image)
	}
	return !hasPath || !isRelease(image)
}

// mayBeLogin reports whether a find comes from the user's values, with too little to say that it is an image.
func (s *Scanner) mayBeLogin(ref string, image naming.Image, at place) bool {
	words := s.values.Words(ref)
	switch {
	case len(words) == 0, isRelease(image):
		return false
	case at.inValues && s.inSecrets[image]: // the values are where that Secret has it from
		return true
	case at.hint == isImage, at.hint == listed, s.values.choose(words):
		return false
	case strings.Count(ref, "/") > 1, strings.Contains(ref, "/") && (at.hint == related || releaseTag.MatchString(image.Tag)):
		return false
	}
	return !registryName.MatchString(host(ref))
}

func isRelease(image naming.Image) bool {
	return image.Digest != "" || commonTag.MatchString(image.Tag)
}

// isToken reports whether a tag is rather a generated secret. A commit's hash has no capitals.
func isToken(tag string) bool {
	const minRandom = 20
	return tokenPrefix.MatchString(tag) || slices.ContainsFunc(given.Split(tag), func(word string) bool {
		mixed := word != strings.ToLower(word) && word != strings.ToUpper(word)
		return len(word) >= minRandom && mixed && strings.ContainsFunc(word, unicode.IsDigit)
	})
}
