package flux

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

const (
	substituteMark = "kustomize.toolkit.fluxcd.io/substitute"
	// nameKey matches the keys whose values are parts of a chart's or an image's name.
	nameKey = `(?i:[\w-]*(?:image|imagename|newname|tag|version|semver|digest|repository|registry|chart))`
)

var (
	// reference matches an escaped $, or an innermost ${NAME} with its operator and arguments.
	reference = regexp.MustCompile(`\$\$|\$\{(\w+)([^{}]*)\}`)
	// defaultOperator is any that envsubst takes for one.
	defaultOperator = regexp.MustCompile(`^:?[-=+?]`)
	nameLine        = regexp.MustCompile(`^[\s-]*(?:` + nameKey + `:|url: ['"]?oci://)\s*(.*)$`)
	// brokenName is empty, or has a separator with nothing on one side.
	brokenName = regexp.MustCompile(`^v?$|^[-./:@]|[-./:@]$|:v$|[./:@][-./:@]`)
)

func optsOut(o *site.Object) bool {
	return o.String("metadata", "labels", substituteMark) == "disabled" || o.String("metadata", "annotations", substituteMark) == "disabled"
}

func (v variables) substituteAll(s *site.Scope, objects []*site.Object) []*site.Object {
	objects = slices.Clone(objects)
	for i, o := range objects {
		if optsOut(o) || !strings.Contains(site.Text(o.Fields), "$") {
			continue
		}
		substituted, err := v.substitute(s, o)
		if err != nil {
			s.Unresolved(o.Origin, err)
			continue
		}
		objects[i] = substituted
	}
	return objects
}

// substitute works on the YAML that Flux works on, which has lost the file's quotes. So a value may become a number or a list.
func (v variables) substitute(s *site.Scope, o *site.Object) (*site.Object, error) {
	document, _ := yaml.Marshal(o.Fields) // they came from JSON
	text := string(document)
	v.warnOfDefaults(s, o.Origin, text)
	marked, err := expand(v.mark(s, text, true), v.values)
	if err != nil {
		return nil, err
	}
	readings := []string{marked}
	if len(v.missing) == 0 {
		emptied, err := expand(v.mark(s, text, false), v.values)
		if err != nil {
			return nil, err
		}
		readings = []string{keepNames(emptied, marked), marked}
	}
	for _, reading := range readings {
		var fields map[string]any
		if site.Unmarshal([]byte(reading), &fields) == nil {
			return site.NewObject(fields, o.Origin), nil
		}
	}
	return nil, problem.New("", "it is no valid YAML once its variables are substituted").
		Fix("put quotes inside a value that has a sign such as : or *")
}

// mark puts placeholders in place of the references to encrypted variables, and if asked of those to undefined
// ones that have no default. That comes before envsubst, whose operators would cut a placeholder up.
func (v variables) mark(s *site.Scope, text string, undefined bool) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		match := reference.FindStringSubmatch(found)
		value, defined := v.values[match[1]]
		switch {
		case site.IsWhollyUnknown(value):
			return value
		case undefined && !defined && match[1] != "" && !defaultOperator.MatchString(match[2]):
			return s.Fill(site.Unknown(match[1]))
		}
		return found
	})
}

// keepNames returns emptied, with marked's line wherever an undefined variable has broken a name.
// The two have the same lines, since no value has a line break.
func keepNames(emptied, marked string) string {
	lines := strings.Split(emptied, "\n")
	markedLines := strings.Split(marked, "\n")
	if len(lines) != len(markedLines) {
		return marked
	}
	for i, line := range lines {
		if line != markedLines[i] && breaksName(line) {
			lines[i] = markedLines[i]
		}
	}
	return strings.Join(lines, "\n")
}

func breaksName(line string) bool {
	match := nameLine.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	name := strings.Trim(match[1], `'" `)
	return brokenName.MatchString(strings.Replace(name, "://", "/", 1))
}

// warnOfDefaults names each variable whose default is taken in a name, though the cluster may define it.
func (v variables) warnOfDefaults(s *site.Scope, at site.Origin, text string) {
	if len(v.missing) == 0 {
		return
	}
	for line := range strings.SplitSeq(text, "\n") {
		for _, match := range reference.FindAllStringSubmatch(line, -1) {
			_, defined := v.values[match[1]]
			if !defined && defaultOperator.MatchString(match[2]) && nameLine.MatchString(line) {
				s.Warn(at, problem.New("", "the default of ${%s} is taken for a name, since no source has the %s", match[1], problem.List(v.missing)).
					Fix("give the variable under the source's vars"))
			}
		}
	}
}
