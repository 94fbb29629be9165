package engine

import (
	"errors"
	"reflect"
	"strings"
	"text/template"
)

// comparing are the functions of Sprig by which a chart may tell one name from another.
var comparing = []string{"contains", "deepEqual", "get", "has", "hasKey", "hasPrefix", "hasSuffix", "mustHas", "mustRegexMatch", "regexMatch"}

// watchComparisons makes the functions that compare report their operands to [Input.OnCompare].
func (t *Templates) watchComparisons(functions template.FuncMap) {
	functions["eq"] = t.eq
	functions["ne"] = t.ne
	for _, name := range comparing {
		intercept(functions, name, func(call caller, arguments []reflect.Value) []reflect.Value {
			t.noteComparison(name, arguments[0].Interface(), arguments[1].Interface())
			return call(arguments)
		})
	}
}

func (t *Templates) noteComparison(function string, a, b any) {
	if t.hasChart() {
		t.noteOperand(a)
		t.noteOperand(b)
	}
	if t.input.OnCompare != nil {
		t.input.OnCompare(function, a, b)
	}
}

func (t *Templates) eq(value any, others ...any) (bool, error) {
	if len(others) == 0 {
		return false, errors.New("missing argument for comparison")
	}
	for _, other := range others {
		t.noteComparison("eq", value, other)
		same, err := equal(value, other)
		if same || err != nil {
			return same, err
		}
	}
	return false, nil
}

func (t *Templates) ne(value, other any) (bool, error) {
	same, err := t.eq(value, other)
	return !same, err
}

// builtInEq reaches the eq of text/template, which that package does not export.
var builtInEq = template.Must(template.New("eq").Parse("{{ eq .A .B }}"))

func equal(a, b any) (bool, error) {
	if a, ok := a.(string); ok {
		if b, ok := b.(string); ok {
			return a == b, nil
		}
	}
	var answer strings.Builder
	err := builtInEq.Execute(&answer, struct{ A, B any }{a, b})
	for errors.Unwrap(err) != nil { // the position in builtInEq would hide the chart's
		err = errors.Unwrap(err)
	}
	return answer.String() == "true", err
}
