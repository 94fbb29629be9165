package engine

import (
	"reflect"
	"slices"
	"text/template"
)

// watchMutations makes the functions of Sprig that change an argument note it in [effects], unless
// the file has made that argument itself.
func (t *Templates) watchMutations(functions template.FuncMap) {
	dict := functions["dict"].(func(...any) map[string]any)
	functions["dict"] = func(pairs ...any) map[string]any {
		made := dict(pairs...)
		t.made[reflect.ValueOf(made).Pointer()] = true
		return made
	}
	watch := func(name string, isHarmless func(arguments []reflect.Value) bool) {
		intercept(functions, name, func(call caller, arguments []reflect.Value) []reflect.Value {
			t.effects.mutates = t.effects.mutates || !isHarmless(arguments)
			return call(arguments)
		})
	}
	watch("sortAlpha", func([]reflect.Value) bool { return false })
	for _, name := range []string{"set", "unset"} {
		watch(name, t.changesOwn)
	}
	for _, name := range []string{"merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"} {
		watch(name, t.mergesIntoOwn)
	}
}

func (t *Templates) changesOwn(arguments []reflect.Value) bool {
	return t.made[arguments[0].Pointer()]
}

// mergesIntoOwn allows for a quirk: the target takes over a source's inner mappings, and the next source then changes those.
func (t *Templates) mergesIntoOwn(arguments []reflect.Value) bool {
	target := arguments[0].Interface().(map[string]any)
	sources := arguments[1].Interface().([]map[string]any)
	beforeLast := sources[:max(len(sources)-1, 0)]
	return t.changesOwn(arguments) && !isNested(target) && !slices.ContainsFunc(beforeLast, isNested)
}

func isNested(mapping map[string]any) bool {
	for _, value := range mapping {
		switch value.(type) {
		case nil, string, bool, int, int64, float64:
		default:
			return true
		}
	}
	return false
}
