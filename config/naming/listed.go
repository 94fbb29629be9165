package naming

import (
	"fmt"
	"regexp"
)

// maxListedName keeps a name, with its escapes, within YAML's 1,024 characters for a key.
const maxListedName = 255

// unaskable matches what Helm cannot take as NAME in REPO/NAME, which it trims, parses
// as a URL, and cuts at "$$" when it searches.
var unaskable = regexp.MustCompile(`^ | $|[/%?#\pC]|\$\$`)

// Listed returns the name under which an index lists a chart. That is its own if Helm can ask for
// it and it leads back to base, the last segment of its repository. Else it is base, so no chart
// can be listed under another's name.
func Listed(name, base string) string {
	if name == base || Segment(name) != base || len(name) > maxListedName || unaskable.MatchString(name) {
		return base
	}
	return name
}

// ChartIn returns the repository and the tag of a chart that comes to folder as a bare archive.
func ChartIn(folder, name, version string) (repo, tag string, err error) {
	repo = folder + "/" + Segment(name)
	tag = Tag(version)
	if !Valid(repo) || !ValidTag(tag) {
		return "", "", fmt.Errorf("chart %.80q %.80q has no name that OCI allows; rename it in its Chart.yaml", name, version)
	}
	return repo, tag, nil
}
