package main

import (
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/setup"
)

// printSetup keeps stdout a valid copy of the main file, so that it can be piped or
// redirected. What cannot be part of that goes to stderr, where it is still seen then.
func printSetup(stdout, stderr io.Writer, outcome setupOutcome) {
	if outcome.Changes != nil {
		printChanges(stdout, outcome.Changes)
		printNotes(stdout, outcome.Notes)
		printPatches(stdout, outcome.Patches)
		return
	}
	comments := stdout
	if path.Ext(outcome.Main.Path) == ".json" { // which has none
		comments = stderr
	}
	line(comments, "# For %s at %s. --dir writes these files, and keeps your own settings in them.", outcome.Server, outcome.Address)
	others := outcome.Files
	if outcome.Main.Path != "" {
		others = printNames(comments, outcome.Dir, others, outcome.Main)
		fmt.Fprint(stdout, outcome.Main.Content)
	}
	for len(others) > 0 {
		file := others[0]
		others = printNames(stderr, outcome.Dir, others, file)
		fmt.Fprint(stderr, file.Content)
	}
	printNotes(comments, outcome.Notes)
	printPatches(stderr, outcome.Patches)
}

// printNames names a file and all others with its content, and returns the rest.
func printNames(w io.Writer, dir string, files []setup.File, file setup.File) []setup.File {
	fmt.Fprintln(w)
	line(w, "# %s", path.Join(dir, file.Path))
	var rest []setup.File
	for _, other := range files {
		switch {
		case other.Content != file.Content:
			rest = append(rest, other)
		case other.Path != file.Path:
			line(w, "# %s", path.Join(dir, other.Path))
		}
	}
	return rest
}

func printNotes(w io.Writer, notes []setup.Note) {
	for _, note := range notes {
		fmt.Fprintln(w)
		line(w, "# %s", note.Text)
		for code := range strings.Lines(note.Code) {
			line(w, "#   %s", strings.TrimSuffix(code, "\n"))
		}
	}
}

func printPatches(w io.Writer, patches []setup.Patch) {
	for _, patch := range patches {
		fmt.Fprintln(w)
		line(w, "# %s Apply it:", patch.Text)
		line(w, "#   %s", patch.Apply)
		line(w, "# To undo it:")
		line(w, "#   %s", patch.Undo)
	}
}

func printChanges(w io.Writer, changes []setup.Change) {
	changed := slices.DeleteFunc(slices.Clone(changes), func(c setup.Change) bool { return c.Action == setup.Unchanged })
	for _, change := range changed {
		if change.Backup == "" {
			line(w, "%s %s", change.Action, change.Path)
		} else {
			line(w, "%s %s (as it was: %s)", change.Action, change.Path, filepath.Base(change.Backup))
		}
	}
	if len(changed) == 0 {
		line(w, "Nothing to change.")
	}
}
