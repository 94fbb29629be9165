package engine

import (
	"reflect"
	"text/template"
)

// caller calls a template function. The variadic arguments are one slice.
type caller func(arguments []reflect.Value) []reflect.Value

// intercept puts around in the place of a function. The signature stays, and so do the errors of a wrong call.
func intercept(functions template.FuncMap, name string, around func(call caller, arguments []reflect.Value) []reflect.Value) {
	function := reflect.ValueOf(functions[name])
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	functions[name] = reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		return around(call, arguments)
	}).Interface()
}
