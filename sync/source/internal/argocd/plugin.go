package argocd

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

type pluginOptions struct {
	Name string `json:"name"`
}

const pluginKind = "ConfigManagementPlugin"

// pluginSpec is that of https://argo-cd.readthedocs.io/en/stable/operator-manual/config-management-plugins/
type pluginSpec struct {
	Version  string        `json:"version"`
	Init     pluginCommand `json:"init"`
	Generate pluginCommand `json:"generate"`
}

type pluginCommand struct {
	Command []string `json:"command"`
	Args    []string `json:"args"`
}

func (c pluginCommand) String() string {
	return strings.TrimSpace(strings.Join(slices.Concat(c.Command, c.Args), " "))
}

var kustomizeBuild = regexp.MustCompile(`^((/bin/)?(ba)?sh -c )?kustomize build( +(\.|--enable-helm|--load-restrictor[= ]\w+))*$`)

func (p pluginSpec) onlyBuilds() bool {
	return p.Init.String() == "" && kustomizeBuild.MatchString(p.Generate.String())
}

// checkPlugin makes a source's plugin unresolved, unless the sources define it as what Atoll does anyway.
// That is still a warning, since the cluster may have been given another definition.
func (app *application) checkPlugin(src *source) {
	if src.Plugin == nil {
		return
	}
	name := src.Plugin.Name
	app.scope.Enqueue(app.Object, func(s *site.Scope, o *site.Object) error {
		definitions, err := pluginsNamed(s, name)
		if err != nil {
			return err
		}
		if len(definitions) == 0 || slices.ContainsFunc(definitions, func(p pluginSpec) bool { return !p.onlyBuilds() }) {
			return problem.New("", "%s makes its manifests, and a source runs no program", strings.TrimSpace("the plugin "+name)).
				Fix("add what argocd app manifests prints to sources, and add %q to skip", o.Origin.Object)
		}
		s.Warn(o.Origin, problem.New("", "the plugin %s is read as kustomize build, which is how the sources define it", name).
			Fix("to need no plugin, set kustomize.buildOptions in argocd-cm"))
		return nil
	})
}

// pluginsNamed looks in ConfigMaps, and in the values of Argo CD's own chart.
func pluginsNamed(s *site.Scope, name string) (specs []pluginSpec, err error) {
	configMaps, err := s.List(site.ConfigMap)
	if err != nil {
		return nil, err
	}
	add := func(plugins map[string]pluginSpec) {
		for defined, spec := range plugins {
			if name == strings.TrimSuffix(defined+"-"+spec.Version, "-") {
				specs = append(specs, spec)
			}
		}
	}
	for _, configMap := range configMaps {
		for _, text := range configMap.Data() {
			add(pluginInFile(text))
		}
	}
	for _, r := range s.Releases() {
		for _, document := range r.Rendering.Values {
			add(pluginsInValues(document))
		}
	}
	return specs, nil
}

func pluginInFile(text string) map[string]pluginSpec {
	var plugin struct {
		Kind     string
		Metadata struct{ Name string }
		Spec     pluginSpec
	}
	if !strings.Contains(text, pluginKind) || site.Unmarshal([]byte(text), &plugin) != nil || plugin.Kind != pluginKind {
		return nil
	}
	return map[string]pluginSpec{plugin.Metadata.Name: plugin.Spec}
}

type chartValues struct {
	Configs struct {
		CMP struct{ Plugins map[string]pluginSpec }
	}
	// Subchart is for a chart of the site's own that depends on Argo CD's.
	Subchart *chartValues `json:"argo-cd"`
}

func pluginsInValues(document []byte) map[string]pluginSpec {
	var values chartValues
	if !bytes.Contains(document, []byte("cmp")) || site.Unmarshal(document, &values) != nil {
		return nil
	}
	if values.Subchart != nil {
		values = *values.Subchart
	}
	return values.Configs.CMP.Plugins
}
