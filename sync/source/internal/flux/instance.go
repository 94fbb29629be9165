package flux

import (
	"cmp"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// instanceSpec is in https://fluxoperator.dev/docs/crd/fluxinstance/
type instanceSpec struct {
	Sync *struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
		URL  string `json:"url"`
		Ref  string `json:"ref"`
		Path string `json:"path"`
	} `json:"sync"`
}

// readInstance applies the source and the Kustomization that the operator makes of spec.sync.
func readInstance(s *site.Scope, o *site.Object) error {
	var spec instanceSpec
	if err := o.DecodeSpec(&spec); err != nil {
		return err
	}
	s.Warn(o.Origin, problem.New("", "the operator chooses the images of Flux's controllers, so they are not seen").
		Fix("list them under images, as kubectl get fluxinstance -o yaml shows them in status.components"))
	sync := spec.Sync
	if sync == nil {
		return nil
	}
	name := cmp.Or(sync.Name, o.Namespace, BootstrapName)
	source := generated(o, site.Type{Group: SourceGroup, Kind: sync.Kind},
		map[string]any{"name": name, "labels": map[string]any{instanceLabel: cmp.Or(o.Name, "flux")}},
		map[string]any{"url": sync.URL, "ref": map[string]any{"name": sync.Ref, "tag": sync.Ref}}) // each kind reads its own
	kustomization := generated(o, kustomizationType,
		map[string]any{"name": name},
		map[string]any{"path": sync.Path, "sourceRef": map[string]any{"kind": sync.Kind, "name": name}})
	s.Apply(source, kustomization)
	return nil
}
