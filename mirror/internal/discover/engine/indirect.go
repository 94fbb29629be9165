package engine

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"
)

// A file can reach what varies without naming it: by a key that it computes, or by turning the
// root object into text. Either way the name shows in a string as the file runs.

// printers are built into text/template, and stand here so that they can be watched.
var printers = template.FuncMap{
	"print":    fmt.Sprint,
	"printf":   fmt.Sprintf,
	"println":  fmt.Sprintln,
	"html":     template.HTMLEscaper,
	"js":       template.JSEscaper,
	"urlquery": template.URLQueryEscaper,
}

// watchIndirectReads notes the keys of the functions that take some, besides those in [comparing],
// and the result of each function that turns any value into text.
func (t *Templates) watchIndirectReads(functions template.FuncMap) {
	maps.Copy(functions, printers)
	for name, function := range functions {
		if printsAnyValue(reflect.TypeOf(function)) {
			intercept(functions, name, func(call caller, arguments []reflect.Value) []reflect.Value {
				results := call(arguments)
				t.noteText(results[0].String())
				return results
			})
		}
	}
	for _, name := range []string{"dig", "pick", "pluck"} {
		intercept(functions, name, func(call caller, arguments []reflect.Value) []reflect.Value {
			for _, argument := range arguments {
				t.noteOperand(argument.Interface())
			}
			return call(arguments)
		})
	}
}

func printsAnyValue(function reflect.Type) bool {
	takesAny := func(in reflect.Type) bool { return in == reflect.TypeFor[any]() || in == reflect.TypeFor[[]any]() }
	return function.Out(0).Kind() == reflect.String && slices.ContainsFunc(slices.Collect(function.Ins()), takesAny)
}

// noteOperand is told of what may be a key, or a list of keys.
func (t *Templates) noteOperand(operand any) {
	switch operand := operand.(type) {
	case string:
		t.effects.varies = t.effects.varies || fieldsVary([]string{operand})
		t.noteText(operand)
	case []string:
		for _, key := range operand {
			t.noteOperand(key)
		}
	case []any:
		for _, item := range operand {
			if key, ok := item.(string); ok {
				t.noteOperand(key)
			}
		}
	}
}

// noteText is told of what may be .Release or .Capabilities in print.
func (t *Templates) noteText(text string) {
	t.effects.varies = t.effects.varies || strings.Contains(text, "IsUpgrade") || strings.Contains(text, "APIVersions")
}
