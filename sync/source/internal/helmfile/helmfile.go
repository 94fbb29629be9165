// Package helmfile reads the files of that tool.
package helmfile

import (
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Is reports whether a file is one to be read alone.
func Is(_ tree.Path, text []byte) bool { return IsText(text) }

// IsText reports whether text has this tool's shape.
func IsText([]byte) bool { return false }

// Uses returns the other files of its kind that a file reads.
func Uses(tree.Path) []tree.Path { return nil }

// Read reports what a file names.
func Read(s *site.Scope, file tree.Path) { ReadText(s, nil, site.At(file, 0), file.Dir()) }

// ReadText is [Read] for what a command printed.
func ReadText(s *site.Scope, _ []byte, at site.Origin, _ tree.Path) {
	s.Unresolved(at, problem.New("", "its kind is not read yet"))
}
