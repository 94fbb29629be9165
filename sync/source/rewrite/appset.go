package rewrite

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parameter matches a value that is one parameter and no more, in either dialect of templates.
var parameter = regexp.MustCompile(`^\{\{-?\s*\.?([\w.-]+?)\s*-?\}\}$`)

// generatorsOf returns the settings of an ApplicationSet's generators, with those in a matrix or a merge.
func generatorsOf(holder value) (all []value) {
	for _, generator := range holder.get("generators").items() {
		for _, pair := range generator.pairs() {
			settings := value{generator.in, pair.Value}
			all = slices.Concat(all, []value{settings}, generatorsOf(settings))
		}
	}
	return all
}

// templateSpecs returns the specs in an ApplicationSet's template, and in all that override it.
func templateSpecs(set *object) (specs []value) {
	spec := set.get("spec")
	for _, holder := range append(generatorsOf(spec), spec) {
		specs = append(specs, holder.get("template", "spec"))
	}
	for _, patch := range spec.get("templatePatch").embedded() {
		specs = append(specs, patch.each("spec")...)
	}
	return specs
}

// generate returns an origin for each list element or generator's values that gives the URL of a template's
// source. It returns that source's own if its URL is no parameter, or if none of them gives it.
func generate(set *object, template origin) (origins []origin) {
	if set.kind != applicationSet {
		return []origin{template}
	}
	own := template
	for _, generator := range generatorsOf(set.get("spec")) {
		for _, params := range parametersOf(generator) {
			if url := lookUp(params, template.url.String()); url.exists() {
				origins = append(origins, template.filled(url, params))
			} else if revision := fill(params, template.revision); isDigest(revision) {
				own.revision = revision // one pin counts for all that share the URL
			}
		}
	}
	if len(origins) == 0 {
		return []origin{own}
	}
	return origins
}

// filled returns the origin that params make of a template's. Those that give a path and no chart mean none.
func (o origin) filled(url, params value) origin {
	made := origin{url: url, chart: fill(params, o.chart), path: fill(params, o.path), revision: fill(params, o.revision)}
	if made.path != o.path && made.path != "" && parameter.MatchString(made.chart) {
		made.chart = ""
	}
	return made
}

// parametersOf returns the sets of them that are written in a generator.
func parametersOf(generator value) []value {
	sets := generator.get("elements").items()
	for _, list := range generator.get("elementsYaml").embedded() {
		sets = append(sets, list.items()...)
	}
	if values := generator.get("values"); values.exists() {
		sets = append(sets, values.under("values"))
	}
	return sets
}

// lookUp returns the scalar that a template's field stands for, if that is one of params.
func lookUp(params value, field string) value {
	match := parameter.FindStringSubmatch(field)
	if match == nil {
		return value{}
	}
	for _, v := range []value{params.get(match[1]), params.get(strings.Split(match[1], ".")...)} {
		if v.is(yaml.ScalarNode) {
			return v
		}
	}
	return value{}
}

func fill(params value, field string) string {
	if v := lookUp(params, field); v.exists() {
		return v.String()
	}
	return field
}
