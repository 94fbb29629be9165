package naming

import "regexp"

// maxListedName keeps a name, with its escapes, within YAML's 1,024 characters for a key.
const maxListedName = 255

// unaskable matches what Helm cannot take as NAME in REPO/NAME, which it trims, parses
// as a URL, and cuts at "$$" when it searches.
var unaskable = regexp.MustCompile(`^ | $|[/%?#\pC]|\$\$`)

// Listed returns the name under which an index lists a chart. That is its own if Helm can ask for
// it and it leads back to base, the last segment of its repository. Else it is base, so no chart
// can be listed under another's name.
func Listed(name, base string) string {
	if Segment(name) != base || len(name) > maxListedName || unaskable.MatchString(name) {
		return base
	}
	return name
}
