package scan

import (
	"maps"
	"strings"

	"github.com/atoll/atoll/config"
)

// isInstaller reports whether the object installs anything.
func (o Object) isInstaller() bool {
	return config.IsInstaller(o.apiVersion(), o.Kind()) || o.hasHelmExtensions()
}

// hasHelmExtensions reports whether the object is a config of k0s that lists charts or their repositories.
func (o Object) hasHelmExtensions() bool {
	isConfig := o.Kind() == "ClusterConfig" && strings.HasPrefix(o.apiVersion(), "k0s.k0sproject.io/")
	return isConfig && lookup(o.Fields, "spec", "extensions", "helm") != nil
}

// installer scans the little of an installer that is not for another render: k0s's config names images of its own.
func (s *Scanner) installer(o Object, at place) {
	if !o.hasHelmExtensions() {
		return
	}
	spec, _ := o.Fields["spec"].(map[string]any)
	spec = maps.Clone(spec)
	delete(spec, "extensions")
	at.holder = nil
	s.object(spec, at.field("spec"))
}

// nestedInstaller reports whether fields are an installer that another object carries, and deals
// with it. A reference to an installer has its kind too, but no spec.
func (s *Scanner) nestedInstaller(fields map[string]any, at place) bool {
	if at.holder == nil || at.secret || fields["spec"] == nil {
		return false
	}
	nested := *at.holder
	nested.Fields = fields
	nested.holder = at.holder.Title()
	if !nested.isInstaller() {
		return false
	}
	if namespace := at.holder.metadata("namespace"); namespace != "" && nested.metadata("namespace") == "" {
		nested.Fields = inNamespace(fields, namespace)
	}
	if s.OnNested != nil {
		s.OnNested(nested)
	}
	s.installer(nested, at)
	return true
}

// manifestConfigMaps returns the names of those that a control plane mounts for its cluster to apply, as k0smotron's do.
func (o Object) manifestConfigMaps() (names []string) {
	volumes, _ := lookup(o.Fields, "spec", "manifests").([]any)
	for _, volume := range volumes {
		if name := scalar(lookup(volume, "configMap", "name")); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// isPassive reports whether nothing applies an object that stands under a key. An annotation or a
// schema only describes, and a ConfigMap counts once an installer refers to it.
func isPassive(fields map[string]any, key string) bool {
	const annotations = "annotations"
	ending := key[max(len(key)-len(annotations), 0):]
	return strings.EqualFold(ending, annotations) || fields["kind"] == "ConfigMap" || strings.HasSuffix(key, "Schema")
}
