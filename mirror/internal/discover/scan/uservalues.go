package scan

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/mirror/internal/discover/given"
)

const (
	// A shorter credential is in many a reference by chance.
	minCredential = 4
	// One as long as this is not even inside a word by chance.
	minUnmistakable = 8
)

// imageInText matches an image in a value that is a flag or a whole manifest, by its name or by its version.
var imageInText = regexp.MustCompile(`(?i:image)["']?[:= ] *["']?([\w./:-]+)|([\w.-]+/[\w./-]+:v?[0-9]+\.[\w.-]+)`)

// userValues are the user's values, sorted by what their keys say of them. That tells what a
// value is wherever a template puts it.
type userValues struct {
	*given.Values
	credentials []string        // in lower case, and in each spelling that a template may give them
	imageWords  map[string]bool // of the values that choose an image or a part of one
	others      map[string]bool // the other values, whole
}

// UseValues tells the scanner which values the manifests that follow were rendered with.
func (s *Scanner) UseValues(values *given.Values) {
	var u userValues
	if values != nil {
		u = sortValues([]any{values.Tree, values.Patched})
		u.Values = values
	}
	// The password "postgres" does not make a secret of that image.
	u.credentials = slices.DeleteFunc(u.credentials, func(text string) bool {
		return len(text) < minCredential || u.others[text] || u.choose(given.Split(text))
	})
	s.values = u
}

// NoteLogins tells the scanner of the logins among a chart's values, its defaults too.
func (s *Scanner) NoteLogins(values map[string]any) {
	for _, credential := range sortValues(values).credentials {
		if strings.Contains(credential, ":") {
			s.logins[credential] = true
		}
	}
}

func sortValues(tree any) userValues {
	u := userValues{imageWords: map[string]bool{}, others: map[string]bool{}}
	u.sort(tree, place{})
	return u
}

func (u *userValues) sort(value any, at place) {
	switch value := value.(type) {
	case map[string]any:
		if key, text, ok := variable(value); ok {
			u.note(text, at.named(key))
			return
		}
		for key, field := range value {
			u.sort(field, at.named(key))
		}
	case []any:
		for _, item := range value {
			u.sort(item, at)
		}
	default:
		u.note(strings.TrimSpace(scalar(value)), at)
	}
}

func (u *userValues) note(text string, at place) {
	credential := at.isPassword()
	if !credential && at.name.isCredential() {
		image, isReference := parse(text)
		credential = !isReference || isCredential(text, image, at)
	}
	switch {
	case at.hint == isImage, at.hint == listed && !credential, at.name.isImagePart():
		u.noteImage(text)
	case credential && (strings.Contains(text, ":") || !at.name.isAccount()):
		u.credentials = append(u.credentials, spellings(text)...)
	default:
		u.others[strings.ToLower(text)] = true
		if !strings.ContainsAny(text, ":= ") { // the pattern is slow
			return
		}
		for _, match := range imageInText.FindAllStringSubmatch(text, -1) {
			u.noteImage(match[1] + match[2])
		}
	}
}

func (u *userValues) noteImage(text string) {
	for _, word := range given.Split(text) {
		u.imageWords[strings.ToLower(word)] = true
	}
}

// spellings returns a credential as it is, encoded and decoded, and the password of a login alone.
func spellings(credential string) (all []string) {
	for _, text := range []string{credential, strings.TrimSpace(decodeText(credential))} {
		text = strings.TrimSpace(given.Known(text))
		_, password, _ := strings.Cut(text, ":")
		encoded := base64.RawStdEncoding.EncodeToString([]byte(text))
		all = append(all, strings.ToLower(text), strings.ToLower(password), strings.ToLower(encoded))
	}
	return all
}

// choose reports whether all the words are in values that choose images.
func (u *userValues) choose(words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !u.imageWords[strings.ToLower(word)] })
}

// holdsCredential reports whether ref has a credential in it that the chart itself does not have.
func (u *userValues) holdsCredential(ref string) bool {
	if len(u.credentials) == 0 {
		return false
	}
	lower := strings.ToLower(given.Known(ref))
	return slices.ContainsFunc(u.credentials, func(text string) bool {
		if !strings.Contains(lower, text) {
			return false
		}
		return (len(text) >= minUnmistakable || given.HasWhole([]byte(lower), text)) && !u.InChart(text) && len(u.Words(ref)) > 0
	})
}
