// Package gotemplate runs the Go templates that a source has, with Sprig's functions and within limits.
package gotemplate

import (
	"errors"
	"maps"
	"regexp"
	"strings"
	"text/template"

	"github.com/atoll/atoll/config/problem"
)

// Dialect is one tool's way with templates. The zero value has {{ }} and only the common functions.
type Dialect struct {
	Left, Right string
	// Funcs add to the common ones, or replace them.
	Funcs template.FuncMap
	// Strict makes a missing key an error.
	Strict bool
}

// Execute returns a template's output. Its errors quote neither text nor data.
func (d Dialect) Execute(text string, data any) (string, error) {
	if len(text) > maxSize {
		return "", ErrLimit
	}
	var m meter
	funcs := functions()
	maps.Copy(funcs, d.Funcs)
	t := template.New("").Delims(d.Left, d.Right).Funcs(m.watch(funcs, text))
	if d.Strict {
		t.Option("missingkey=error")
	}
	if _, err := t.Parse(text); err != nil {
		return "", explain(err, "cannot be parsed")
	}
	for _, defined := range t.Templates() {
		instrument(defined.Root)
	}
	output := limitedBuilder{}
	err := t.Execute(&output, data)
	if errors.Is(err, ErrLimit) {
		return "", ErrLimit
	}
	if err != nil {
		return "", explain(err, "fails")
	}
	return output.text.String(), nil
}

var (
	errorLine = regexp.MustCompile(`^template: :(\d+)`)
	// safeCause matches the causes that name only a function or a key.
	safeCause = regexp.MustCompile(`function "\w+" not defined$|map has no entry for key "\w+"$|error calling \w+`)
)

func explain(err error, what string) error {
	if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
		what += " at its line " + match[1]
	}
	if cause := safeCause.FindString(err.Error()); cause != "" {
		what += ": " + cause
	}
	return problem.New("", "its template %s", what).Fix("correct it, or add what it generates to sources")
}

type limitedBuilder struct{ text strings.Builder }

func (b *limitedBuilder) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxSize {
		return 0, ErrLimit
	}
	return b.text.Write(p)
}
