package scan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	hexDigest = regexp.MustCompile(`^(@?sha256:)?([0-9a-f]{64})$`)
	// A repository that can be the front of a reference: "team" or "quay.io/team".
	namespace = regexp.MustCompile(`^[^/]+$|^[^/]+\.[^/]+/[^/]+$`)
)

// setting is one scalar: a field, a flag, a variable, or a word with no name.
type setting struct {
	name  name
	value string
	at    *place // the words of a line share one
}

func (s setting) called(key string) setting {
	s.at = new(s.at.named(key))
	s.name = s.at.name
	return s
}

// siblings are settings that stand side by side, and may each hold a part of a reference.
type siblings struct {
	values      map[name]string
	outer       place                // of what holds them
	sharedParts map[name]sharedParts // by the specific words of a stem
	common      sharedParts          // those for any image here or below
	off         bool                 // they are a section of a resource that is switched off
}

func newSiblings(group []setting, outer place) siblings {
	g := siblings{values: map[name]string{}, outer: outer, sharedParts: map[name]sharedParts{}}
	for _, one := range group {
		g.values[one.name] = one.value
	}
	if outer.secret || outer.literal {
		return g
	}
	for _, one := range group {
		g.noteSharedPart(one)
	}
	g.common = g.sharedParts[""].over(outer.inherited)
	return g
}

// settings scans a group of siblings.
func (s *Scanner) settings(group []setting, outer place) {
	if len(group) > 0 {
		s.siblings(group, newSiblings(group, outer))
	}
}

func (s *Scanner) siblings(group []setting, all siblings) {
	for _, one := range group {
		if one.value == "" || one.at.hint == notImage || one.at.isPassword() {
			continue
		}
		stem, needsTag, ok := all.role(one)
		// A registry beside it would make a reference of any word of a Secret.
		loneSecret := one.at.secret && !strings.Contains(one.value, "/")
		if !ok || loneSecret || strings.ContainsAny(one.value, separators+"=") {
			at := *one.at
			at.inherited = all.common
			s.text(one.value, at)
		} else {
			s.imageSetting(all, one, stem, needsTag)
		}
	}
}

// part returns the first of the named parts that goes with stem.
func (g siblings) part(stem name, parts ...string) string {
	for _, part := range parts {
		if value := cmp.Or(g.values[stem.plus("image "+part)], g.values[stem.plus(part)]); value != "" {
			return value
		}
	}
	return ""
}

func (g siblings) imageName(stem name) string {
	return cmp.Or(g.values[stem.plus("image")], g.values[stem.plus("image name")], g.values[stem.plus("img")])
}

// role reports whether a setting holds the name of an image. It returns the stem that
// the other parts share, and whether the value means nothing without a tag.
func (g siblings) role(one setting) (stem name, needsTag, ok bool) {
	if stem, ok := one.name.cut("base image", "image base", "image repository", "image repo"); ok {
		return stem, true, true
	}
	if stem, ok := one.name.cut("image", "image name", "img"); ok && !one.name.isPicture() {
		return stem, false, true
	}
	if stem, ok := one.name.cut("repository", "repo"); ok {
		// Git and Helm have repositories too, but no tag beside them.
		return stem, true, g.outer.hint >= related || strings.Contains(one.value, "/") && g.part(stem, "tag", "digest") != ""
	}
	stem, ok = one.name.cut("name")
	return stem, true, ok && g.imageName(stem) == "" && g.namesImage(one.value, stem)
}

// namesImage reports whether a setting that is called only a name is an image's.
func (g siblings) namesImage(value string, stem name) bool {
	if stem != "" {
		return g.sharedParts[stem.specific()].prefix != "" && g.part(stem, "tag", "version") != ""
	}
	hasTag := g.part("", "tag", "digest") != ""
	return g.outer.hint == isImage || hasTag && (g.outer.hint == listed || registryName.MatchString(host(value)))
}

// path joins a repository and a name where a group has both, and returns "" for a
// setting that is only the front of a path, or only a title.
func (g siblings) path(one setting, stem name) string {
	repository := g.part(stem, "repository", "repo")
	last := g.imageName(stem)
	if last == "" && g.isOwnerOfName(repository, stem) {
		last = g.values[stem.plus("name")]
	}
	switch {
	case one.value == g.outer.shared.namespace:
		return ""
	case repository == "", last == "" && one.name != "name":
		return one.value
	case one.value != last:
		return ""
	case host(last) != "" || strings.Contains(repository, "://"):
		return last
	}
	return join(repository, last)
}

// isOwnerOfName reports whether a repository goes before the name beside it, which is else only a title.
func (g siblings) isOwnerOfName(repository string, stem name) bool {
	if stem == "" && g.outer.name.endsIn("image") {
		return namespace.MatchString(repository) && !strings.HasSuffix("/"+repository, "/"+g.values["name"])
	}
	image, ok := parse(repository)
	return ok && holdsNoImage(image) && (stem != "" || g.outer.hint == listed)
}

func (g siblings) version(stem name) (tag, digest string) {
	tag = g.part(stem, "tag", "version", "default tag", "default version", "default image version")
	if m := hexDigest.FindStringSubmatch(tag); m != nil && m[1] != "" {
		tag = ""
		digest = "sha256:" + m[2]
	}
	if m := hexDigest.FindStringSubmatch(g.part(stem, "digest", "sha", "sha256")); m != nil {
		digest = "sha256:" + m[2]
	}
	return tag, digest
}

// hasTagSetting reports whether there is a setting for the tag, even a blank one.
func (g siblings) hasTagSetting(stem name) bool {
	return slices.ContainsFunc([]string{"tag", "image tag", "version", "image version"}, func(part string) bool {
		_, ok := g.values[stem.plus(part)]
		return ok
	})
}
