package helmfile

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// maxValue bounds what an action is replaced with. Names and versions are shorter.
const maxValue = 512

// context is what an action can look up.
type context struct {
	vars        map[string]string
	values      map[string]any
	environment string
	// release has fields such as .Release.Name.
	release  map[string]string
	dotMoved bool
}

func (h *helmfile) context() context {
	return context{vars: h.vars(), values: h.values, environment: h.env.nameOrDefault(), release: h.release}
}

var (
	// lookup is the one kind of action that is worked out: a field or a variable, perhaps with a default, perhaps quoted.
	lookup    = regexp.MustCompile(`^(?:(\$?(?:\.\w+)+)|(?:env|requiredEnv)\s+"(\w+)")(?:\s*\|\s*default\s+("[^"\\]*"|true|false|\d+))?(\s*\|\s*quote)?$`)
	valuesKey = regexp.MustCompile(`^\.(?:Values|StateValues|Environment\.Values)\.(.+)`)
)

// evaluate returns what a pipeline prints, on one line, or a placeholder.
func (c context) evaluate(pipeline string) string {
	if literal, err := strconv.Unquote(pipeline); err == nil && !strings.Contains(literal, "\n") {
		return literal // so a release's own templates are kept from the file's
	}
	match := lookup.FindStringSubmatch(pipeline)
	if match == nil {
		return site.Unknown("template")
	}
	field := match[1]
	variable := match[2]
	fallback := strings.Trim(match[3], `"`)
	quoted := match[4] != ""
	value, known := c.vars[variable]
	if field != "" {
		value, known = c.field(field)
	}
	// A variable that is not given counts as not set. A field that is not there may be given elsewhere.
	if match[3] != "" && (known && isZero(value) || !known && field == "") {
		value = fallback
		known = true
	}
	switch {
	case !known || len(value) > maxValue || strings.Contains(value, "\n"):
		return site.Unknown(cmp.Or(variable, valuesKey.ReplaceAllString(strings.TrimPrefix(field, "$"), "$1")))
	case quoted:
		return strconv.Quote(value)
	}
	return value
}

func isZero(value string) bool { return value == "" || value == "false" || value == "0" }

func (c context) field(name string) (string, bool) {
	name, fromRoot := strings.CutPrefix(name, "$")
	if c.dotMoved && !fromRoot {
		return "", false
	}
	if name == ".Environment.Name" {
		return c.environment, true
	}
	match := valuesKey.FindStringSubmatch(name)
	if match == nil {
		value, ok := c.release[name]
		return value, ok
	}
	if value, ok := c.vars[match[1]]; ok {
		return value, true
	}
	switch value := site.Get(c.values, strings.Split(match[1], ".")...).(type) {
	case string, bool, float64:
		return site.Text(value), true
	}
	return "", false
}

// expand works out the actions in a field. It is exact if they only name the release or the environment.
func (c context) expand(text string) (result string, exact bool) {
	exact = true
	result = action.ReplaceAllStringFunc(text, func(found string) string {
		pipeline := pipelineOf(found)
		_, ofRelease := c.release[pipeline]
		exact = exact && (ofRelease || pipeline == ".Environment.Name")
		return c.evaluate(pipeline)
	})
	return result, exact
}

// expand is [context.expand] for a field that is written at a place.
func (h *helmfile) expand(c context, at site.Origin, text string) string {
	if h.isBuilt {
		return text
	}
	result, exact := c.expand(text)
	if !exact {
		h.fail(at, errTemplated)
	}
	return result
}
