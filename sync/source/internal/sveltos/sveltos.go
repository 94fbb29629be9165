package sveltos

import (
	"cmp"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/gotemplate"
	"github.com/atoll/atoll/sync/source/internal/site"
)

const group = "config.projectsveltos.io"

// Readers has one for each type that installs something.
var Readers = map[site.Type]site.Reader{
	{Group: group, Kind: "Profile"}:        read,
	{Group: group, Kind: "ClusterProfile"}: read,
}

// Spec is a profile's: https://projectsveltos.io/main/addons/addons/
type Spec struct {
	HelmCharts           []helmChart        `json:"helmCharts"`
	PolicyRefs           []contentRef       `json:"policyRefs"`
	KustomizationRefs    []kustomizationRef `json:"kustomizationRefs"`
	TemplateResourceRefs []resourceRef      `json:"templateResourceRefs"`
	Patches              []patch            `json:"patches"`
	PatchesFrom          []site.DataRef     `json:"patchesFrom"`
}

type patch struct {
	Patch  string          `json:"patch"`
	Target *types.Selector `json:"target"`
}

// Profile is one that is being read, or that another tool makes.
type Profile struct {
	scope *site.Scope
	owner *site.Object
	spec  Spec
	// resources are those of templateResourceRefs that a source has, by their identifiers.
	resources map[string]*site.Object
	cluster   cluster
	// One engine runs templates over the cluster, and the other over a kustomization's values.
	overCluster, overValues *gotemplate.Engine
}

// NewProfile returns the profile that owner is, or stands for. It waits as [site.Scope.Find] does.
func NewProfile(s *site.Scope, owner *site.Object, spec Spec) (*Profile, error) {
	p := &Profile{scope: s, owner: owner, spec: spec, resources: map[string]*site.Object{}}
	p.cluster.profile = p
	var budget gotemplate.Budget
	p.overCluster = gotemplate.New(gotemplate.Dialect{Funcs: p.cluster.functions()}, &budget)
	p.overValues = gotemplate.New(gotemplate.Dialect{}, &budget)
	return p, p.findResources()
}

func read(s *site.Scope, o *site.Object) error {
	var spec Spec
	if err := o.DecodeSpec(&spec); err != nil {
		return err
	}
	p, err := NewProfile(s, o, spec)
	if err != nil {
		return err
	}
	return p.Deploy()
}

// Deploy adds all that the spec lists. Its error is only one for which [site.Waits] is true.
func (p *Profile) Deploy() error {
	if len(p.spec.PatchesFrom) > 0 {
		p.warn(problem.New("", "its patchesFrom are not applied").Fix("if they change an image, list that under images"))
	}
	return cmp.Or(
		site.ReadEach(p.scope, p.owner.Origin, p.spec.HelmCharts, p.deployChart),
		site.ReadEach(p.scope, p.owner.Origin, p.spec.PolicyRefs, p.deployPolicy),
		site.ReadEach(p.scope, p.owner.Origin, p.spec.KustomizationRefs, p.deployKustomization),
	)
}

func (p *Profile) warn(err error) { p.scope.Warn(p.owner.Origin, err) }

func (p *Profile) patches() (patches []types.Patch) {
	for _, given := range p.spec.Patches {
		patches = append(patches, types.Patch{Patch: p.instantiate(given.Patch), Target: given.Target})
	}
	return patches
}

// namespace returns the one that a reference means. That of a managed cluster may be any.
func (p *Profile) namespace(given string) string {
	namespace := p.instantiate(given)
	if p.owner.Kind == "Profile" || namespace == "" {
		return p.owner.Namespace
	}
	if site.IsUnknown(namespace) {
		return ""
	}
	return namespace
}

// findData returns a ConfigMap or a Secret, or nil after it has said what follows from the lack of it.
func (p *Profile) findData(ref site.DataRef) (*site.Object, error) {
	ref.Namespace = p.namespace(ref.Namespace)
	ref.Name = p.instantiate(ref.Name)
	if site.IsUnknown(ref.Name) {
		p.scope.WarnUnseen(p.owner.Origin, ref)
		return nil, nil
	}
	o, err := p.scope.FindData(p.owner.Origin, ref)
	if o == nil && err == nil && ref.IsSecret() {
		p.scope.WarnUnseen(p.owner.Origin, ref)
	}
	return o, err
}

// readData returns the texts in a ConfigMap or a Secret that can be had, instantiated if it asks for that.
func (p *Profile) readData(o *site.Object) map[string]string {
	data := o.Data()
	for key, text := range data {
		switch {
		case site.IsWhollyUnknown(text):
			p.scope.WarnUnseen(p.owner.Origin, site.DataRef{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name})
			delete(data, key)
		case isTemplate(o):
			data[key] = p.instantiate(text)
		}
	}
	return data
}

func isTemplate(o *site.Object) bool {
	return o.Get("metadata", "annotations", "projectsveltos.io/template") != nil
}
