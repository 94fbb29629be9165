package overlay

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
)

// Overlays are kustomizations that name no file, the innermost first.
type Overlays []types.Kustomization

// The keys that may stand in an overlay. Any other may open a file or a URL, or run a program.
var (
	applied = []string{
		"namespace", "namePrefix", "nameSuffix", "labels", "commonLabels", "commonAnnotations",
		"patches", "patchesStrategicMerge", "patchesJson6902", "images", "replacements",
	}
	// These have no bearing on images, and replicas would fail for want of its target.
	ignored = []string{"apiVersion", "kind", "metadata", "replicas", "sortOptions", "buildMetadata", "generatorOptions"}
)

var errNotInline = errors.New("has a patch or a replacement that is not inline, or is not valid")

// Parse reads the text of each overlay. Its errors quote none of it.
func Parse(texts [][]byte) (overlays Overlays, err error) {
	for i, text := range texts {
		k, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("post-renderer or kustomization %d %w; correct it", i+1, err)
		}
		overlays = append(overlays, k)
	}
	return overlays, nil
}

func parse(text []byte) (k types.Kustomization, err error) {
	if k.Unmarshal(text) != nil {
		return k, errors.New("is not a valid kustomization")
	}
	k.FixKustomization()
	k, err = onlyApplied(k)
	if err != nil {
		return k, err
	}
	if namesFile(k) {
		return k, errNotInline
	}
	k.Patches, err = targetedPatches(k)
	k.PatchesStrategicMerge = nil //nolint:staticcheck // deprecated, and still in use
	return k, err
}

func onlyApplied(k types.Kustomization) (kept types.Kustomization, err error) {
	var fields map[string]json.RawMessage
	if err := convert(k, &fields); err != nil {
		return kept, err
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch {
		case slices.Contains(ignored, key):
			delete(fields, key)
		case !slices.Contains(applied, key):
			return kept, fmt.Errorf("has `%s`, which cannot be applied to a rendered chart", key)
		}
	}
	return kept, convert(fields, &kept)
}

func convert(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to)
}

//nolint:staticcheck // the deprecated keys are still in use
func namesFile(k types.Kustomization) bool {
	return slices.ContainsFunc(k.Patches, func(p types.Patch) bool { return p.Path != "" }) ||
		slices.ContainsFunc(k.PatchesJson6902, func(p types.Patch) bool { return p.Path != "" || p.Target == nil }) ||
		slices.ContainsFunc(k.Replacements, func(r types.ReplacementField) bool { return r.Path != "" })
}

// targetedPatches gives each strategic merge patch a target. One that has none fails unless
// its object is there, and that may well be among the other resources of the kustomization.
func targetedPatches(k types.Kustomization) (targeted []types.Patch, err error) {
	var patches []types.Patch
	for _, text := range k.PatchesStrategicMerge { //nolint:staticcheck // deprecated, and still in use
		patches = append(patches, types.Patch{Patch: string(text)})
	}
	for _, patch := range append(patches, k.Patches...) {
		if patch.Target != nil {
			targeted = append(targeted, patch)
			continue
		}
		parts, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes([]byte(patch.Patch))
		if err != nil {
			return nil, errNotInline
		}
		for _, part := range parts {
			target := &types.Selector{ResId: part.OrgId()}
			target.Name = regexp.QuoteMeta(target.Name)
			targeted = append(targeted, types.Patch{Patch: strings.TrimSpace(part.MustString()), Target: target, Options: patch.Options})
		}
	}
	return targeted, nil
}
