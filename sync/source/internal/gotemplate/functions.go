package gotemplate

import (
	"fmt"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// leftOut are slow or random, though Sprig counts them as hermetic.
var leftOut = []string{
	"ago", "bcrypt", "htpasswd", "derivePassword", "encryptAES", "randInt", "shuffle", "genPrivateKey",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

var deepCopy = sprig.GenericFuncMap()["deepCopy"].(func(any) any)

// functions returns those that need no environment, network, clock or chance.
func functions() template.FuncMap {
	funcs := sprig.HermeticTxtFuncMap()
	for _, name := range leftOut {
		delete(funcs, name)
	}
	funcs["toYaml"] = toYAML
	funcs["mustToYaml"] = toYAML
	funcs["fromYaml"] = fromYAML[map[string]any]
	funcs["fromYamlArray"] = fromYAML[[]any]

	// These are built in, and named here so that they are metered.
	funcs["print"] = fmt.Sprint
	funcs["println"] = fmt.Sprintln
	funcs["printf"] = fmt.Sprintf
	funcs["html"] = template.HTMLEscaper
	funcs["js"] = template.JSEscaper
	funcs["urlquery"] = template.URLQueryEscaper
	return funcs
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func fromYAML[T any](text string) (value T, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}
