package gotemplate

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"text/template"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// Dialect is one tool's way with templates. The zero value has {{ }} and only the common functions.
type Dialect struct {
	Left, Right string
	// Funcs add to the common ones, or replace them.
	Funcs template.FuncMap
	// ClockAndRandom adds those of Sprig's that give another result each time.
	ClockAndRandom bool
	MissingKey     MissingKey
}

// MissingKey says what a map gives for a key that it lacks: see [template.Template.Option].
type MissingKey string

// What a missing key can give. The zero value is NoValue.
const (
	NoValue MissingKey = "default"
	Zero    MissingKey = "zero"
	Fail    MissingKey = "error"
)

// Engine runs the templates of one object, and parses each once.
type Engine struct {
	dialect   Dialect
	budget    *Budget
	functions template.FuncMap
	parsed    map[string]*template.Template
}

// New returns an engine. Others may share its budget.
func New(dialect Dialect, budget *Budget) *Engine {
	return &Engine{dialect: dialect, budget: budget, functions: template.FuncMap{}, parsed: map[string]*template.Template{}}
}

// mutates matches the functions that change a dictionary.
var mutates = regexp.MustCompile(`\b(set|unset|merge|mergeOverwrite|mustMerge|mustMergeOverwrite)\b`)

// Execute returns the output of text, and leaves data as it is. Its errors quote neither.
func (e *Engine) Execute(text string, data map[string]any) (string, error) {
	t, err := e.parse(text)
	if err != nil {
		return "", explain(err, text, "cannot be parsed")
	}
	if mutates.MatchString(text) {
		if err := e.budget.SpendOn(data); err != nil {
			return "", err
		}
		data = site.Clone(data)
	}
	out := output{budget: e.budget}
	if err := t.Execute(&out, data); err != nil {
		return "", explain(err, text, "fails")
	}
	return out.text.String(), nil
}

var word = regexp.MustCompile(`\w+`)

func (e *Engine) parse(text string) (*template.Template, error) {
	if len(text) > maxValue {
		return nil, ErrLimit
	}
	if err := e.budget.Spend(len(text)); err != nil {
		return nil, err
	}
	if t := e.parsed[text]; t != nil {
		return t, nil
	}
	t := template.New("").Delims(e.dialect.Left, e.dialect.Right)
	t.Option("missingkey=" + string(cmp.Or(e.dialect.MissingKey, NoValue)))
	// Copying all of Sprig into each template would take longer than running it.
	t.Funcs(e.named(word.FindAllString(text, -1)))
	if _, err := t.Parse(text); err != nil {
		return nil, err
	}
	t.Funcs(template.FuncMap{spendFunction: e.spend, printFunction: e.beforePrint})
	e.parsed[text] = t
	return t, e.budget.Spend(instrument(t))
}

type output struct {
	budget *Budget
	text   strings.Builder
}

func (o *output) Write(part []byte) (int, error) {
	if o.text.Len()+len(part) > maxValue {
		return 0, ErrLimit
	}
	if err := o.budget.Spend(len(part)); err != nil {
		return 0, err
	}
	return o.text.Write(part)
}

var (
	errorLine = regexp.MustCompile(`^template: :(\d+)`)
	// harmless matches the parts of text/template's messages that hold only names.
	harmless = regexp.MustCompile(`map has no entry for key "[\w./-]*"$|function "\w+" not defined$|error calling \w+|can't evaluate field \w+|unclosed action|unexpected EOF`)
)

func explain(err error, text, what string) error {
	if errors.Is(err, ErrLimit) {
		return ErrLimit
	}
	match := errorLine.FindStringSubmatch(err.Error())
	if match != nil && strings.Contains(text, "\n") {
		what += " at its line " + match[1]
	}
	if cause := harmless.FindString(err.Error()); cause != "" {
		what += ": " + cause
	}
	return problem.New("", "its template %s", what).Fix("correct it, or add what it generates to sources")
}
