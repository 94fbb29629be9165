package gotemplate

import (
	"reflect"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"text/template"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// named returns those of the names that are functions, each counting what it takes and gives.
func (e *Engine) named(names []string) template.FuncMap {
	found := template.FuncMap{}
	for _, name := range names {
		function := e.dialect.function(name)
		if function == nil {
			continue
		}
		if e.functions[name] == nil {
			e.functions[name] = e.guard(name, reflect.ValueOf(function))
		}
		found[name] = e.functions[name]
	}
	return found
}

// guard wraps a function so that its arguments and result are counted. It panics at a limit, which text/template
// turns into the call's error.
func (e *Engine) guard(name string, function reflect.Value) any {
	variadic := function.Type().IsVariadic()
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		if err := e.chargeForCall(name, args); err != nil {
			panic(err)
		}
		call := function.Call
		if variadic {
			call = function.CallSlice
		}
		results := call(args)
		if _, err := e.budget.measure(results[0]); err != nil {
			panic(err)
		}
		return results
	}).Interface()
}

// chargeForCall counts the cost of a call before it is made, since some calls would fill the memory before they
// return.
func (e *Engine) chargeForCall(name string, args []reflect.Value) error {
	sizes := make([]int, len(args))
	for i, arg := range args {
		size, err := e.budget.measure(arg)
		if err != nil {
			return err
		}
		sizes[i] = size
	}
	if strings.Contains(strings.ToLower(name), "merge") {
		// Merging a dictionary that holds the destination would never end.
		sources, _ := args[1].Interface().([]map[string]any)
		for i, source := range sources {
			sources[i] = site.Clone(source)
		}
	}
	cost := worstCase(strings.ToLower(strings.TrimPrefix(name, "must")), args, sizes)
	if cost > 4*maxValue {
		return ErrLimit
	}
	return e.budget.Spend(stepCost + int(cost))
}

// worstCase bounds the work of the functions for which that is more than a multiple of their arguments' size.
func worstCase(name string, args []reflect.Value, sizes []int) float64 {
	switch name {
	case "until", "untilstep", "seq", "randalpha", "randalphanum", "randascii", "randnumeric", "randbytes":
		return itemCost * magnitude(args...)
	case "repeat":
		return magnitude(args[0]) * float64(args[1].Len())
	case "indent", "nindent":
		return magnitude(args[0]) * float64(strings.Count(args[1].String(), "\n")+1)
	case "replace":
		return float64(strings.Count(args[2].String(), args[0].String())) * float64(args[1].Len())
	case "join":
		return float64(args[0].Len()) * float64(sizes[1]/itemCost)
	case "wrapwith":
		return float64(args[1].Len()) * float64(sizes[2])
	case "uniq", "without", "trimall":
		return float64(sizes[0]) * float64(sizes[len(sizes)-1]/itemCost)
	case "addf", "add1f", "subf", "mulf", "divf": // their decimals grow with each argument
		return float64(sizes[len(sizes)-1]) * float64(sizes[len(sizes)-1])
	case "printf":
		return formatted(args[0].String(), sizes[1])
	case "regexmatch", "regexfind", "regexfindall", "regexsplit":
		return instructions(args[0].String()) * float64(sizes[1])
	case "regexreplaceall", "regexreplaceallliteral":
		return (instructions(args[0].String()) + float64(args[2].Len())) * float64(sizes[1])
	}
	return 0
}

// magnitude adds up whole numbers and lists of them, without their signs.
func magnitude(values ...reflect.Value) (sum float64) {
	for _, value := range values {
		if value.Kind() != reflect.Slice {
			sum += max(float64(value.Int()), -float64(value.Int()))
			continue
		}
		for _, item := range value.Seq2() {
			sum += magnitude(item)
		}
	}
	return sum
}

// instructions returns the steps that a regular expression may take for each byte.
func instructions(pattern string) float64 {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0 // the function will refuse it
	}
	program, _ := syntax.Compile(parsed.Simplify()) // it has no errors
	return float64(len(program.Inst))
}

var (
	// verb matches one of printf's up to its letter.
	verb  = regexp.MustCompile(`%[^a-zA-Z%]*`)
	width = regexp.MustCompile(`\d+|\*`)
)

// formatted bounds the output of printf, in which each verb may print any argument, and pads each item of that.
func formatted(format string, size int) (length float64) {
	const widestArgument = 1e6 // that fmt takes for a *
	for _, flags := range verb.FindAllString(format, -1) {
		length += float64(size)
		for _, digits := range width.FindAllString(flags, -1) {
			padding, err := strconv.ParseFloat(digits, 64)
			if err != nil {
				padding = widestArgument
			}
			length += padding * float64(size/itemCost)
		}
	}
	return length
}
