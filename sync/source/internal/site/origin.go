package site

import (
	"strings"

	"github.com/atoll/atoll/config"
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
	// Host is that of the stranger who wrote it, or "" for the user.
	Host string

	// imageLines has the line of each value under a key called image.
	imageLines map[string]int
}

// At returns the origin of a line in a file. Line 0 means the whole file.
func At(file tree.Path, line int) Origin {
	file = file.Original()
	return Origin{Position: config.Position{File: file.String(), Line: line}, Path: file, Host: file.Tree.Host}
}

// ofImage returns the origin of a full reference that an object spells in any way, or else the object's.
func (o Origin) ofImage(reference string) Origin {
	found := 0
	for spelled, line := range o.imageLines {
		full := "/" + reference
		same := strings.HasSuffix(full, "/"+spelled) || strings.HasSuffix(full, "/"+spelled+":latest")
		if same && (found == 0 || line < found) {
			found = line
		}
	}
	if found > 0 {
		o.Line = found
	}
	return o
}
