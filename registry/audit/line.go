package audit

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/opencontainers/go-digest"
)

// Line is one change of a tag. With no Tag, it is a manifest that came or went by its digest alone.
type Line struct {
	// Time is later than that of every earlier line, whatever the clock does.
	Time time.Time `json:"time"`
	Cause

	Repo string `json:"repo"`
	Tag  string `json:"tag,omitempty"`
	// Old and New are manifests. Each is "" where the name led nowhere.
	Old digest.Digest `json:"old,omitempty"`
	New digest.Digest `json:"new,omitempty"`
	// File is set where the tag stands for a plain file.
	File File `json:"file,omitzero"`

	// Unconfirmed means that the change was begun, and that the store could not tell how it ended.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// File is a plain file, with the digests of its content.
type File struct {
	URL string        `json:"url"`
	Old digest.Digest `json:"old,omitempty"`
	New digest.Digest `json:"new,omitempty"`
}

// Name returns what people call the thing that changed.
func (l Line) Name() string {
	switch {
	case l.File.URL != "":
		return l.File.URL
	case l.Tag != "":
		return l.Repo + ":" + l.Tag
	default:
		return l.Repo
	}
}

// mentions reports whether text is a part of the line's name, its bundle's, or one of its digests.
func (l Line) mentions(text string) bool {
	for _, field := range []string{l.Name(), l.Bundle.Name, string(l.Bundle.Digest), string(l.Old), string(l.New), string(l.File.Old), string(l.File.New)} {
		if strings.Contains(field, text) {
			return true
		}
	}
	return false
}

// The bounds of a line's fields, in bytes.
const (
	maxText = 256
	maxName = 1024
)

// cleaned returns the line with each text that a user may have chosen made safe to show.
func (l Line) cleaned() Line {
	for _, text := range []*string{&l.Actor.User, &l.Actor.UID, &l.Actor.SudoUser, &l.Actor.Address, &l.Bundle.Name, &l.Bundle.KeyFile, &l.Tag} {
		*text = clean(*text, maxText)
	}
	l.Repo = clean(l.Repo, maxName)
	l.File.URL = clean(l.File.URL, maxName)
	return l
}

// clean spells out what a terminal would obey or hide, as Go's escapes do, and cuts text to at most limit bytes.
func clean(text string, limit int) string {
	const ellipsis = "…"
	var out strings.Builder
	for _, r := range text { // a byte that is no UTF-8 comes as U+FFFD
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		if out.Len() > limit {
			end := limit - len(ellipsis)
			for !utf8.RuneStart(out.String()[end]) {
				end--
			}
			return out.String()[:end] + ellipsis
		}
	}
	return out.String()
}
