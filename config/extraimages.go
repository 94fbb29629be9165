package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/naming"
)

// errNoRender is for extraImages beside images: none.
var errNoRender = errors.New("images: none skips the render, which extraImages need; remove one of the two, or list those images under the top-level images")

// ExtraImagesFor returns the extraImages that the entries under charts give the chart in the repository
// repo of the store, or nil. An entry that allows version outranks the others, and one with a name a glob.
func (c *Config) ExtraImagesFor(repo, version string) []string {
	named := slices.DeleteFunc(slices.Clone(c.Charts), func(entry Chart) bool { return entry.stored != repo })
	entries := slices.DeleteFunc(append(named, c.globsFor(repo)...), func(entry Chart) bool { return entry.ExtraImages == nil })
	if len(entries) == 0 {
		return nil
	}
	allowing := slices.IndexFunc(entries, func(entry Chart) bool { return entry.Allows(version) })
	return entries[max(allowing, 0)].ExtraImages
}

// extraImages decodes a list of templates. An empty one says that there are none, and so is not nil.
func (l *loader) extraImages(dst *[]string) decoder {
	return func(v value) error {
		if v.null() {
			return v.errorf("it has no value; list templates, or write [] to say that the chart starts no other images")
		}
		*dst = []string{}
		return list(func(item value) error {
			template, err := l.imageTemplate(item)
			*dst = append(*dst, template)
			return err
		})(v)
	}
}

// extraImagesByName decodes a source's extraImages.
func (l *loader) extraImagesByName(dst *map[string][]string) decoder {
	return func(v value) error {
		if v.node.Kind != yaml.MappingNode {
			return v.errorf(`a source may name many charts, so say whose they are; write it like {my-operator: ["ghcr.io/org/agent:{{ .Chart.AppVersion }}"]}`)
		}
		*dst = map[string][]string{}
		return mapping(func(e entry) error {
			var templates []string
			err := l.extraImages(&templates)(e.value)
			(*dst)[e.key.node.Value] = templates
			if err == nil && strings.Contains(e.key.node.Value, "/") && slices.ContainsFunc(templates, templateAction.MatchString) {
				return e.value.errorf("KIND/NAME is an object, which has no chart or values for a template; give its images in full, or a chart's name alone")
			}
			return err
		})(v)
	}
}

func (l *loader) imageTemplate(v value) (string, error) {
	var template string
	if err := literal(&template)(v); err != nil {
		return "", err
	}
	template = strings.TrimSpace(template)
	if err := checkImageTemplate(template); err != nil {
		return "", v.errorf("%v", err)
	}
	for _, m := range spelledHost.FindAllStringSubmatch(templateAction.ReplaceAllString(template, " "), -1) {
		l.listHost(naming.Host(m[1]))
	}
	return template, nil
}

var (
	templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	spelledHost    = regexp.MustCompile(`(?:^|\s)(localhost|[a-zA-Z0-9][\w-]*[.:][\w.:-]+)/`)
	syntaxPosition = regexp.MustCompile(`^template: \w*:\d+: `)
)

// checkImageTemplate leaves the names of functions to the render, which alone knows Helm's.
func checkImageTemplate(template string) error {
	if template == "" {
		return errNoText
	}
	tree := parse.New("")
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(template, "", "", map[string]*parse.Tree{}); err != nil {
		return fmt.Errorf(`the template does not parse (%s); write it like "ghcr.io/org/agent:{{ .Chart.AppVersion }}"`, syntaxPosition.ReplaceAllString(err.Error(), ""))
	}
	if strings.Contains(template, "{{") {
		return nil
	}
	for ref := range strings.FieldsSeq(template) {
		if _, err := naming.ParseImage(ref); err != nil {
			return errors.New(`it is neither an image reference nor a template; write it like "ghcr.io/org/agent:{{ .Chart.AppVersion }}", with no login`)
		}
	}
	return nil
}
