package overlay

import (
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// JoinObjects reports whether what becomes of one object may depend on another, so that
// [Overlays.Apply] needs all the objects of a render at once.
func (overlays Overlays) JoinObjects() bool {
	return slices.ContainsFunc(overlays, func(k types.Kustomization) bool {
		return slices.ContainsFunc(k.Replacements, func(r types.ReplacementField) bool { return r.Source != nil })
	})
}

// withSourcesIn leaves out the replacements that read another of the kustomization's resources,
// and reports whether one of them would have changed an object.
func (overlays Overlays) withSourcesIn(objects []map[string]any) (kept Overlays, lacksSource bool) {
	var ids []resid.ResId
	for _, object := range objects {
		if matters(object) {
			ids = append(ids, idOf(object))
		}
	}
	for _, k := range overlays {
		ids = append(ids, renamed(ids, k)...)
		isTarget := func(target *types.TargetSelector) bool {
			return target != nil && target.Select != nil && selectsAny(target.Select.ResId, ids)
		}
		k.Replacements = slices.DeleteFunc(slices.Clone(k.Replacements), func(r types.ReplacementField) bool {
			missing := r.Source != nil && !selectsAny(r.Source.ResId, ids)
			lacksSource = lacksSource || missing && slices.ContainsFunc(r.Targets, isTarget)
			return missing
		})
		kept = append(kept, k)
	}
	return kept, lacksSource
}

// renamed returns the further names by which a replacement may know objects.
func renamed(ids []resid.ResId, k types.Kustomization) (more []resid.ResId) {
	for _, id := range ids {
		old := id
		id.Name = k.NamePrefix + id.Name + k.NameSuffix
		if k.Namespace != "" {
			id.Namespace = k.Namespace
		}
		if id != old && !slices.Contains(ids, id) {
			more = append(more, id)
		}
	}
	return more
}

func selectsAny(selector resid.ResId, ids []resid.ResId) bool {
	return slices.ContainsFunc(ids, func(id resid.ResId) bool { return id.IsSelectedBy(selector) })
}

func idOf(object map[string]any) (id resid.ResId) {
	apiVersion, _ := object["apiVersion"].(string)
	metadata, _ := object["metadata"].(map[string]any)
	id.Group, id.Version = resid.ParseGroupVersion(apiVersion)
	id.Kind, _ = object["kind"].(string)
	id.Name, _ = metadata["name"].(string)
	id.Namespace, _ = metadata["namespace"].(string)
	return id
}
