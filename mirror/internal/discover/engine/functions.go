package engine

import (
	"encoding/json"
	"maps"
	"slices"
	"text/template"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/Masterminds/sprig/v3"
)

// Refusal is the message of a template's call of fail or required.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// functions returns Sprig's, with what Helm adds and takes away.
func (t *Templates) functions() template.FuncMap {
	all := sprig.TxtFuncMap()
	delete(all, "env")
	delete(all, "expandenv")
	maps.Copy(all, template.FuncMap{
		"include":  t.include,
		"tpl":      t.tpl,
		"required": t.required,
		"fail":     t.fail,

		"lookup":        func(_, _, _, _ string) map[string]any { return map[string]any{} },
		"getHostByName": func(string) string { return "" },

		"toYaml":        orEmpty(encodeYAML),
		"toYamlPretty":  orEmpty(encodePrettyYAML),
		"toJson":        orEmpty(encodeJSON),
		"toToml":        orMessage(encodeTOML),
		"fromYaml":      mappingFrom(decodeYAML),
		"fromYamlArray": listFrom(decodeYAML),
		"fromJson":      mappingFrom(json.Unmarshal),
		"fromJsonArray": listFrom(json.Unmarshal),
		"fromToml":      mappingFrom(toml.Unmarshal),
	})
	if t.helm == Helm4 {
		maps.Copy(all, addedInHelm4)
	}
	t.watchComparisons(all)
	reuseKeys(all)
	return all
}

var addedInHelm4 = template.FuncMap{
	"mustToYaml":     encodeYAML,
	"mustToToml":     encodeTOML,
	"mustToDuration": toDuration,

	"durationNanoseconds":  measured(time.Duration.Nanoseconds),
	"durationMicroseconds": measured(time.Duration.Microseconds),
	"durationMilliseconds": measured(time.Duration.Milliseconds),
	"durationSeconds":      measured(time.Duration.Seconds),
	"durationMinutes":      measured(time.Duration.Minutes),
	"durationHours":        measured(time.Duration.Hours),
	"durationDays":         measured(days),
	"durationWeeks":        measured(weeks),
	"durationRoundTo":      stepped(time.Duration.Round),
	"durationTruncateTo":   stepped(time.Duration.Truncate),
}

// OnlyInHelm4 names the functions that Helm 3 lacks.
func OnlyInHelm4() []string { return slices.Sorted(maps.Keys(addedInHelm4)) }

func (t *Templates) required(message string, value any) (any, error) {
	if value == nil || value == "" {
		return t.fail(message)
	}
	return value, nil
}

func (t *Templates) fail(message string) (string, error) {
	if t.input.Lenient {
		t.excused = true
		return "", nil
	}
	return "", Refusal(message)
}
