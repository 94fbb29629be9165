package gotemplate

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// withheld are the functions that read the machine, which Argo CD lacks too, and those that take seconds to make a key.
var withheld = []string{
	"env", "expandenv", "getHostByName",
	"bcrypt", "htpasswd", "derivePassword", "genPrivateKey", "buildCustomCert",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

var functions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range withheld {
		delete(all, name)
	}
	maps.Copy(all, template.FuncMap{
		"normalize":     Normalize,
		"slugify":       slugify,
		"toYaml":        toYAML,
		"fromYaml":      fromYAML[map[string]any],
		"fromYamlArray": fromYAML[[]any],

		// These are built in, but have to be counted.
		"print":    fmt.Sprint,
		"printf":   fmt.Sprintf,
		"println":  fmt.Sprintln,
		"html":     template.HTMLEscaper,
		"js":       template.JSEscaper,
		"urlquery": template.URLQueryEscaper,
	})
	return all
})

var (
	notInName = regexp.MustCompile(`[^-a-z0-9.]`)
	notInSlug = regexp.MustCompile(`[^a-z0-9]+`)
)

// Normalize makes a DNS name of any text, as Argo CD does.
func Normalize(text string) string {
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
	slug := notInSlug.ReplaceAllString(Normalize(args[len(args)-1].(string)), "-")
	if length <= 0 || len(slug) <= length {
		return slug
	}
	if end := strings.LastIndex(slug[:length+1], "-"); atWord && end > 0 {
		return slug[:end]
	}
	return slug[:length]
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func fromYAML[T any](text string) (value T, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}
