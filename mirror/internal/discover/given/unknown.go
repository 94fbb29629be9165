package given

import (
	"regexp"
	"strings"
)

// unknown matches the placeholder that a source puts where a value cannot be had. It is no secret,
// and whoever put it there must be able to see that it has reached an image's name.
var unknown = regexp.MustCompile(`atoll-unknown-([a-z0-9-]*?-x\b|[a-z0-9-]*?-x)`)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Unknown returns the placeholder for a value that cannot be had. It passes for a host, a name
// and a tag, so that a chart renders with it and shows where it ends up.
func Unknown(name string) string {
	name = strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-")
	// It ends at the first "-x", whatever follows.
	return "atoll-unknown-" + strings.ReplaceAll(name, "-x", "--0x") + "-x"
}

// Known returns text with a space for each placeholder of an unknown value.
func Known(text string) string { return unknown.ReplaceAllLiteralString(text, " ") }

// HideKnown is [Values.Hide] for an image's name, whose placeholders it leaves as they are.
func (v *Values) HideKnown(name string) string {
	const maxPlaceholders = 8
	var shown strings.Builder
	from := 0
	for _, span := range unknown.FindAllStringIndex(name, maxPlaceholders) {
		shown.WriteString(v.Hide(name[from:span[0]]))
		shown.WriteString(name[span[0]:span[1]])
		from = span[1]
	}
	return shown.String() + v.Hide(name[from:])
}
