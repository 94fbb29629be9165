package config

import (
	"fmt"
	"strings"
)

// Error is a mistake in the configuration, or in a file that it names.
type Error struct {
	Position Position
	Problem  string // ends with the likely fix
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s", e.Position, e.Problem) }

// Position is a place in a file. Line is 0 where the whole file is meant.
type Position struct {
	File string
	Line int
}

// String returns FILE:LINE, or the file alone.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

func (p Position) errorf(format string, args ...any) error {
	return &Error{Position: p, Problem: fmt.Sprintf(format, args...)}
}

func useOneOf(choices []string) string { return "use one of " + strings.Join(choices, ", ") }
