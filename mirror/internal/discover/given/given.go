// Package given tells the text that a user's values bring into a render from the chart's own.
//
// Any value may be a secret, and a template may cut, join or encode it before it shows in a
// message. So a word is repeated only if it is known to come from somewhere else: from the
// chart's files, which Atoll serves anyway, or from the programs that read them.
package given

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

const mask = "***"

// maxText bounds what is searched for values. No message shows as much.
const maxText = 4 << 10

var (
	wordPattern = regexp.MustCompile(`[\pL\pN]+`)
	// What stands between two hidden words is as a rule a part of the same value.
	maskRun = regexp.MustCompile(`\*\*\*([^\pL\pN"\[\]]*\*\*\*)+`)
)

// Values are a user's values for one chart. A nil one stands for none, and hides nothing.
type Values struct {
	// Tree holds the values, merged.
	Tree map[string]any
	// Patched holds what the user's patches put into the rendered objects.
	Patched []any

	texts   []string // the strings in both
	files   [][]byte
	inFiles map[string]bool
}

// New returns the values in tree, for the chart that consists of files.
func New(tree map[string]any, files [][]byte, patched ...any) *Values {
	if len(tree) == 0 && len(patched) == 0 {
		return nil
	}
	return &Values{
		Tree:    tree,
		Patched: patched,
		texts:   stringsIn([]any{tree, patched}),
		files:   files,
		inFiles: map[string]bool{},
	}
}

func stringsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		for _, known := range unknown.Split(value, -1) {
			texts = append(texts, strings.TrimSpace(known))
		}
	case []any:
		for _, item := range value {
			texts = append(texts, stringsIn(item)...)
		}
	case map[string]any:
		for _, field := range value {
			texts = append(texts, stringsIn(field)...)
		}
	}
	return texts
}

// Hide returns text as one short line, with *** for all that may come from the values.
func (v *Values) Hide(text string) string {
	if v == nil {
		return redact.Text(text)
	}
	text = text[:min(len(text), maxText)]
	return hideWords(redact.Text(text, v.quotedIn(text)...), v.isPublic)
}

// Words returns the words of text that may come from the values.
func (v *Values) Words(text string) []string {
	if v == nil {
		return nil
	}
	text = Known(text)
	words := slices.DeleteFunc(Split(text), v.isPublic)
	for _, value := range v.quotedIn(text) {
		words = append(words, Split(value)...)
	}
	return words
}

// InChart reports whether the chart's own files have text, and not just inside a longer word.
func (v *Values) InChart(text string) bool {
	found, searched := v.inFiles[text]
	if !searched {
		found = slices.ContainsFunc(v.files, func(file []byte) bool { return HasWhole(file, text) })
		v.inFiles[text] = found
	}
	return found
}

// quotedIn returns the values that text has whole. They may consist of public words, or of none.
func (v *Values) quotedIn(text string) (values []string) {
	for _, value := range v.texts {
		if value == "" || len(value) > len(text) {
			continue
		}
		escaped := strings.Trim(strconv.Quote(value), `"`)
		quoted := HasWhole([]byte(text), value) || HasWhole([]byte(text), escaped)
		if quoted && !isSmallNumber(value) && !v.InChart(value) {
			values = append(values, value)
		}
	}
	return values
}

func (v *Values) isPublic(word string) bool { return inVocabulary(word) || v.InChart(word) }

func hideWords(text string, isPublic func(word string) bool) string {
	text = wordPattern.ReplaceAllStringFunc(text, func(word string) string {
		if isPublic(word) {
			return word
		}
		return mask
	})
	return maskRun.ReplaceAllString(text, mask)
}

// Split returns the runs of letters and digits in text.
func Split(text string) []string { return wordPattern.FindAllString(text, -1) }

// HasWhole reports whether part is in text at a place where it cuts no word in two.
func HasWhole(text []byte, part string) bool {
	wanted := []byte(part)
	for from := 0; part != ""; {
		i := bytes.Index(text[from:], wanted)
		if i < 0 {
			break
		}
		start := from + i
		if !insideWord(text, start) && !insideWord(text, start+len(part)) {
			return true
		}
		from = start + 1
	}
	return false
}

func insideWord(text []byte, offset int) bool {
	before, _ := utf8.DecodeLastRune(text[:offset])
	after, _ := utf8.DecodeRune(text[offset:])
	return unicode.In(before, unicode.L, unicode.N) && unicode.In(after, unicode.L, unicode.N)
}
