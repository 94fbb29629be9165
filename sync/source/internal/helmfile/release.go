package helmfile

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// maxInherited bounds the templates of one release, with those that they inherit.
const maxInherited = 100

// release is a release of a helmfile, with what it inherits.
type release struct {
	releaseSpec
	file      *helmfile
	at        site.Origin
	inherited int
}

func (h *helmfile) addRelease(e *entry, locked lock) {
	r := &release{file: h, at: e.at}
	if err := r.load(e); err != nil {
		h.fail(e.at, err)
		return
	}
	h.release = r.fields()
	defer func() { h.release = nil }()
	if !r.isInstalled() || h.scope.Excuses(r.at) {
		return
	}
	if err := r.add(locked); err != nil {
		h.fail(r.at, err)
	}
}

func (r *release) load(e *entry) error {
	spec, err := decodeRelease(e)
	if err != nil {
		return err
	}
	if !r.file.isBuilt {
		spec.Inherit = withDefaults(spec.Inherit, r.file.DefaultInherit)
	}
	r.releaseSpec, err = r.inherit(spec)
	if err != nil {
		return err
	}
	r.Namespace = cmp.Or(r.file.Namespace, r.Namespace)
	r.Chart = cmp.Or(r.Chart, r.Directory)
	for _, field := range []*string{&r.Name, &r.Namespace, &r.Chart, &r.Version} {
		c := r.file.context()
		c.release = r.fields()
		*field = r.file.expand(c, r.at, *field)
	}
	r.at.Object = "release/" + r.Name
	return nil
}

func withDefaults(own []inherit, defaults []string) (all []inherit) {
	for _, name := range defaults {
		if !slices.ContainsFunc(own, func(i inherit) bool { return i.Template == name }) {
			all = append(all, inherit{Template: name})
		}
	}
	return append(all, own...)
}

// inherit lays spec over its templates.
func (r *release) inherit(spec releaseSpec) (all releaseSpec, err error) {
	for _, from := range spec.Inherit {
		template, err := r.template(from.Template)
		if err != nil {
			return all, err
		}
		for _, key := range from.Except {
			template.drop(key)
		}
		extend(&all, template)
	}
	extend(&all, spec)
	return all, nil
}

func (r *release) template(name string) (releaseSpec, error) {
	r.inherited++
	e := r.file.Templates[name]
	switch {
	case e == nil:
		return releaseSpec{}, problem.New("", "it inherits %s, which is not under templates", site.Readable(name)).Fix("correct the name")
	case r.inherited > maxInherited:
		return releaseSpec{}, problem.New("", "it passes the limit of %d inherited templates", maxInherited).Fix("look for a cycle")
	}
	spec, err := decodeRelease(e)
	if err != nil {
		return spec, err
	}
	return r.inherit(spec)
}

func (spec *releaseSpec) drop(key string) {
	switch key {
	case "values":
		spec.Values = nil
	case "valuesTemplate":
		spec.ValuesTemplate = nil
	case "secrets":
		spec.Secrets = nil
	case "set":
		spec.Set = nil
	case "setString":
		spec.SetString = nil
	case "setTemplate":
		spec.SetTemplate = nil
	}
}

// fields returns the fields that templates can name, less any that is still a template itself.
func (r *release) fields() map[string]string {
	fields := map[string]string{".Release.Name": r.Name, ".Release.Namespace": r.Namespace, ".Release.Chart": r.Chart}
	maps.DeleteFunc(fields, func(_, value string) bool { return strings.Contains(value, "{{") })
	return fields
}

func (r *release) expand(text string) string { return r.file.expand(r.file.context(), r.at, text) }

// isInstalled is true unless the release is known not to be.
func (r *release) isInstalled() bool {
	if isOff(r.expand(cmp.Or(r.InstalledTemplate, r.Installed))) || isOff(r.Condition) {
		return false
	}
	enabled, known := r.file.context().field(".Values." + r.Condition)
	return r.Condition == "" || !known || !isOff(enabled)
}

func isOff(text string) bool {
	return slices.Contains([]string{"false", "no", "off"}, strings.ToLower(text))
}

func (r *release) add(locked lock) error {
	if site.IsUnknown(r.Chart) {
		return errTemplated
	}
	chart, err := r.locate(r.Chart, r.Version)
	if err != nil {
		return err
	}
	values := r.values()
	chart.Rendering = mirror.Rendering{
		KubeVersion: known(cmp.Or(r.KubeVersion, r.file.KubeVersion)),
		Namespace:   known(r.Namespace),
		Release:     known(r.Name),
	}
	r.addDependencies(chart.Rendering, values.Map())
	if isManifests(chart.Local) {
		return r.addManifests(chart.Local, values.Map())
	}
	chart.Values = values.Documents()
	chart.Overlays = r.overlays()
	chart.Version = r.lockedVersion(chart, locked)
	return r.addChart(chart)
}

// known returns "" for a placeholder, where that leads to a default that does as well.
func known(text string) string {
	if site.IsUnknown(text) || strings.Contains(text, "{{") {
		return ""
	}
	return text
}

func (r *release) addChart(chart site.Chart) error {
	isHidden := site.IsUnknown(chart.Version) || chart.Version == "" && chart.Digest == "" && r.file.hidesKeys
	if isHidden && chart.Repo != "" {
		return problem.New("", "the version of its chart %s is left to a template", chart.Name).Fix("%s", execRemedy)
	}
	return r.file.scope.AddChart(r.at, chart)
}

// addDependencies adds each as a chart of its own, with the values that it would get as a subchart.
func (r *release) addDependencies(rendering mirror.Rendering, values map[string]any) {
	for _, d := range r.Dependencies {
		chart, err := r.locate(r.expand(d.Chart), r.expand(d.Version))
		if err == nil {
			chart.Rendering = rendering
			chart.Values = subchartValues(values, cmp.Or(d.Alias, chart.Name, path.Base(d.Chart)))
			err = r.addChart(chart)
		}
		if err != nil {
			r.file.fail(r.at, err)
		}
	}
}

func subchartValues(values map[string]any, name string) [][]byte {
	var own site.Values
	fields, _ := values[name].(map[string]any)
	own.Merge(fields)
	if global, ok := values["global"]; ok {
		own.Merge(map[string]any{"global": global})
	}
	return own.Documents()
}
