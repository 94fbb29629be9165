package flux

import (
	"encoding/json"
	"regexp"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/fluxcd/pkg/envsubst/parse"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// maxExpanded bounds an object's text after substitution.
const maxExpanded = 16 << 20

var errExpression = problem.New("", "it has a ${…} that Flux cannot substitute").
	Fix("write $${ for a plain ${, or annotate it with %s: disabled", substituteMark)

// expand is envsubst, with a limit and with errors that quote nothing.
func expand(text string, values map[string]string) (expanded string, err error) {
	defer func() {
		if recover() != nil { // envsubst panics if a substring's end overflows
			err = errExpression
		}
	}()
	parsed, err := parse.Parse(text)
	if err != nil {
		return "", errExpression
	}
	if expandedSize(parsed.Root, values) > maxExpanded {
		return "", problem.New("", "its variables may expand past the limit of %d MiB", maxExpanded>>20).Fix("use fewer or shorter ones")
	}
	expanded, err = envsubst.Eval(text, func(name string) (string, bool) { return values[name], true })
	if err != nil {
		return "", errExpression
	}
	return expanded, nil
}

// expandedSize returns the most that a node can expand to, as a float so that it does not overflow.
func expandedSize(node parse.Node, values map[string]string) (size float64) {
	switch node := node.(type) {
	case *parse.TextNode:
		return float64(len(node.Value))
	case *parse.ListNode:
		for _, part := range node.Nodes {
			size += expandedSize(part, values)
		}
	case *parse.FuncNode:
		value := float64(len(values[node.Param]))
		arguments := expandedSize(&parse.ListNode{Nodes: node.Args}, values)
		if node.Name == "//" {
			return (value + 1) * (arguments + 1)
		}
		return value + arguments
	}
	return size
}

var (
	isNameKey = regexp.MustCompile(`^` + nameKey + `$|Revision$|^name(space)?$|^branch$|^commit$`)
	isLiteral = regexp.MustCompile(`^(true|false|0|-?[1-9]\d{0,14})$`)
)

// Substitute returns objects with the variables that vars has replaced, and all other text as it was.
// It is for the objects that no Kustomization leads to.
func Substitute(objects []*site.Object, vars map[string]string) []*site.Object {
	if len(vars) == 0 {
		return objects
	}
	var substituted []*site.Object
	for _, o := range objects {
		if !optsOut(o) {
			fields, _ := replaceIn(o.Fields, "", vars).(map[string]any)
			o = site.NewObject(fields, o.Origin)
		}
		substituted = append(substituted, o)
	}
	return substituted
}

func replaceIn(value any, key string, vars map[string]string) any {
	switch value := value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for key, field := range value {
			fields[replaceKnown(key, vars)] = replaceIn(field, key, vars)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = replaceIn(item, key, vars)
		}
		return items
	case string:
		return retyped(key, value, replaceKnown(value, vars))
	}
	return value
}

// retyped makes a number or a boolean of a replaced value, as YAML would, unless it is a name.
func retyped(key, before, after string) any {
	var literal any
	if after == before || isNameKey.MatchString(key) || !isLiteral.MatchString(after) || json.Unmarshal([]byte(after), &literal) != nil {
		return after
	}
	return literal
}

func replaceKnown(text string, vars map[string]string) string {
	size := len(text)
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		_, known := vars[reference.FindStringSubmatch(found)[1]]
		if !known || size > maxExpanded {
			return found
		}
		expanded, err := expand(found, vars)
		if err != nil {
			return found
		}
		size += len(expanded)
		return expanded
	})
}
