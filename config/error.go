package config

import (
	"fmt"
	"strings"
)

// Error is a mistake in the configuration, or in a file that it names.
type Error struct {
	Position Position
	Problem  string // ends with the remedy, unless Remedy has it
	Remedy   string // apart in the errors of [ReadPEM], whose caller may know a better one
}

func (e *Error) Error() string {
	if e.Remedy == "" {
		return fmt.Sprintf("%s: %s", e.Position, e.Problem)
	}
	return fmt.Sprintf("%s: %s; %s", e.Position, e.Problem, e.Remedy)
}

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

func (p Position) refuse(problem, remedy string) error {
	return &Error{Position: p, Problem: problem, Remedy: remedy}
}

func useOneOf(choices []string) string { return "use one of " + strings.Join(choices, ", ") }
