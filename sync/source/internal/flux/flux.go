package flux

import (
	"cmp"
	"path"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// The API groups.
const (
	HelmGroup     = "helm.toolkit.fluxcd.io"
	SourceGroup   = "source.toolkit.fluxcd.io"
	operatorGroup = "fluxcd.controlplane.io"
)

// The kinds of source.
const (
	GitRepository    = "GitRepository"
	OCIRepository    = "OCIRepository"
	HelmRepository   = "HelmRepository"
	Bucket           = "Bucket"
	helmChart        = "HelmChart"
	externalArtifact = "ExternalArtifact"
)

var (
	kustomizationType = site.Type{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	generatorType     = site.Type{Group: "source.extensions.fluxcd.io", Kind: "ArtifactGenerator"}
	instanceType      = site.Type{Group: operatorGroup, Kind: "FluxInstance"}
)

// Readers has one for each type that installs or fetches something, in all its API versions.
var Readers = map[site.Type]site.Reader{
	kustomizationType: readKustomization,
	generatorType:     readGenerator,
	instanceType:      readInstance,

	{Group: HelmGroup, Kind: "HelmRelease"}:     readRelease,
	{Group: SourceGroup, Kind: OCIRepository}:   readOCIRepository,
	{Group: SourceGroup, Kind: helmChart}:       readHelmChart,
	{Group: operatorGroup, Kind: "ResourceSet"}: readResourceSet,
}

// Paths returns the clean paths from the repository's root that an object has applied, if its source is that repository.
func Paths(o *site.Object) []string {
	switch o.Type() {
	case kustomizationType:
		if o.String("spec", "sourceRef", "kind") == GitRepository || o.String("spec", "sourceRef", "name") == BootstrapName {
			return []string{fromRoot(o.String("spec", "path"))}
		}
	case instanceType:
		if o.Get("spec", "sync") != nil {
			return []string{fromRoot(o.String("spec", "sync", "path"))}
		}
	case generatorType:
		return copiedPaths(o)
	}
	return nil
}

// fromRoot cleans a path as Flux does, for which neither / nor .. leads out of a source.
func fromRoot(name string) string { return cmp.Or(path.Join("/", name)[1:], ".") }

// generated returns an object that a controller makes for owner. Messages and skip know it as its owner.
func generated(owner *site.Object, t site.Type, metadata, spec map[string]any) *site.Object {
	metadata["namespace"] = owner.Namespace
	fields := map[string]any{"apiVersion": t.Group + "/v1", "kind": t.Kind, "metadata": metadata, "spec": spec}
	o := site.NewObject(fields, owner.Origin)
	o.Origin = owner.Origin
	return o
}
