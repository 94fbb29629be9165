package render

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

// whereValuesGo ends a remedy.
func (c *Chart) whereValuesGo() string {
	if c.unknown != nil {
		return "in the release's values, or leave the release out with the source's `skip`"
	}
	return "under `values` in the chart's config entry, or with -f"
}

// missingError is the failure of a template for want of a value.
type missingError struct {
	fault   string   // where and why, with no value
	keys    []string // that the failing action reads
	rejects bool     // the chart refuses what the user gave, and misses nothing
	message string
}

func (e *missingError) Error() string { return e.message }

// faultPattern matches the innermost of the errors that text/template has joined.
var faultPattern = regexp.MustCompile(`(?s)^.*: executing "[^"]*" at <(.*?)>: (.*)`)

var (
	valuePattern   = regexp.MustCompile(`\.Values((?:\.\w+)+)`)
	absencePattern = regexp.MustCompile(`nil pointer|(of|on) (untyped )?nil|invalid value; expected|got interface \{\}`)
	// What an action reads besides the values that it names.
	indirection = regexp.MustCompile(`\$\w|\b(include|lookup|index|get|dig|hasKey)\b`)
)

// explain turns the error of a run into one that says what to do, and repeats no value.
func (c *Chart) explain(failure error) error {
	if errors.Is(failure, engine.ErrRecursion) || strings.Contains(failure.Error(), "exceeded maximum template depth") {
		return fmt.Errorf("%w Helm's recursion limit in %s", ErrLimit, outermost(failure.Error()))
	}
	err := c.explainValues(failure)
	if missing := c.Missing(); len(missing) > 0 {
		return fmt.Errorf("%w; the cause may be that the archive lacks dependency %s, which `helm dependency build` adds", err, strings.Join(missing, ", "))
	}
	return err
}

// explainSyntax describes an error in the chart's own files, before any value is read.
func explainSyntax(err error) error {
	where, reason, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: "), ": ")
	return fmt.Errorf("the chart does not render: parse error at (%s): %s", where, redact.Text(reason))
}

func (c *Chart) explainValues(err error) error {
	message := err.Error()
	positions := engine.Positions(err)
	m := faultPattern.FindStringSubmatch(message)
	if m == nil || len(positions) == 0 {
		return fmt.Errorf("the chart does not render: %s", c.given.Hide(message))
	}
	if refusal, ok := errors.AsType[engine.Refusal](err); ok {
		return c.explainRefusal(string(refusal), positions)
	}
	action := m[1]
	reason := m[2]
	where := outermost(message)
	if !absencePattern.MatchString(reason) || strings.HasPrefix(action, ".Release.") {
		return fmt.Errorf("%s does not render at <%s>: %s; check the values %s", where, c.given.Hide(action), c.given.Hide(reason), c.whereValuesGo())
	}
	values := valuesIn(action, c.owner(where))
	if len(values) == 0 {
		values = c.valuesAt(positions[len(positions)-1])
	}
	return c.needs(values, where, "<"+action+">: "+reason)
}

func (c *Chart) explainRefusal(words string, positions []engine.Position) error {
	position := positions[0]
	values := c.valuesNear(words)
	if at := c.valuesAt(position); len(at) > 0 && (len(values) == 0 || slices.Contains(values, at[0])) {
		values = at
	}
	err := c.needs(values, fmt.Sprintf("%s:%d", position.File, position.Line), words)
	innermost := positions[len(positions)-1]
	err.keys = c.valuesAt(innermost)
	err.rejects = c.areGiven(err.keys) && !indirection.MatchString(c.codeAt(innermost))
	return err
}

// outermost returns the position in the file that was being rendered.
func outermost(message string) string {
	where, _, _ := strings.Cut(strings.TrimPrefix(message, "template: "), ": ")
	return where
}

func (c *Chart) needs(values []string, where, reason string) *missingError {
	what := "a value"
	if len(values) > 0 {
		what += " for " + c.given.Hide(strings.Join(values, " or "))
	}
	fault := where + ": " + c.given.Hide(reason)
	return &missingError{
		fault:   fault,
		keys:    values,
		message: fmt.Sprintf("the chart needs %s (%s); give it %s", what, fault, c.whereValuesGo()),
	}
}

// owner returns the chart that holds a template, or nil.
func (c *Chart) owner(path string) *chart.Chart {
	for _, member := range withDependencies(c.root) {
		if strings.HasPrefix(path, member.ChartFullPath()+"/templates/") {
			return member
		}
	}
	return nil
}

// valuesAt returns the values that the action at a position depends on.
func (c *Chart) valuesAt(position engine.Position) []string {
	return valuesIn(c.codeAt(position), c.owner(position.File))
}

func (c *Chart) codeAt(position engine.Position) string {
	text := c.templates.Source(position.File)
	return actionAt(text, position.Offset(text))
}

// valuesNear finds a refusal by its words, since it may come from a helper.
func (c *Chart) valuesNear(words string) []string {
	var values []string
	for _, member := range withDependencies(c.root) {
		for _, template := range member.Templates {
			if offset := strings.Index(string(template.Data), strconv.Quote(words)); offset >= 0 {
				values = append(values, valuesIn(actionAt(string(template.Data), offset), member)...)
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// actionAt returns the {{ action }} around offset. A fail comes with the action
// before it, which is as a rule its condition.
func actionAt(source string, offset int) string {
	offset = min(offset, len(source))
	start := max(strings.LastIndex(source[:offset], "{{"), 0)
	rest, _, _ := strings.Cut(source[offset:], "}}")
	if slices.Contains(strings.Fields(source[start:offset]+rest), "fail") {
		start = max(strings.LastIndex(source[:start], "{{"), 0)
	}
	return source[start:offset] + rest
}

// valuesIn returns the values that code reads, spelled as the top chart's user gives them.
func valuesIn(code string, owner *chart.Chart) []string {
	prefix := ""
	for ; owner != nil && !owner.IsRoot(); owner = owner.Parent() {
		if !engine.IsLibrary(owner) {
			prefix = owner.Name() + "." + prefix
		}
	}
	var values []string
	for _, m := range valuePattern.FindAllStringSubmatch(code, -1) {
		value := m[1][1:]
		if !strings.HasPrefix(value, "global.") {
			value = prefix + value
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}
