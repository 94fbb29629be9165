package scan

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
)

// maxStemWords bounds the stems that are tried for one name.
const maxStemWords = 6

var (
	// The front of a reference. One that ends in a dash goes on in the same segment.
	prefixShape = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)*/?$`)
	dottedTag   = regexp.MustCompile(`^[\w-]*[0-9]\.[0-9][\w.-]*(@sha256:[0-9a-f]{64})?$`)
)

// sharedParts are the parts that a setting may share with images that it does not stand beside.
type sharedParts struct {
	prefix  string // a registry, or a path in one
	tag     string
	version string // as a rule that of a product, so it serves only a name that means nothing without it
	// owner is the directory of the image that the tag or the version stands beside, if any. They hold only there.
	owner string
}

// over returns c, and what it lacks from those of an enclosing mapping.
func (c sharedParts) over(outer sharedParts) sharedParts {
	c.prefix = cmp.Or(c.prefix, outer.prefix)
	if c.tag == "" && c.version == "" {
		outer.prefix = c.prefix
		return outer
	}
	return c
}

// noteSharedPart files a setting under the stem of the images that it may be a part of.
func (g siblings) noteSharedPart(one setting) {
	if !one.name.isImagePart() && !one.name.endsIn("base", "prefix", "url", "org", "organization") || one.at.hint == notImage {
		return
	}
	stem, isTag := one.name.cut("tag")
	stem, isVersion := stem.cut("version")
	stem, isPrefix := g.prefixStem(one, stem)
	stem, _ = stem.cut("image")
	key := stem.specific()
	found := g.sharedParts[key]
	switch {
	case isPrefix:
		found.prefix = cmp.Or(found.prefix, one.value)
	case !isTag && !isVersion, !dottedTag.MatchString(one.value):
		return
	case isTag || one.name.has("image"):
		found.tag = one.value
		found.owner = g.directory(stem)
	default:
		found.version = one.value
		found.owner = g.directory(stem)
	}
	g.sharedParts[key] = found
}

// prefixStem reports whether a setting is the front of some images' names, and if so returns their stem.
func (g siblings) prefixStem(one setting, fallback name) (name, bool) {
	stem, ok := one.name.cut("registry", "registry url", "registry prefix", "hub", "repository", "repo", "repo url", "repository url",
		"repo prefix", "repository prefix", "base", "base url", "prefix", "image org", "image organization")
	if !ok || !prefixShape.MatchString(one.value) {
		return fallback, false
	}
	registry := host(one.value + "/")
	if !registryName.MatchString(registry) && !config.IsPublicRegistry(registry) && !one.name.has("image", "images") {
		return fallback, false
	}
	if _, isWhole := one.name.cut("repository", "repo", "image base"); isWhole && !g.isFront(one.value, stem) {
		return fallback, false
	}
	return stem, true
}

// isFront reports whether a repository is not an image itself.
func (g siblings) isFront(repository string, stem name) bool {
	stem, _ = stem.cut("image")
	image, ok := parse(repository)
	return !ok || holdsNoImage(image) || g.imageName(stem) != "" || stem.specific() == "" && !g.hasTagSetting(stem)
}

// directory returns that of the image with a stem, or "" if there is none.
func (g siblings) directory(stem name) string {
	if ref := cmp.Or(g.imageName(stem), g.part(stem, "repository", "repo")); ref != "" {
		return path.Dir(ref)
	}
	return ""
}

// guessPrefix returns ref behind the nearest prefix that it could lack, or "".
func (g siblings) guessPrefix(ref string, stem name) string {
	if host(ref) != "" {
		return ""
	}
	stem = stem.specific()
	if own := g.sharedParts[stem].prefix; own != "" && stem != "" {
		return withPrefix(own, ref)
	}
	prefix := g.common.prefix
	words := strings.Fields(string(stem))
	for i := range min(len(words), maxStemWords) {
		prefix = cmp.Or(g.sharedParts[name(strings.Join(words[:i+1], " "))].prefix, prefix)
	}
	word, _, _ := strings.Cut(strings.Replace(ref, "@", ":", 1), ":")
	hasOwner := strings.Contains(ref, "/")
	prefixHasOwner := host(prefix+"/") != strings.TrimSuffix(prefix, "/")
	if prefix == "" || isOfficial(word) || hasOwner && prefixHasOwner {
		return ""
	}
	return withPrefix(prefix, ref)
}

func withPrefix(prefix, ref string) string {
	if strings.HasSuffix(prefix, "-") {
		return prefix + ref
	}
	return join(prefix, ref)
}

// guessTag returns the tag for ref that a sibling with another stem or an enclosing mapping gives, or "".
// DATABASE_VERSION goes with X_DATABASE_IMAGE, and with an image that is called database.
func (g siblings) guessTag(ref string, stem name, needsTag bool) string {
	words := strings.Fields(string(stem.specific()))
	stems := []name{parseName(path.Base(ref))}
	for i := range min(len(words), maxStemWords) {
		stems = append(stems, name(strings.Join(words[len(words)-1-i:], " ")))
	}
	for _, other := range slices.Backward(stems) {
		if found := g.sharedParts[other]; other != "" && found.owner == "" && cmp.Or(found.tag, found.version) != "" {
			return cmp.Or(found.tag, found.version)
		}
	}
	switch {
	case isOfficial(ref), g.common.owner != "" && g.common.owner != path.Dir(ref):
		return ""
	case needsTag || !strings.Contains(ref, "/"):
		return cmp.Or(g.common.tag, g.common.version)
	}
	return g.common.tag
}
