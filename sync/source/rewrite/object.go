package rewrite

import (
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/sync/source/internal/argocd"
	"github.com/atoll/atoll/sync/source/internal/flux"
)

// The kinds that have links, or that say something of another's.
const (
	helmRelease    = "HelmRelease"
	helmChart      = "HelmChart"
	application    = "Application"
	applicationSet = "ApplicationSet"
	appProject     = "AppProject"
	secret         = "Secret"
)

// groups has the API group of each such kind.
var groups = map[string]string{
	flux.HelmRepository: flux.SourceGroup,
	flux.OCIRepository:  flux.SourceGroup,
	helmChart:           flux.SourceGroup,
	helmRelease:         flux.HelmGroup,
	application:         argocd.Group,
	applicationSet:      argocd.Group,
	appProject:          argocd.Group,
	secret:              "v1",
}

// object is a Kubernetes object, or a patch for some.
type object struct {
	value
	kind, namespace, name string

	isPatch bool
	// names is set if a patch's target chooses its objects.
	names *regexp.Regexp
}

func objectOf(v value) *object {
	return &object{
		value:     v,
		kind:      v.get("kind").String(),
		namespace: v.get("metadata", "namespace").String(),
		name:      v.get("metadata", "name").String(),
	}
}

// isOurs reports whether its kind is that of Flux or Argo CD, and not another's of the same name.
func (o *object) isOurs() bool {
	group, _, _ := strings.Cut(o.get("apiVersion").String(), "/")
	want, known := groups[o.kind]
	return known && (group == want || group == "" && o.isPatch)
}

// isControllers reports whether Flux or Argo CD acts on it.
func (o *object) isControllers() bool {
	return hasToolsObjects.MatchString(o.get("apiVersion").String())
}

// mayPatch reports whether o may be applied to other. Overlays set namespaces, so those do not tell.
func (o *object) mayPatch(other *object) bool {
	switch {
	case !o.isPatch || o == other:
		return false
	case o.names != nil:
		return o.names.MatchString(other.name)
	default:
		return o.name == other.name
	}
}

// objects are all those under a folder.
type objects struct {
	whole, patches []*object
	// patchFiles are the texts that a kustomization takes for patches.
	patchFiles map[*text]bool
}

// addObjects notes the objects among some documents, and those that they hold.
func (p *planner) addObjects(documents []value) {
	for _, document := range documents {
		o := objectOf(document)
		p.objects.whole = append(p.objects.whole, o)
		p.addHeldBy(o)
	}
}

// addHeldBy notes the objects and the patches in an object.
func (p *planner) addHeldBy(o *object) {
	switch {
	case strings.HasSuffix(o.kind, "List"):
		p.addObjects(o.get("items").items())
	case o.kind == "ResourceSet":
		p.addObjects(o.get("spec", "resources").items())
		p.addObjects(o.get("spec", "resourcesTemplate").embedded())
	case o.kind == "HelmChartInflationGenerator":
		p.addInflated(o.get("repo"))
	case o.kind == "Kustomization":
		p.addPatches(o.get("spec"), "")
	case o.kind == "FluxInstance":
		p.addPatches(o.get("spec", "kustomize"), "")
	case o.kind == helmRelease:
		for _, renderer := range o.get("spec", "postRenderers").items() {
			p.addPatches(renderer.get("kustomize"), "")
		}
	case o.kind == application || o.kind == applicationSet:
		for _, source := range sourcesOf(o) {
			p.addPatches(source.get("kustomize"), "")
		}
	}
}

// sortOutPatches drops the objects that turned out to be patches, and gives a kind to each patch whose target has
// only a name. Call it once all objects are found.
func (all *objects) sortOutPatches() {
	all.whole = slices.DeleteFunc(all.whole, func(o *object) bool { return all.patchFiles[o.in] })
	for _, patch := range all.patches {
		if patch.kind == "" {
			patch.kind = all.onlyKindFor(patch)
		}
	}
	isOthers := func(o *object) bool { return !o.isOurs() }
	all.whole = slices.DeleteFunc(all.whole, isOthers)
	all.patches = slices.DeleteFunc(all.patches, isOthers)
}

// onlyKindFor returns the kind of the objects with a URL that a patch names, or "" if they have several.
func (all *objects) onlyKindFor(patch *object) (kind string) {
	for _, o := range all.whole {
		if !patch.mayPatch(o) || !o.get("spec", "url").exists() && len(sourcesOf(o)) == 0 {
			continue
		}
		if kind != "" && kind != o.kind {
			return ""
		}
		kind = o.kind
	}
	return kind
}

// of returns the objects and the patches of some kinds.
func (all *objects) of(kinds ...string) []*object {
	return slices.DeleteFunc(slices.Concat(all.whole, all.patches), func(o *object) bool { return !slices.Contains(kinds, o.kind) })
}

// versions is an object with its patches, or a patch with its objects and their other patches.
type versions []*object

func (all *objects) versionsOf(o *object) versions {
	found := versions{o}
	if o.isPatch {
		for _, whole := range all.whole {
			if whole.kind == o.kind && o.mayPatch(whole) {
				found = append(found, whole)
			}
		}
	}
	patched := slices.Clone(found)
	for _, patch := range all.patches {
		if patch.kind == o.kind && patch != o && slices.ContainsFunc(patched, patch.mayPatch) {
			found = append(found, patch)
		}
	}
	return found
}

// all returns the values that the versions have under some keys.
func (vs versions) all(keys ...string) (values []value) {
	for _, o := range vs {
		if v := o.get(keys...); v.exists() {
			values = append(values, v)
		}
	}
	return values
}

func (vs versions) has(keys ...string) bool { return len(vs.all(keys...)) > 0 }

// first returns the object's own value under some keys, or else that of another version.
func (vs versions) first(keys ...string) value { return append(vs.all(keys...), value{})[0] }
