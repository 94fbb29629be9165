package kustomize

import (
	"encoding/json"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
)

// Overlay is what Flux and Argo CD write into a folder's kustomization before they build it.
type Overlay struct {
	// Namespace, NamePrefix and NameSuffix replace the kustomization's own.
	Namespace, NamePrefix, NameSuffix string
	// Images replace the kustomization's entries that have the same names.
	Images  []types.Image
	Patches []types.Patch
	// Components are relative to the folder.
	Components              []string
	IgnoreMissingComponents bool

	CommonLabels, CommonAnnotations map[string]string
}

// Text returns an entry of [mirror.Rendering.Overlays]. It leaves out the components, which are files.
func (o Overlay) Text() []byte {
	var k types.Kustomization
	o.Components = nil
	o.mergeInto(&k)
	return overlayText(k)
}

func overlayText(k types.Kustomization) []byte {
	k.TypeMeta = types.TypeMeta{APIVersion: types.KustomizationVersion, Kind: types.KustomizationKind}
	text, _ := json.Marshal(k) // it holds only text
	return text
}

// mergeInto leaves each of the kustomization's entries at its index, by which its line is found.
func (o Overlay) mergeInto(k *types.Kustomization) {
	setIfGiven(&k.Namespace, o.Namespace)
	setIfGiven(&k.NamePrefix, o.NamePrefix)
	setIfGiven(&k.NameSuffix, o.NameSuffix)
	k.Patches = append(k.Patches, o.Patches...)
	k.Components = append(k.Components, o.Components...)
	k.CommonLabels = merged(k.CommonLabels, o.CommonLabels) //nolint:staticcheck // deprecated, and still in use
	k.CommonAnnotations = merged(k.CommonAnnotations, o.CommonAnnotations)
	for _, image := range o.Images {
		i := slices.IndexFunc(k.Images, func(own types.Image) bool { return own.Name == image.Name })
		if i < 0 {
			k.Images = append(k.Images, image)
		} else {
			k.Images[i] = image
		}
	}
}

func setIfGiven(field *string, value string) {
	if value != "" {
		*field = value
	}
}

func merged(base, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}
