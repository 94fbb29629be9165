package flux

import (
	"fmt"

	"github.com/atoll/atoll/sync/source/internal/kustomize"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// kustomizationSpec is in https://fluxcd.io/flux/components/kustomize/kustomizations/
type kustomizationSpec struct {
	changes
	SourceRef               SourceRef  `json:"sourceRef"`
	Path                    string     `json:"path"`
	TargetNamespace         string     `json:"targetNamespace"`
	NamePrefix              string     `json:"namePrefix"`
	NameSuffix              string     `json:"nameSuffix"`
	Components              []string   `json:"components"`
	IgnoreMissingComponents bool       `json:"ignoreMissingComponents"`
	PostBuild               *postBuild `json:"postBuild"`
}

func (k kustomizationSpec) overlay() kustomize.Overlay {
	overlay := k.changes.overlay()
	overlay.Namespace = k.TargetNamespace
	overlay.NamePrefix = k.NamePrefix
	overlay.NameSuffix = k.NameSuffix
	overlay.Components = k.Components
	overlay.IgnoreMissingComponents = k.IgnoreMissingComponents
	return overlay
}

func readKustomization(s *site.Scope, o *site.Object) error {
	var spec kustomizationSpec
	if err := o.DecodeSpec(&spec); err != nil {
		return err
	}
	dir, err := spec.SourceRef.In(o.Namespace).Path(s, spec.Path)
	if err != nil || s.Excuses(site.At(dir, 0)) {
		return err
	}
	inner, err := s.Enter(fmt.Sprint(o.Kind, " ", o.Namespace, "/", o.Name, " ", dir))
	if inner == nil {
		return err
	}
	holders, err := spec.PostBuild.findHolders(s, o.Namespace)
	if err != nil {
		return err
	}
	objects, err := kustomize.Build(inner, dir, spec.overlay())
	if vars, substitutes := spec.PostBuild.variables(s, holders, objects); substitutes {
		objects = vars.substituteAll(inner, objects)
	}
	inner.Apply(objects...)
	return err
}
