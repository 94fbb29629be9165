package scan

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/atoll/atoll/mirror/internal/discover/quickyaml"
)

// separators divide free text into words. Braces and "$" are not among them, so
// that a word with a variable in it stays invalid.
const separators = " \t\r\n,;\"'`[]\\"

func isSeparator(r rune) bool {
	return r < utf8.RuneSelf && strings.IndexByte(separators, byte(r)) >= 0
}

// text scans a string: one reference, a YAML or JSON file, or anything else.
func (s *Scanner) text(text string, at place) {
	if word := strings.TrimSpace(text); !strings.ContainsAny(word, separators+"=") {
		s.consider(word, at)
		return
	}
	at.nesting++
	if at.nesting > maxNesting || !strings.ContainsAny(text, ":=-") {
		return
	}
	if at.podKind == Pod {
		at.podKind = Referenced // a pod spec in a string starts only if something reads it
	}
	for _, document := range Documents(text) {
		if value, ok := structured(document); ok {
			s.walk(value, at)
		} else {
			s.lines(document, at)
		}
	}
}

// structured parses YAML or JSON. A script often passes for a YAML mapping, but then
// with whole commands for keys.
func structured(text string) (value any, ok bool) {
	text = strings.TrimLeft(text, "\n")
	if !strings.Contains(text, "\n") && !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return nil, false
	}
	// YAML reads "[section]" and ignores the rest of an INI file.
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "[") && strings.Contains(trimmed, "=") && !strings.HasSuffix(trimmed, "]") {
		return nil, false
	}
	if quickyaml.Unmarshal(text, &value) != nil {
		return nil, false
	}
	switch value := value.(type) {
	case map[string]any:
		hasSpace := func(key string) bool { return strings.Contains(key, " ") }
		return value, strings.HasPrefix(text, "{") || !slices.ContainsFunc(slices.Collect(maps.Keys(value)), hasSpace)
	case []any:
		return value, true
	}
	return nil, false
}

// lines scans scripts, TOML, properties and templates. Settings are siblings while
// their lines have one indentation and no name comes twice.
func (s *Scanner) lines(text string, at place) {
	if mentionsSecret(text) {
		at = at.inSecret()
	}
	at.noBareNames = true
	var group []setting
	indent := 0
	names := map[name]bool{}
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " \t")
		if strings.HasPrefix(content, "#") || strings.HasPrefix(content, "//") {
			continue
		}
		for _, one := range pairUp(words(content, at)) {
			if depth := len(line) - len(content); depth != indent || names[one.name] {
				s.settings(group, at)
				group = group[:0]
				indent = depth
				clear(names)
			}
			group = append(group, one)
			names[one.name] = one.name != ""
		}
	}
	s.settings(group, at)
}

func words(line string, at place) []setting {
	if at.hint == isImage && strings.Contains(strings.TrimSpace(line), " ") {
		at.hint = related // a command or a sentence, under a name like "pull-images"
	}
	var all []setting
	for word := range strings.FieldsFuncSeq(line, isSeparator) {
		if word == "#" {
			break
		}
		all = append(all, setting{value: word, at: &at})
	}
	return all
}

// pairUp gives words their names, from "name=value", "--name value", "name: value"
// and "name = value". Other words keep the name of what holds them.
func pairUp(words []setting) []setting {
	var paired []setting
	pending := ""
	for i, word := range words {
		key, value, assigns := strings.Cut(word.value, "=")
		switch {
		case word.value == "=" || word.value == ":":
			if i > 0 {
				pending = words[i-1].value
			}
			continue
		case assigns && !strings.ContainsAny(key, separators+"{"):
			pending = key
			word.value = value
			if value == "" {
				continue
			}
		case !strings.ContainsAny(word.value, separators) && (strings.HasPrefix(word.value, "-") || strings.HasSuffix(word.value, ":")):
			pending = word.value
			continue
		}
		if pending != "" {
			word = word.called(pending)
			word.at.noBareNames = word.at.noBareNames && !strings.HasPrefix(pending, "--")
		}
		paired = append(paired, word)
		pending = ""
	}
	return paired
}
