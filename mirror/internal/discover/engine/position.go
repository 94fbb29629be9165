package engine

import (
	"regexp"
	"strconv"
	"strings"
)

// Position is a place in a chart's template.
type Position struct {
	File         string
	Line, Column int
}

var positionPattern = regexp.MustCompile(`template: (.+?):(\d+):(\d+): executing "`)

// Positions returns where a run failed, from the file that was running to the innermost include.
func Positions(err error) (positions []Position) {
	for _, match := range positionPattern.FindAllStringSubmatch(err.Error(), -1) {
		line, _ := strconv.Atoi(match[2])
		column, _ := strconv.Atoi(match[3])
		positions = append(positions, Position{match[1], line, column})
	}
	return positions
}

// Offset returns the position as a count of bytes, given the text of its file.
func (p Position) Offset(text string) int {
	lines := strings.SplitAfter(text, "\n")
	before := lines[:min(max(p.Line-1, 0), len(lines))]
	return len(strings.Join(before, "")) + p.Column
}
