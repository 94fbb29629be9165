package scan

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// name is a key, flag or variable as lower-case words: "--sidecar-image",
// "SIDECAR_IMAGE" and "sidecarImage" are all "sidecar image".
type name string

func parseName(key string) name {
	if isLowerCaseWord(key) {
		return name(key)
	}
	words := make([]byte, 0, 64)
	var previous rune
	for i, r := range key {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			previous = ' '
			continue
		}
		endsAcronym := unicode.IsUpper(previous) && i+1 < len(key) && 'a' <= key[i+1] && key[i+1] <= 'z'
		beginsWord := previous == ' ' || unicode.IsUpper(r) && (!unicode.IsUpper(previous) || endsAcronym)
		if beginsWord && len(words) > 0 {
			words = append(words, ' ')
		}
		words = utf8.AppendRune(words, unicode.ToLower(r))
		previous = r
	}
	return name(words)
}

func isLowerCaseWord(key string) bool {
	for _, c := range []byte(key) {
		if c < 'a' || c > 'z' {
			return false
		}
	}
	return true
}

// cut removes the first of the endings that n has as whole words.
func (n name) cut(endings ...string) (stem name, ok bool) {
	for _, ending := range endings {
		start := len(n) - len(ending)
		if start < 0 || start > 0 && n[start-1] != ' ' || string(n[start:]) != ending {
			continue
		}
		return n[:max(start-1, 0)], true
	}
	return n, false
}

func (n name) endsIn(endings ...string) bool {
	_, ok := n.cut(endings...)
	return ok
}

func (n name) has(words ...string) bool {
	for word := range strings.SplitSeq(string(n), " ") {
		if slices.Contains(words, word) {
			return true
		}
	}
	return false
}

// contains reports whether n has any of parts, even inside a word.
func (n name) contains(parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(string(n), part) })
}

func (n name) plus(words string) name {
	return name(strings.TrimSpace(string(n) + " " + words))
}

// specific returns n without the words that any setting for images may have.
func (n name) specific() name {
	general := []string{"default", "global", "common", "system", "base", "related", "container", "docker", "image", "images"}
	words := slices.DeleteFunc(strings.Fields(string(n)), func(word string) bool { return slices.Contains(general, word) })
	return name(strings.Join(words, " "))
}

// These match at the end of a word too, as in PGPASSWORD. They are slow, so their users first look for a part of each word.
var (
	passwordName   = regexp.MustCompile(`(password|passwd|passphrase|\bpass|\bpwd?)s?( (b64|base64|value|string|data))?$`)
	credentialName = regexp.MustCompile(`(token|secret|credential|cred|auth|authorization|login|key|userpass|\bpat)s?( (b64|base64|value|string|data))?$`)
)

func (n name) isPassword() bool {
	return n.contains("pass", "pw") && passwordName.MatchString(string(n))
}

// isCredential reports whether n names a secret or a login, or else a program that deals with them.
func (n name) isCredential() bool {
	return n.isPassword() || n.isAccount() ||
		n.contains("token", "secret", "cred", "auth", "login", "key", "pass", "pat") && credentialName.MatchString(string(n)) ||
		n.has("password", "passwd", "credential", "credentials", "creds") && !n.endsIn("container", "sidecar")
}

// isAccount reports whether n names a user or a Secret, which is public unless a password follows it.
func (n name) isAccount() bool {
	return n.endsIn("user", "username", "account", "existing secret", "pull secret", "pull secrets")
}

// isImagePart reports whether n names a part of a reference.
func (n name) isImagePart() bool {
	return n.endsIn("registry", "hub", "repository", "repo", "tag", "version", "digest", "sha")
}

// isPicture reports whether n names an image to look at, as style sheets, maps and web pages do.
func (n name) isPicture() bool {
	stem, _ := n.cut("image", "images", "img")
	return stem != n && stem.endsIn("icon", "favicon", "logo", "background", "avatar", "thumbnail", "banner", "cover", "og", "hero")
}

// hint is what a name says of its value.
type hint int

const (
	unrelated hint = iota // "sidecar"
	related               // "IMAGE_PROXY", or any key under "image"
	listed                // "RELATED_IMAGE_proxy", or any key under "images"
	isImage               // "sidecarImage"
	notImage              // "excludeImages"
)

// hint weighs n, which stands under a parent that gave the outer hint.
func (n name) hint(parent name, outer hint) hint {
	if outer != notImage && outer != isImage && !n.contains("im") && !n.endsIn("container", "sidecar") {
		return unrelated // as nearly all are
	}
	mentions := n.has("image", "images", "img") || strings.HasSuffix(string(n), "image")
	switch {
	case outer == notImage,
		mentions && n.has("exclude", "excluded", "ignore", "ignored", "skip", "deny", "denied", "blocked", "allowed"):
		return notImage
	case n.isPicture():
		return unrelated
	case strings.HasSuffix(string(n), "image"),
		n.endsIn("images", "img", "image name", "image ref", "image reference", "image url", "image uri", "image override"):
		return isImage
	case n.endsIn("secret", "secrets", "policy", "registry", "host", "address", "addr", "endpoint", "server", "prefix", "pattern", "regex"):
		return unrelated
	case strings.HasPrefix(string(n), "related image "), outer == isImage && parent.endsIn("images"):
		return listed
	case mentions, outer == isImage, n.endsIn("container", "sidecar"):
		return related
	}
	return unrelated
}
