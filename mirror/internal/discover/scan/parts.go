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
	at    place
}

func (s setting) called(key string) setting {
	s.at = s.at.named(key)
	s.name = s.at.name
	return s
}

// siblings are settings that stand side by side, and may each hold a part of a reference.
type siblings struct {
	values map[name]string
	outer  place // of what holds them
}

// settings scans a group of siblings.
func (s *Scanner) settings(group []setting, outer place) {
	all := siblings{map[name]string{}, outer}
	for _, one := range group {
		all.values[one.name] = one.value
	}
	for _, one := range group {
		if one.value == "" || one.at.hint == notImage || one.at.isPassword() {
			continue
		}
		stem, needsTag, ok := all.role(one)
		// A registry beside it would make a reference of any word of a Secret.
		loneSecret := one.at.secret && !strings.Contains(one.value, "/")
		if !ok || loneSecret || strings.ContainsAny(one.value, separators+"=") {
			s.text(one.value, one.at)
		} else if ref := all.assemble(one, stem, needsTag); ref != "" {
			one.at.hint = isImage
			s.consider(ref, one.at)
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

// role reports whether a setting holds the name of an image. It returns the stem that
// the other parts share, and whether the value means nothing without a tag.
func (g siblings) role(one setting) (stem name, needsTag, ok bool) {
	if stem, ok := one.name.cut("base image", "image base", "image repository", "image repo"); ok {
		return stem, true, true
	}
	if stem, ok := one.name.cut("image", "image name"); ok && !one.name.isPicture() {
		return stem, false, true
	}
	if stem, ok := one.name.cut("repository", "repo"); ok {
		// Git and Helm have repositories too, but no tag beside them.
		return stem, true, g.outer.hint >= related || strings.Contains(one.value, "/") && g.part(stem, "tag", "digest") != ""
	}
	return "", true, one.name == "name" && g.outer.hint == isImage && g.values["image"] == ""
}

// assemble joins a setting with its other parts. It returns "" if the setting is
// itself a part of another, or if its tag is not to be found.
func (g siblings) assemble(one setting, stem name, needsTag bool) string {
	ref := g.path(one, stem)
	if ref == "" {
		return ""
	}
	registry := g.part(stem, "registry", "hub", "default registry")
	tag, digest := g.version(stem)
	if strings.ContainsAny(ref[strings.LastIndex(ref, "/")+1:], ":@") {
		ref, tag = defaults{}.qualify(ref, registry), ""
	} else {
		// There a lone word is more often a fragment than an image of Docker Hub's library.
		fragment := (one.at.draft || one.at.wary) && !strings.Contains(ref, "/")
		needsTag = needsTag || fragment || ref != one.value || g.hasTagSetting(stem)
		if tag == "" && digest == "" && (needsTag || host(ref) == "") {
			if tag = g.defaultTag(ref, stem); tag == "" && needsTag {
				return ""
			}
		}
		ref = g.outer.shared.qualify(ref, cmp.Or(registry, g.values["image registry"]))
	}
	if tag != "" {
		ref += ":" + tag
	}
	if digest != "" && !strings.Contains(ref, "@") {
		ref += "@" + digest
	}
	return ref
}

// path joins a repository and a name where a group has both, and returns "" for a
// setting that is only the front of a path, or only a title.
func (g siblings) path(one setting, stem name) string {
	repository := g.part(stem, "repository", "repo")
	last := cmp.Or(g.values[stem.plus("image")], g.values[stem.plus("image name")])
	if last == "" && stem == "" && g.outer.name.endsIn("image") && namespace.MatchString(repository) && !strings.HasSuffix("/"+repository, "/"+g.values["name"]) {
		last = g.values["name"]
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

func (g siblings) version(stem name) (tag, digest string) {
	tag = g.part(stem, "tag", "version", "default tag", "default version", "default image version")
	if m := hexDigest.FindStringSubmatch(tag); m != nil && m[1] != "" {
		tag, digest = "", "sha256:"+m[2]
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

func (g siblings) defaultTag(ref string, stem name) string {
	if g.outer.literal {
		return ""
	}
	shared := g.outer.shared
	// A chart's own application is seldom in Docker Hub's library.
	if shared.tag == "" && g.hasTagSetting(stem) && strings.Contains(shared.qualify(ref, ""), "/") {
		return shared.appVersion
	}
	return shared.tag
}
