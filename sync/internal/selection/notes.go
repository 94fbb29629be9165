package selection

import (
	"errors"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/report"
	"github.com/atoll/atoll/sync/source"
)

// Found returns what following sel has found in the sources and in the charts' renders.
func (sel *Selection) Found() source.Found {
	found := sel.reading.Found()
	var unresolved []source.Note
	warnings := sel.chosenNotes(found.Warnings)
	for _, note := range sel.chosenNotes(found.Unresolved) {
		if errors.Is(note.Err, source.ErrReadByExporter) {
			note.Err = problem.Of(note.Err).Fix("") // there is nothing to skip
			warnings = append(warnings, note)
		} else {
			unresolved = append(unresolved, note)
		}
	}
	found.Unresolved = unresolved
	found.Warnings = warnings
	found.Excused = append(sel.chosenNotes(found.Excused), sel.skipped...)
	return found
}

func (sel *Selection) chosenNotes(notes []source.Note) []source.Note {
	return slices.DeleteFunc(slices.Clone(notes), func(note source.Note) bool { return sel.Only != nil && note.Release == nil })
}

// LocalFiles returns the files on this machine that following sel has looked at.
func (sel *Selection) LocalFiles() source.Files { return sel.reading.Files() }

// ReportNotes reports the places in the sources that are unresolved, warned of or excused.
func (sel *Selection) ReportNotes(to *report.Collector) {
	found := sel.Found()
	for _, note := range found.Unresolved {
		to.Fail(note.From.String(), note.Err)
	}
	for _, note := range slices.Concat(found.Warnings, sel.unusedExtraImages()) {
		to.Warn(note.From.String(), note.Err)
	}
	for _, operator := range sel.Operators() {
		to.Warn(operator.From.String(), operator.Err)
	}
	for _, note := range found.Excused {
		to.Excuse(note.From.String(), note.Err)
	}
	ReportUnread(to, sel.Unread)
	for _, file := range sel.emptiedFiles() {
		to.Warn(file, errEmptied)
	}
}

// ReportUnread warns, in the report of one chart, of the places in the sources that could not be searched for it.
func ReportUnread(to *report.Collector, notes []source.Note) {
	if len(notes) == 0 {
		return
	}
	var places []string
	for _, note := range notes {
		places = append(places, note.From.String())
	}
	err := problem.New("", "they may install this chart with other values too, since this is unresolved: %s", problem.List(slices.Compact(places)))
	to.Warn("sources", err.Fix("run atoll verify with no chart"))
}
