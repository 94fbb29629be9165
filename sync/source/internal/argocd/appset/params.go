package appset

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// row is what one Application is made from.
type row struct {
	// params is nested for Go's templates. Otherwise its keys have dots.
	params map[string]any
	// assumption is set if the row is of a cluster that was made up.
	assumption *assumption
}

// flatten returns parameters as text, by their dotted names.
func flatten(params map[string]any) map[string]string {
	flat := map[string]string{}
	for key, value := range params {
		flattenInto(flat, key, value)
	}
	return flat
}

func flattenInto(flat map[string]string, name string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			flattenInto(flat, name+"."+key, field)
		}
	case map[string]string:
		for key, field := range value {
			flat[name+"."+key] = field
		}
	case []any:
		for i, item := range value {
			flattenInto(flat, name+"."+strconv.Itoa(i), item)
		}
	default:
		flat[name] = fmt.Sprint(value)
	}
}

// inSyntax returns nested parameters as the set's syntax has them.
func (s *set) inSyntax(params map[string]any) map[string]any {
	if s.GoTemplate {
		return params
	}
	return asFields(flatten(params))
}

func asFields(texts map[string]string) map[string]any {
	fields := make(map[string]any, len(texts))
	for key, text := range texts {
		fields[key] = text
	}
	return fields
}

// addValues adds a generator's values, which may use its other parameters and those of the first generator of a matrix.
func (s *set) addValues(params map[string]any, values map[string]string, outer map[string]any) error {
	if len(values) == 0 {
		return nil
	}
	known := params
	if outer != nil {
		if err := s.budget.SpendOn(outer); err != nil {
			return err
		}
		known = overlay(params, outer)
	}
	replaced := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text, err := s.replace("values."+key, values[key], known)
		if err != nil {
			return err
		}
		replaced[key] = text
	}
	maps.Copy(params, s.inSyntax(map[string]any{"values": replaced}))
	return nil
}

// overlay returns the deep merge of parameters.
func overlay(base, over map[string]any) map[string]any {
	merged := site.Clone(base)
	mergeInto(merged, over, "")
	return merged
}

func mergeInto(base, over map[string]any, prefix string) {
	for key, value := range over {
		below, baseIsMapping := mappingOf(base[key])
		above, overIsMapping := mappingOf(value)
		switch {
		case baseIsMapping && overIsMapping:
			mergeInto(below, above, prefix+key+".")
			base[key] = likeBoth(below, base[key], value)
		case base[key] == nil || !isOwnPlaceholder(prefix+key, value):
			base[key] = value
		}
	}
}

// isOwnPlaceholder reports whether a value only says that a generator does not know the parameter.
func isOwnPlaceholder(name string, value any) bool {
	text, _ := value.(string)
	return strings.HasPrefix(name, "metadata.") && site.IsUnknown(text) && text == site.Unknown(name)
}

func mappingOf(value any) (map[string]any, bool) {
	if texts, ok := value.(map[string]string); ok {
		return asFields(texts), true
	}
	fields, ok := value.(map[string]any)
	return fields, ok
}

// likeBoth keeps labels and values a map of strings, in which a template's index finds "" for a missing key.
func likeBoth(merged map[string]any, a, b any) any {
	_, aIsText := a.(map[string]string)
	_, bIsText := b.(map[string]string)
	if aIsText && bIsText {
		return flatten(merged)
	}
	return merged
}
