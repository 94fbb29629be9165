package engine

import (
	"fmt"
	"reflect"
	"text/template"
)

// slowAndRandom are the functions of Sprig that make keys and hashes, at up to seconds each.
var slowAndRandom = []string{"bcrypt", "genCA", "genPrivateKey", "genSelfSignedCert", "genSignedCert", "htpasswd"}

// reuseKeys makes those functions answer the same arguments only once, however often a chart is run.
func reuseKeys(functions template.FuncMap) {
	for _, name := range slowAndRandom {
		answers := map[string][]reflect.Value{}
		intercept(functions, name, func(call caller, arguments []reflect.Value) []reflect.Value {
			question := ""
			for _, argument := range arguments {
				question += fmt.Sprintf("%#v\n", argument)
			}
			if answers[question] == nil {
				answers[question] = call(arguments)
			}
			return answers[question]
		})
	}
}
