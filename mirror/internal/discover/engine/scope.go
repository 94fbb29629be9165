package engine

import (
	"reflect"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

// addScopes notes the built-in objects of c's templates, and those of its dependencies.
func (t *Templates) addScopes(scopes map[*chart.Chart]chartutil.Values, c *chart.Chart, values chartutil.Values) {
	subcharts := map[string]any{}
	for _, sub := range c.Dependencies() {
		section, err := values.Table(sub.Name())
		if err != nil {
			section = chartutil.Values{}
		}
		t.addScopes(scopes, sub, section)
		subcharts[sub.Name()] = map[string]any(scopes[sub])
	}
	scopes[c] = chartutil.Values{
		"Capabilities": t.input.Capabilities,
		"Chart":        t.chartObject(c),
		"Files":        filesOf(c),
		"Release":      t.input.Release,
		"Subcharts":    subcharts,
		"Values":       values,
	}
}

// chartObject returns .Chart, which is a struct in Helm 3 and a mapping in Helm 4.
func (t *Templates) chartObject(c *chart.Chart) any {
	if t.helm == Helm3 {
		return struct {
			chart.Metadata
			IsRoot bool
		}{*c.Metadata, c.IsRoot()}
	}
	object := fieldsOf(reflect.ValueOf(*c.Metadata))
	object["IsRoot"] = c.IsRoot()
	return object
}

// fieldsOf returns the fields of a struct by their names in Go.
func fieldsOf(object reflect.Value) map[string]any {
	fields := map[string]any{}
	for field, value := range object.Fields() {
		fields[field.Name] = untyped(value)
	}
	return fields
}

func untyped(value reflect.Value) any {
	switch value.Kind() {
	case reflect.Pointer:
		return fieldsOf(value.Elem())
	case reflect.Slice:
		items := []any{}
		for _, item := range value.Seq2() {
			items = append(items, untyped(item))
		}
		return items
	default:
		return value.Interface()
	}
}
