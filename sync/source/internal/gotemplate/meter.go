package gotemplate

import (
	"math"
	"reflect"
	"regexp"
	"strings"
	"text/template"

	"github.com/atoll/atoll/config/problem"
)

// The limits of one execution. A template runs in this process, where nothing could stop it from outside.
const (
	maxSize  = 4 << 20  // of its text and of its output
	maxWork  = 64 << 20 // in bytes that pass through its functions
	stepCost = 256      // of a call, and of a turn of a loop
	itemCost = 16       // of an item in a list or a map
	maxDepth = 100      // of a value, which set can make cyclic
)

// ErrLimit is the error of a template that is too large, or does too much.
var ErrLimit error = problem.New("", "its template passes the limit of %d MiB of text or %d MiB of work", maxSize>>20, maxWork>>20).
	Fix("look for a loop that never ends")

// meterName is that of a function which returns its argument, and so only counts.
const meterName = "atollMeter"

// meter counts the work of one execution. It panics at the limit, which text/template returns as an error.
type meter struct{ work float64 }

func (m *meter) spend(work float64) {
	m.work += work
	if m.work > maxWork {
		panic(ErrLimit)
	}
}

// watch returns metered copies of the functions that text may call.
func (m *meter) watch(funcs template.FuncMap, text string) template.FuncMap {
	watched := template.FuncMap{meterName: m.metered(meterName, func(value any) any { return value })}
	for name, function := range funcs {
		if strings.Contains(text, name) {
			watched[name] = m.metered(name, function)
		}
	}
	return watched
}

func (m *meter) metered(name string, function any) any {
	f := reflect.ValueOf(function)
	call := f.Call
	if f.Type().IsVariadic() {
		call = f.CallSlice
	}
	return reflect.MakeFunc(f.Type(), func(args []reflect.Value) []reflect.Value {
		for _, arg := range args {
			m.weigh(arg, 0)
		}
		m.spend(stepCost + growth(name, args))
		if strings.Contains(strings.ToLower(name), "merge") {
			// A source that holds the destination would grow while it is merged.
			args[1] = reflect.ValueOf(deepCopy(args[1].Interface()))
		}
		return call(args)
	}).Interface()
}

func (m *meter) weigh(value reflect.Value, depth int) {
	if depth > maxDepth {
		panic(ErrLimit)
	}
	m.spend(itemCost)
	switch value.Kind() {
	case reflect.Interface:
		m.weigh(value.Elem(), depth)
	case reflect.String:
		m.spend(float64(value.Len()))
	case reflect.Slice:
		for i := range value.Len() {
			m.weigh(value.Index(i), depth+1)
		}
	case reflect.Map:
		for key, field := range value.Seq2() {
			m.weigh(key, depth+1)
			m.weigh(field, depth+1)
		}
	default:
	}
}

// growth returns the work of a function that can do far more than read its arguments.
func growth(name string, args []reflect.Value) float64 {
	switch name {
	case "repeat":
		return magnitude(args[0]) * magnitude(args[1])
	case "indent", "nindent":
		return magnitude(args[0]) * float64(strings.Count(args[1].String(), "\n")+1)
	case "until", "untilStep", "seq":
		return itemCost * total(args)
	case "replace":
		return magnitude(args[1]) * float64(strings.Count(args[2].String(), args[0].String()))
	case "join":
		return magnitude(args[0]) * magnitude(args[1])
	case "wrapWith", "regexReplaceAll", "mustRegexReplaceAll", "regexReplaceAllLiteral", "mustRegexReplaceAllLiteral":
		return magnitude(args[1]) * magnitude(args[2])
	case "uniq", "mustUniq", "without", "mustWithout":
		return total(args) * total(args)
	case "printf":
		return padding(args[0].String())
	}
	return 0
}

// magnitude returns a number's size, or the length of anything else.
func magnitude(value reflect.Value) float64 {
	switch value.Kind() {
	case reflect.Interface:
		return magnitude(value.Elem())
	case reflect.String, reflect.Slice, reflect.Map:
		return float64(value.Len())
	case reflect.Int, reflect.Int64:
		return math.Abs(float64(value.Int()))
	default:
		return 1
	}
}

// total adds up the magnitudes of arguments, and of those in a list of integers.
func total(args []reflect.Value) (sum float64) {
	for _, arg := range args {
		numbers, _ := arg.Interface().([]int)
		for _, n := range numbers {
			sum += math.Abs(float64(n))
		}
		sum += magnitude(arg)
	}
	return sum
}

// wideVerb has a width or a precision of over 99, or takes one from an argument, or names its argument.
var wideVerb = regexp.MustCompile(`%[-+# 0-9.]*(\d{3}|[*\[])`)

func padding(format string) float64 {
	const widest = 1e6 // that fmt takes
	return widest * float64(len(wideVerb.FindAllStringIndex(format, -1)))
}
