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
	return problem.New(problem.Misuse, "%s is left as it is, since it cannot be read as a recording (%v)", name, cause).Fix("correct it, or name another file with -o")
}

// readBeside reads only from the recording's own folder, since its source's root is not known here.
// Any other file counts as empty, and a sync says what is wrong with it.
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
	Lists
	// Complete is false if the memory of pulls has dropped some in the time that was asked for.
	Complete bool `json:"complete"`
	// Removed are the entries that stay out because a person has removed them.
	Removed []Entry `json:"removed"`
	// Unshown is as in [Seen].
	Unshown  []Entry          `json:"unshown"`
	Warnings []report.Problem `json:"warnings"`

	// Text is the whole file, or nil if it is to stay as it is.
	Text []byte `json:"-"`
	// Written is for [Remember].
	Written []string `json:"-"`
}

// Add returns the recording with what it lacks of seen.
func (f *File) Add(seen *Seen) (*Result, error) {
	r := &Result{Lists: newLists(), Complete: seen.Dropped.IsZero(), Removed: []Entry{}, Unshown: []Entry{}}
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
			name := key + " " + e.key()
			switch {
			case f.covers(key, e):
			case commented[key+" "+e.String()], written[name] && e.Pulled.Before(f.modified):
				r.Removed = append(r.Removed, e)
			default:
				*r.at(key) = append(*r.at(key), e)
			}
			if !written[name] {
				r.Written = append(r.Written, name)
			}
		}
	}
	r.Unshown = slices.DeleteFunc(append(r.Unshown, seen.Unshown...), func(e Entry) bool { return f.covers(rehearsedKey, e) })
	r.Warnings = append(warningsOf(r.Lists), seen.Warnings...)
	if r.Len() == 0 && !isNew {
		return r, nil
	}
	var err error
	r.Text, err = f.with(r.Lists)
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
	cannot := problem.New(problem.Misuse, "%s is left as it is, since its YAML has a form to which nothing can be added", f.name).Fix(`write each list with one "- " for each entry`)
	text, err := insert(f.text, more)
	if err != nil {
		return nil, cannot
	}
	has, err := config.ParseRecording(f.name, text, f.readBeside)
	if err != nil {
		return nil, cannot
	}
	after := File{has: *has}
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
