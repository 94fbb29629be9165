package render

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

const giveValues = "under `values` in the chart's config entry, or with -f"

// Helm flattens a template's errors to text, in these two forms.
var (
	refusalPattern = regexp.MustCompile(`(?s)^execution error at \((.+?):(\d+):(\d+)\): (.*)`) // required, fail
	faultPattern   = regexp.MustCompile(`(?s)^.*template: (\S+?):(\d+):(\d+): executing "[^"]*" at <(.*?)>: (.*)`)
)

var (
	valuePattern   = regexp.MustCompile(`\.Values((?:\.\w+)+)`)
	absencePattern = regexp.MustCompile(`nil pointer|(of|on) (untyped )?nil|invalid value; expected|got interface \{\}`)
)

// tplText matches the text that tpl was given, which is often a value and may be a whole file.
var tplText = regexp.MustCompile(`(cannot parse template|tpl function execution) (for )?"([^"\\]|\\.)*"`)

// explain turns the engine's message into one that says what to do, and repeats no value.
func (c *Chart) explain(message string) error {
	message = tplText.ReplaceAllString(message, "$1")
	if strings.Contains(message, "has a nested reference name") || strings.Contains(message, "exceeded maximum template depth") {
		return fmt.Errorf("%w Helm's recursion limit in %s", ErrLimit, outermost(message))
	}
	if m := lacking.FindStringSubmatch(message); m != nil {
		return fmt.Errorf("the chart calls %s, %w", c.given.Hide(m[1]), ErrHelm4)
	}
	err := c.explainValues(message)
	if missing := c.Missing(); len(missing) > 0 {
		return fmt.Errorf("%w; the cause may be that the archive lacks dependency %s, which `helm dependency build` adds", err, strings.Join(missing, ", "))
	}
	return err
}

func (c *Chart) explainValues(message string) error {
	if m := refusalPattern.FindStringSubmatch(message); m != nil {
		values := c.valuesNear(m[4])
		if at := c.valuesAt(m[1], m[2], m[3]); len(at) > 0 && (len(values) == 0 || slices.Contains(values, at[0])) {
			values = at
		}
		return c.needs(values, m[1]+":"+m[2], m[4])
	}
	if strings.HasPrefix(message, "parse error ") { // of the chart's own files, before any value is read
		return fmt.Errorf("the chart does not render: %s", redact.Text(message))
	}
	m := faultPattern.FindStringSubmatch(message)
	if m == nil {
		return fmt.Errorf("the chart does not render: %s", c.given.Hide(message))
	}
	where := outermost(message)
	if !absencePattern.MatchString(m[5]) || strings.HasPrefix(m[4], ".Release.") {
		return fmt.Errorf("%s does not render at <%s>: %s; check the values %s", where, c.given.Hide(m[4]), c.given.Hide(m[5]), giveValues)
	}
	values := valuesIn(m[4], c.owner(where))
	if len(values) == 0 {
		values = c.valuesAt(m[1], m[2], m[3])
	}
	return c.needs(values, where, "<"+m[4]+">: "+m[5])
}

// outermost returns the position in the file that was being rendered.
func outermost(message string) string {
	where, _, _ := strings.Cut(strings.TrimPrefix(message, "template: "), ": ")
	return where
}

func (c *Chart) needs(values []string, where, reason string) error {
	what := "a value"
	if len(values) > 0 {
		what += " for " + c.given.Hide(strings.Join(values, " or "))
	}
	return fmt.Errorf("the chart needs %s (%s: %s); give it %s", what, where, c.given.Hide(reason), giveValues)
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
func (c *Chart) valuesAt(path, line, column string) []string {
	owner := c.owner(path)
	if owner == nil {
		return nil
	}
	lineNumber, _ := strconv.Atoi(line)
	offset, _ := strconv.Atoi(column)
	for _, template := range owner.Templates {
		if owner.ChartFullPath()+"/"+template.Name == path {
			lines := strings.SplitAfter(string(template.Data), "\n")
			offset += len(strings.Join(lines[:min(max(lineNumber-1, 0), len(lines))], ""))
			return valuesIn(actionAt(string(template.Data), offset), owner)
		}
	}
	return nil
}

// valuesNear finds a refusal by its words. When it comes from a helper, Helm gives
// only the position of the outermost include.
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
		if !isLibrary(owner) {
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
