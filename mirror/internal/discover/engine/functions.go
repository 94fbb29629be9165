package engine

import (
	"encoding/json"
	"maps"
	"slices"
	"text/template"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/Masterminds/sprig/v3"

	"github.com/atoll/atoll/mirror/internal/discover/given"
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
	keepUnknown(all)
	t.watchComparisons(all)
	if t.hasChart() {
		t.watchMutations(all)
		t.watchIndirectReads(all)
	}
	reuseKeys(all)
	return all
}

// keepUnknown has b64dec pass a placeholder on, where it would return the text of an error.
func keepUnknown(all template.FuncMap) {
	decode := all["b64dec"].(func(string) string)
	all["b64dec"] = func(text string) string {
		if given.Known(text) != text {
			return text
		}
		return decode(text)
	}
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
	switch {
	case value != nil && value != "":
		return value, nil
	case t.input.Unknown != "":
		t.effects.varies = true
		return t.input.Unknown, nil
	}
	return t.fail(message)
}

func (t *Templates) fail(message string) (string, error) {
	if t.input.Lenient {
		t.effects.varies = true
		t.incomplete = t.incomplete || t.input.Unknown == ""
		return "", nil
	}
	return "", Refusal(message)
}
