package record

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/report"
)

// File is a recording as it is on disk. The zero value is one that does not exist yet.
type File struct {
	name     string
	text     []byte
	has      config.Recording
	modified time.Time
	crlf     bool
}

// Open reads a recording, which need not exist. It refuses any other file.
func Open(name string) (*File, error) {
	f := &File{name: name}
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errNoRecording(name, errors.New("it is not a regular file"))
	}
	f.modified = info.ModTime()
	f.text, err = config.ReadText(name)
	if err != nil {
		return nil, errNoRecording(name, err)
	}
	has, err := config.ParseRecording(name, f.text, f.readBeside)
	if err != nil {
		return nil, errNoRecording(name, err)
	}
	f.has = *has
	raw, err := os.ReadFile(name)
	f.crlf = bytes.Contains(raw, []byte("\r\n"))
	return f, err
}

func errNoRecording(name string, cause error) error {
	return problem.New(problem.Misuse, "%s is left as it is, since it cannot be read as a recording (%v)", name, cause).
		Fix("correct it, or name another file with -o")
}

// readBeside reads a file that the recording names. It reads only from the recording's own folder, since the root of
// its source is not known here. Any other file counts as empty, and a sync says what is wrong with it.
func (f *File) readBeside(name string) ([]byte, error) {
	file, err := os.OpenInRoot(filepath.Dir(f.name), name)
	if err != nil {
		return []byte("#"), nil
	}
	defer file.Close()
	return config.DecodeText(name, file)
}

// Result is what a run has added to a recording.
type Result struct {
	Added Lists
	// Removed are the entries that stay out because a person has removed them.
	Removed Lists
	// Unshown is as in [Seen].
	Unshown  []Entry
	Warnings []report.Problem
	// Complete is false if the store has dropped some pulls of the time that was asked for.
	Complete bool

	// Text is the whole file, or nil if it is to stay as it is.
	Text []byte
	// Written is for [Remember].
	Written []string
}

// Add returns the recording with what it lacks of seen.
func (f *File) Add(seen *Seen) (*Result, error) {
	r := &Result{Complete: seen.Dropped.IsZero()}
	isNew := len(bytes.TrimSpace(f.text)) == 0
	if !isNew {
		r.Written = seen.Written
	}
	written := map[string]bool{}
	for _, name := range r.Written {
		written[name] = true
	}
	commented := commentedOut(f.text)
	for _, key := range keys {
		for _, e := range *seen.at(key) {
			name := e.keyIn(key)
			switch {
			case f.covers(key, e):
			case commented[name], written[name] && e.Pulled.Before(f.modified):
				r.Removed.add(key, e)
			default:
				r.Added.add(key, e)
			}
			if !written[name] {
				r.Written = append(r.Written, name)
			}
		}
	}
	r.Unshown = slices.DeleteFunc(slices.Clone(seen.Unshown), func(e Entry) bool { return f.covers(rehearsedKey, e) })
	r.Warnings = append(warningsOf(r.Added), seen.Warnings...)
	if r.Added.Len() == 0 && !isNew {
		return r, nil
	}
	var err error
	r.Text, err = f.with(r.Added)
	return r, err
}

// warningsOf repeats the comments of new entries.
func warningsOf(added Lists) []report.Problem {
	notes := report.NewCollector(nil)
	for _, e := range slices.Concat(added.Charts, added.Images, added.Files) {
		if e.Comment != "" {
			notes.Warn(e.String(), problem.New("", "%s", e.Comment).Fix("check its entry"))
		}
	}
	return notes.Report().Warnings
}

// with returns the text with more entries, once it is sure that they are read as meant.
func (f *File) with(more Lists) ([]byte, error) {
	cannot := problem.New(problem.Misuse, "%s is left as it is, since its YAML has a form to which nothing can be added", f.name).
		Fix(`write each list with a line and a "- " for each entry, and let no two lists share an anchor`)
	text, err := insert(f.text, more)
	if err != nil {
		return nil, cannot
	}
	has, err := config.ParseRecording(f.name, text, f.readBeside)
	if err != nil {
		return nil, cannot
	}
	after := File{has: *has}
	if after.size() != f.size()+more.Len() { // an alias has put one in two lists
		return nil, cannot
	}
	for _, key := range keys {
		if slices.ContainsFunc(*more.at(key), func(e Entry) bool { return !after.covers(key, e) }) {
			return nil, cannot
		}
	}
	if f.crlf {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return text, nil
}

func (f *File) size() int {
	return len(f.has.Charts) + len(f.has.Images) + len(f.has.Files) + len(f.has.Rehearsed)
}
