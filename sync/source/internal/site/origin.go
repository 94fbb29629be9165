package site

import (
	"cmp"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Origin is where something is written.
type Origin struct {
	config.Position
	// Path is the file. It is zero for what a command printed or a chart rendered.
	Path tree.Path
	// Object is KIND/NAME, if the place is a Kubernetes object.
	Object string
	// Template is the file in a chart that rendered the object. Position is then that of the chart's release.
	Template string
	// Host is where the file was fetched from, or "" if it is the user's own.
	Host string

	// imageLines has the line of each value under a key called image, by its imageKey.
	imageLines map[string]int
}

// At returns the origin of a line in a file. Line 0 means the whole file.
func At(file tree.Path, line int) Origin {
	file = file.Original()
	return Origin{Position: config.Position{File: file.String(), Line: line}, Path: file, Host: file.Tree.Host}
}

// ofImage returns the origin of an image that an object spells in any way, or else the object's.
func (o Origin) ofImage(text string) (at Origin, isSpelled bool) {
	line, isSpelled := o.imageLines[imageKey(text)]
	o.Line = cmp.Or(line, o.Line)
	return o, isSpelled
}

// imageKey is the same for all spellings of an image.
func imageKey(text string) string {
	text = strings.TrimSpace(text)
	if image, err := naming.ParseImage(text); err == nil {
		return image.String()
	}
	return text
}
