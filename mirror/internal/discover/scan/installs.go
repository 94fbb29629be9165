package scan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// maxUnnamed is the size up to which a ConfigMap or a Secret is kept though no installer names it.
// Those that are picked by label, as Argo CD's clusters are, are small. Dashboards are not.
const maxUnnamed = 32 << 10

// Install is an object that installs others, or that such an object may refer to.
type Install struct {
	Template string
	JSON     json.RawMessage
}

// Installs gathers a release's installers, ConfigMaps and Secrets. Of two with one name it keeps the earlier.
type Installs struct {
	// Namespace is given to the objects that follow, if they have none.
	Namespace string

	objects []Object
	known   map[objectID]bool
	applied []string // the names of the ConfigMaps that some object has for its manifests
}

type objectID struct{ group, kind, namespace, name, holder string }

// Note keeps an object if it is one of those.
func (in *Installs) Note(o Object) {
	holdsValues := o.apiVersion() == "v1" && (o.Kind() == "ConfigMap" || o.Kind() == "Secret")
	if o.Strongest != Pod || o.isTest() {
		return
	}
	in.applied = append(in.applied, o.manifestConfigMaps()...)
	if !holdsValues && !o.isInstaller() {
		return
	}
	group, _, _ := strings.Cut(o.apiVersion(), "/")
	namespace := cmp.Or(o.metadata("namespace"), in.Namespace)
	id := objectID{group, o.Kind(), namespace, cmp.Or(o.metadata("name"), o.metadata("generateName")), o.holder}
	if in.known[id] {
		return
	}
	if in.known == nil {
		in.known = map[objectID]bool{}
	}
	in.known[id] = true
	o.Fields = inNamespace(o.Fields, namespace)
	in.objects = append(in.objects, o)
}

func inNamespace(object map[string]any, namespace string) map[string]any {
	own, _ := object["metadata"].(map[string]any)
	metadata := map[string]any{}
	maps.Copy(metadata, own)
	metadata["namespace"] = namespace
	object = maps.Clone(object)
	object["metadata"] = metadata
	return object
}

// All returns the installers, and then what they may refer to. It returns nothing if there is no installer.
func (in *Installs) All() []Install {
	in.noteApplied()
	var installers, others []Install
	for _, o := range in.objects {
		if o.isInstaller() {
			installers = append(installers, o.install())
		}
	}
	if len(installers) == 0 {
		return nil
	}
	for _, o := range in.objects {
		if o.isInstaller() {
			continue
		}
		other := o.install()
		names := func(installer Install) bool { return bytes.Contains(installer.JSON, []byte(o.metadata("name"))) }
		if len(other.JSON) <= maxUnnamed || slices.ContainsFunc(installers, names) {
			others = append(others, other)
		}
	}
	return append(installers, others...)
}

// noteApplied takes the installers in the ConfigMaps that are manifests.
func (in *Installs) noteApplied() {
	s := New()
	s.OnNested = in.Note
	for _, o := range in.objects {
		if o.Kind() == "ConfigMap" && slices.Contains(in.applied, o.metadata("name")) {
			s.walk(o.Fields["data"], place{holder: &o})
		}
	}
}

func (o Object) install() Install {
	text, _ := json.Marshal(o.Fields) // it was decoded from JSON
	return Install{Template: o.Source, JSON: text}
}
