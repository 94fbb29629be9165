package gotemplate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// forbidden are the functions that read the machine, and those that take seconds to make a key.
var forbidden = []string{
	"env", "expandenv", "getHostByName",
	"bcrypt", "htpasswd", "derivePassword", "genPrivateKey", "buildCustomCert",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// notRepeatable read the clock or are random, though Sprig counts them as hermetic.
var notRepeatable = []string{"ago", "encryptAES", "randInt", "shuffle"}

var (
	allFunctions        = sync.OnceValue(func() template.FuncMap { return adapted(sprig.TxtFuncMap(), forbidden) })
	repeatableFunctions = sync.OnceValue(func() template.FuncMap {
		return adapted(sprig.HermeticTxtFuncMap(), slices.Concat(forbidden, notRepeatable))
	})
)

// adapted changes Sprig's functions into those that all the tools have.
func adapted(functions template.FuncMap, leftOut []string) template.FuncMap {
	for _, name := range leftOut {
		delete(functions, name)
	}
	maps.Copy(functions, template.FuncMap{
		"toYaml":        toYAML,
		"mustToYaml":    toYAML,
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
	return functions
}

// function returns the one with a name, or nil.
func (d Dialect) function(name string) any {
	switch {
	case d.Funcs[name] != nil:
		return d.Funcs[name]
	case d.ClockAndRandom:
		return allFunctions()[name]
	}
	return repeatableFunctions()[name]
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func fromYAML[T any](text string) (value T, err error) {
	err = site.Unmarshal([]byte(text), &value)
	return value, err
}
