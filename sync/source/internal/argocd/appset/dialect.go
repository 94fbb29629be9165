package appset

import (
	"regexp"
	"strings"
	"text/template"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/gotemplate"
)

var missingKeys = map[string]gotemplate.MissingKey{
	"missingkey=default": gotemplate.NoValue,
	"missingkey=invalid": gotemplate.NoValue,
	"missingkey=zero":    gotemplate.Zero,
	"missingkey=error":   gotemplate.Fail,
}

// dialect returns Argo CD's, with a set's goTemplateOptions.
func dialect(options []string) (gotemplate.Dialect, error) {
	d := gotemplate.Dialect{Funcs: template.FuncMap{"normalize": normalize, "slugify": slugify}, ClockAndRandom: true}
	for _, option := range options {
		missingKey, known := missingKeys[option]
		if !known {
			return d, problem.New("", "Go's templates have no option %q", option).Fix("correct goTemplateOptions")
		}
		d.MissingKey = missingKey
	}
	return d, nil
}

var (
	notInName = regexp.MustCompile(`[^-a-z0-9.]`)
	notInSlug = regexp.MustCompile(`[^a-z0-9]+`)
)

// normalize makes a DNS name of any text, as Argo CD does.
func normalize(text string) string {
	const longest = 253
	name := notInName.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(name[:min(len(name), longest)], "-.")
}

// slugify takes [LENGTH [AT_A_WORD]] TEXT. An argument of another type panics, which fails the template.
func slugify(args ...any) string {
	length := 50
	atWord := true
	if len(args) > 1 {
		length = args[0].(int)
	}
	if len(args) > 2 {
		atWord = args[1].(bool)
	}
	slug := notInSlug.ReplaceAllString(normalize(args[len(args)-1].(string)), "-")
	if length <= 0 || len(slug) <= length {
		return slug
	}
	if end := strings.LastIndex(slug[:length+1], "-"); atWord && end > 0 {
		return slug[:end]
	}
	return slug[:length]
}
