// Package problem is Atoll's error value. It has a kind for programs to decide by, and a
// subject and a remedy for people. It keeps all three in JSON, so it can be stored and sent.
package problem

import (
	"errors"
	"fmt"
	"strings"
)

// Kind says what went wrong. The values are stored, and must not change.
type Kind string

// The kinds of problem that an upstream causes.
const (
	Absent    Kind = "absent"    // it says that it has no such thing
	Denied    Kind = "denied"    // it says that the thing is forbidden
	Temporary Kind = "temporary" // it failed in a way that may pass, such as a 503
	Failed    Kind = "failed"    // it failed in any other way
)

// The kinds of problem with content or with the store.
const (
	NotStored    Kind = "notStored"
	Damaged      Kind = "damaged"
	Mismatch     Kind = "mismatch" // bytes that arrive differ from their digest
	InvalidChart Kind = "invalidChart"
	ForeignLayer Kind = "foreignLayer"
	Unrecorded   Kind = "unrecorded" // a chart starts images that no render shows
	Unverified   Kind = "unverified" // no signature of it meets a rule
	NoSource     Kind = "noSource"   // lost content has no upstream to come from again
	Full         Kind = "full"
	Reserved     Kind = "reserved"    // what is free of the disk is kept for other writes
	Unavailable  Kind = "unavailable" // the bucket cannot be used now
)

// The kinds of problem with what was asked.
const (
	Misuse    Kind = "misuse"
	Offline   Kind = "offline"
	NotLocked Kind = "notLocked" // the config asks for what its lock does not pin
)

// Error reads "subject: text; remedy". It is not changed once made.
type Error struct {
	Kind    Kind   `json:"kind,omitempty"`
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text"`
	Remedy  string `json:"remedy,omitempty"`

	cause error
}

// New returns a problem of a kind, which may be empty. The format may wrap a cause with %w.
func New(kind Kind, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	p := *Of(cause)
	if p.Subject != "" { // it is a part of the text now
		p.Text = p.Subject + ": " + p.Text
		p.Subject = ""
	}
	if kind != "" {
		p.Kind = kind
	}
	p.cause = cause
	return &p
}

// Of returns err as a problem. Where err wraps one, it has that one's kind and remedy.
func Of(err error) *Error {
	message := err.Error()
	inner, ok := errors.AsType[*Error](err)
	if !ok {
		return &Error{Text: message, cause: err}
	}
	p := *inner
	p.cause = err
	if message == inner.Error() {
		return &p
	}
	p.Subject = ""
	p.Text, ok = strings.CutSuffix(message, "; "+inner.Remedy)
	if !ok {
		p.Remedy = ""
	}
	return &p
}

// KindOf returns the kind of the outermost problem in err, or "".
func KindOf(err error) Kind {
	if p, ok := errors.AsType[*Error](err); ok {
		return p.Kind
	}
	return ""
}

// About returns the problem with another subject.
func (e *Error) About(subject string) *Error {
	p := *e
	p.Subject = subject
	return &p
}

// Fix returns the problem with another remedy.
func (e *Error) Fix(format string, args ...any) *Error {
	p := *e
	p.Remedy = fmt.Sprintf(format, args...)
	return &p
}

func (e *Error) Error() string {
	message := e.Text
	if e.Subject != "" {
		message = e.Subject + ": " + message
	}
	if e.Remedy != "" {
		message += "; " + e.Remedy
	}
	return message
}

func (e *Error) Unwrap() error { return e.cause }

// Is matches any problem of the same kind, also after a trip through JSON.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && e.Kind != "" && e.Kind == other.Kind
}

// List spells out the first few of names, and counts the rest.
func List(names []string) string {
	const spelled = 5
	if len(names) <= spelled {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:spelled], ", "), len(names)-spelled)
}
