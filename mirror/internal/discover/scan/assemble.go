package scan

import (
	"cmp"
	"path"
	"strings"
)

// reference is what the parts of an image's name add up to.
type reference struct {
	path        string // may have its own tag or digest
	tag, digest string
	guessed     bool
}

func (r reference) String() string {
	ref := r.path
	if r.tag != "" {
		ref += ":" + r.tag
	}
	if r.digest != "" && !strings.Contains(ref, "@") {
		ref += "@" + r.digest
	}
	return ref
}

func hasVersion(ref string) bool { return strings.ContainsAny(path.Base(ref), ":@") }

// imageSetting scans a setting that holds the name of an image.
func (s *Scanner) imageSetting(g siblings, one setting, stem name, needsTag bool) {
	ref, ok := g.assemble(one, stem, needsTag)
	whole := hasVersion(one.value)
	// Nothing pulls the image of a section that is switched off, and the operator may add a part to it.
	if !ok || g.off && !whole {
		return
	}
	at := *one.at
	at.hint = isImage
	at.guessed = at.guessed || ref.guessed
	if prefixed := g.guessPrefix(ref.path, stem); prefixed != "" {
		s.considerBoth(ref, prefixed, at)
	} else if whole || !s.isFragment(ref.path) {
		s.consider(ref.String(), at)
	}
}

// considerBoth scans a name with a guessed prefix, and without it if it may exist so.
func (s *Scanner) considerBoth(ref reference, prefixed string, at place) {
	spelled := ref.String()
	if !s.isFragment(ref.path) {
		doubted := at
		doubted.otherOwner = path.Dir(prefixed)
		s.consider(spelled, doubted)
	}
	loneWord := !hasVersion(spelled) && !strings.Contains(spelled, "/")
	if loneWord || s.mayHoldSecret(spelled, at) {
		return
	}
	ref.path = prefixed
	at.guessed = true
	s.consider(ref.String(), at)
}

// isFragment reports whether ref can only be a part of a name. The user may know better.
func (s *Scanner) isFragment(ref string) bool {
	image, ok := parse(ref)
	return ok && holdsNoImage(image) && len(s.values.Words(ref)) == 0
}

// assemble joins a setting with its other parts. It reports false if the setting is
// itself a part of another, or if its tag is not to be found.
func (g siblings) assemble(one setting, stem name, needsTag bool) (ref reference, ok bool) {
	own := g.path(one, stem)
	if own == "" {
		return ref, false
	}
	registry := g.part(stem, "registry", "hub", "default registry")
	ref.path = defaults{}.qualify(own, registry)
	ref.tag, ref.digest = g.version(stem)
	if hasVersion(own) {
		ref.tag = ""
		return ref, true
	}
	if shared := g.outer.shared.qualify(own, cmp.Or(registry, g.values["image registry"])); shared != ref.path {
		ref.path = shared
		ref.guessed = true
	}
	if ref.tag != "" || ref.digest != "" {
		return ref, true
	}
	// There a lone word is more often a fragment than an image of Docker Hub's library.
	fragment := (one.at.inValues || one.at.noBareNames) && !strings.Contains(own, "/")
	needsTag = needsTag || fragment || own != one.value || g.hasTagSetting(stem)
	ref.tag = g.defaultTag(own, stem, needsTag)
	ref.guessed = ref.guessed || ref.tag != ""
	return ref, ref.tag != "" || !needsTag
}

// defaultTag returns the tag of an image that has none beside it, or "".
func (g siblings) defaultTag(ref string, stem name, needsTag bool) string {
	shared := g.outer.shared
	switch {
	case g.outer.literal:
		return ""
	case shared.tag != "" && (needsTag || host(ref) == ""):
		return shared.tag
	// A chart's own application is seldom in Docker Hub's library.
	case shared.appVersion != "" && g.hasTagSetting(stem) && strings.Contains(shared.qualify(ref, ""), "/"):
		return shared.appVersion
	}
	return g.guessTag(ref, stem, needsTag)
}
