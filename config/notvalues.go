package config

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

var kindPattern = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,62}$`)

// checkNotInstall refuses an object that installs a chart, or a List with one. As values
// it would set nothing, and the images found would be those of the chart's defaults.
func (v value) checkNotInstall() error {
	objects := []value{v}
	if v.field("kind").node.Value == "List" {
		objects = v.field("items").items()
	}
	for _, object := range objects {
		kind := object.field("kind").node.Value
		apiVersion := object.field("apiVersion").node.Value
		installs := IsInstaller(apiVersion, kind) || strings.HasPrefix(apiVersion, "kustomize.config.k8s.io/")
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
