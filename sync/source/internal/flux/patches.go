package flux

import (
	"encoding/json"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/atoll/atoll/sync/source/internal/kustomize"
)

// changes are what a Kustomization and a post-renderer can both make to objects.
type changes struct {
	Images  []types.Image `json:"images"`
	Patches []types.Patch `json:"patches"`

	// The APIs before v1 and v2 have these two.
	PatchesStrategicMerge []json.RawMessage `json:"patchesStrategicMerge"`
	PatchesJSON6902       []struct {
		Patch  json.RawMessage `json:"patch"`
		Target *types.Selector `json:"target"`
	} `json:"patchesJson6902"`
}

// overlay has the patches in the order in which kustomize applies the three kinds.
func (c changes) overlay() kustomize.Overlay {
	overlay := kustomize.Overlay{Images: c.Images}
	for _, patch := range c.PatchesStrategicMerge {
		overlay.Patches = append(overlay.Patches, types.Patch{Patch: string(patch)})
	}
	for _, patch := range c.Patches {
		overlay.Patches = append(overlay.Patches, types.Patch{Patch: patch.Patch, Target: patch.Target})
	}
	for _, patch := range c.PatchesJSON6902 {
		overlay.Patches = append(overlay.Patches, types.Patch{Patch: string(patch.Patch), Target: patch.Target})
	}
	return overlay
}
