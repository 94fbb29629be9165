package config

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	// installGroups are the API groups of the tools that install charts.
	installGroups = []string{
		"helm.toolkit.fluxcd.io", "source.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io", "fluxcd.controlplane.io",
		"kustomize.config.k8s.io", "helm.cattle.io", "helm.k0sproject.io", "config.projectsveltos.io", "k0rdent.mirantis.com",
	}
	// Argo CD shares its group with Argo Rollouts, and charts let values say "kind: Rollout".
	argoCDKinds = []string{"Application", "ApplicationSet", "AppProject"}

	kindPattern = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,62}$`)
)

// checkNotInstall refuses an object that installs a chart, or a List with one. As values
// it would set nothing, and the images found would be those of the chart's defaults.
func (v value) checkNotInstall() error {
	objects := []value{v}
	if v.field("kind").node.Value == "List" {
		objects = v.field("items").items()
	}
	for _, object := range objects {
		kind := object.field("kind").node.Value
		group, _, _ := strings.Cut(object.field("apiVersion").node.Value, "/")
		installs := slices.Contains(installGroups, group) || group == "argoproj.io" && slices.Contains(argoCDKinds, kind)
		if installs && kindPattern.MatchString(kind) {
			return object.errorf("this is a Kubernetes object, of kind %s, and not a chart's values; list its file under sources, or give that to the command as its PATH, in place of the chart", kind)
		}
	}
	return nil
}

// field returns the value of a mapping's own key, or an empty one.
func (v value) field(key string) value {
	if v.node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(v.node.Content, 2) {
			if pair[0].Value == key {
				return v.child(v.key, pair[1])
			}
		}
	}
	return v.child(v.key, &yaml.Node{})
}
