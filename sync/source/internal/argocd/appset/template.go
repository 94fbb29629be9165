package appset

import (
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/valyala/fasttemplate"

	"github.com/atoll/atoll/config/problem"
)

// unreplaced matches what either syntax leaves of a parameter that no generator gave.
var unreplaced = regexp.MustCompile(`\{\{[^}]*(\}\})?|<no value>`)

// CheckReplaced returns an error if a name still has a parameter in it. what is like "its chart".
func CheckReplaced(what, name string) error {
	left := unreplaced.FindString(name)
	if left == "" {
		return nil
	}
	return problem.New("", "%s has %s, since no generator gives that parameter", what, left).
		Fix("correct the template, or add the parameter")
}

func isTemplate(text string) bool { return strings.Contains(text, "{{") }

// replace fills in the parameters of one text, which is at field.
func (s *set) replace(field, text string, params map[string]any) (replaced string, err error) {
	switch {
	case !isTemplate(text):
		return text, s.budget.SpendOn(text)
	case s.GoTemplate:
		replaced, err = s.engine.Execute(text, params)
	default:
		replaced, err = s.replaceTags(text, params)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", field, err)
	}
	return replaced, nil
}

// replaceTags leaves a tag that is no parameter, which may be meant for Helm or for a later generator.
func (s *set) replaceTags(text string, params map[string]any) (string, error) {
	if err := s.budget.SpendOn(text); err != nil {
		return "", err
	}
	var out strings.Builder
	_, err := fasttemplate.ExecuteFunc(text, "{{", "}}", &out, func(w io.Writer, tag string) (int, error) {
		value, ok := params[strings.TrimSpace(tag)].(string)
		if !ok {
			value = "{{" + tag + "}}"
		}
		if err := s.budget.Spend(len(value)); err != nil {
			return 0, err
		}
		return io.WriteString(w, value)
	})
	return out.String(), err
}

// renderer fills in each key and each text of an object.
type renderer struct {
	*set
	params map[string]any
	// inGenerator leaves a generator's values to that generator, which knows its own parameters too.
	inGenerator bool
}

func (r renderer) value(field string, value any) (any, error) {
	switch value := value.(type) {
	case string:
		return r.replace(field, value, r.params)
	case map[string]any:
		return r.mapping(field, value)
	case []any:
		return r.list(field, value)
	}
	return value, r.budget.SpendOn(value)
}

func (r renderer) mapping(field string, fields map[string]any) (map[string]any, error) {
	rendered := make(map[string]any, len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if r.inGenerator && key == "values" && hasValues(field) {
			rendered[key] = fields[key]
			continue
		}
		name, err := r.replace(field, key, r.params)
		if err != nil {
			return nil, err
		}
		rendered[name], err = r.value(field+"."+key, fields[key])
		if err != nil {
			return nil, err
		}
	}
	return rendered, nil
}

func hasValues(field string) bool {
	return strings.HasSuffix(field, ".git") || strings.HasSuffix(field, ".clusters")
}

func (r renderer) list(field string, items []any) (rendered []any, err error) {
	rendered = make([]any, len(items))
	for i, item := range items {
		rendered[i], err = r.value(field, item)
		if err != nil {
			return nil, err
		}
	}
	return rendered, nil
}
