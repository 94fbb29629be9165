package kustomize

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/api/filters/nameref"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// batchSize is the number of objects in one run of kustomize, besides those that they may refer to.
const batchSize = 12

// referrer is an object, and those whose former names it has somewhere.
type referrer struct {
	*object
	candidates []*object
}

// updateReferences makes the fields that name an object follow it to its new name.
func (s *set) updateReferences() {
	for _, o := range filterObjects(s.objects, (*object).NeedHashSuffix) {
		_ = s.change("its hash", []*object{o}, func(o *object) error { // kustomize would rename it here
			o.StorePreviousId()
			return nil
		})
	}
	referrers := s.referrers()
	for batch := range slices.Chunk(referrers, batchSize) {
		s.updateBatch(batch)
	}
	for _, r := range referrers {
		if r.id().Kind == helmReleaseValues.Kind {
			_ = catchPanic(r.followGeneratedValues) // if it fails, Flux's reader misses the object and says so
		}
	}
}

// updateBatch tries each alone if they fail together, which shows the one at fault.
func (s *set) updateBatch(batch []referrer) {
	if s.stopped() {
		return
	}
	err := catchPanic(func() error { return s.runKustomize(batch) })
	switch {
	case err == nil:
	case len(batch) == 1:
		s.report(batch[0].origin, explain("the names in it cannot be updated", err))
	default:
		for one := range slices.Chunk(batch, 1) {
			s.updateBatch(one)
		}
	}
}

// runKustomize builds a kustomization in memory that only lists the objects. Their annotations tell their former names.
func (s *set) runKustomize(batch []referrer) error {
	var objects []*object
	for _, r := range batch {
		objects = append(objects, r.object)
	}
	for _, r := range batch {
		objects = append(objects, filterObjects(r.candidates, func(o *object) bool { return !slices.Contains(objects, o) })...)
	}
	files, err := s.filesFor(objects, len(batch))
	if err != nil {
		return err
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, "/")
	if err != nil {
		return err
	}
	for i, r := range batch {
		if err := r.adopt(built.GetByIndex(i)); err != nil {
			return err
		}
	}
	return nil
}

// filesFor returns a kustomization in memory that lists objects. The first whole of them are written in full, and
// the others only with the fields that they are found by.
func (s *set) filesFor(objects []*object, whole int) (filesys.FileSystem, error) {
	var stream []byte
	for i, o := range objects {
		text, err := o.textForReferences(i < whole)
		if err != nil {
			return nil, err
		}
		stream = fmt.Appendf(stream, "---\n%s\n", text)
	}
	config, _ := json.Marshal(configuration{NameReference: s.config.NameReference}) // it holds only text
	files := filesys.MakeFsInMemory()
	return files, cmp.Or(
		files.WriteFile("/kustomization.yaml", []byte("{resources: [objects], configurations: [config]}")),
		files.WriteFile("/objects", stream),
		files.WriteFile("/config", config),
	)
}

// hiddenAnnotations would make kustomize drop or rename an object.
var hiddenAnnotations = []string{konfig.IgnoredByKustomizeAnnotation, konfig.ConfigAnnoDomain + "/needsHashSuffix"}

func (o *object) textForReferences(whole bool) ([]byte, error) {
	fields := map[string]any{"apiVersion": o.GetApiVersion(), "kind": o.GetKind()}
	metadata := map[string]any{"name": o.GetName(), "namespace": o.GetNamespace()}
	if whole {
		if err := o.YNode().Decode(&fields); err != nil {
			return nil, err
		}
		metadata, _ = fields["metadata"].(map[string]any)
	}
	annotations := o.GetAnnotations()
	for _, key := range hiddenAnnotations {
		delete(annotations, key)
	}
	metadata["annotations"] = annotations
	fields["metadata"] = metadata
	return json.Marshal(fields)
}

// adopt takes the content of what kustomize has built. It keeps the annotations that were removed, since later batches need them.
func (o *object) adopt(built *resource.Resource) error {
	annotations := merged(o.GetAnnotations(), built.GetAnnotations())
	o.SetYNode(built.YNode())
	return o.SetAnnotations(annotations)
}

var helmReleaseValues = types.FieldSpec{Gvk: resid.Gvk{Kind: "HelmRelease"}, Path: "spec/valuesFrom/name"}

// followGeneratedValues does what the nameReference in Flux's manual does, for those who have none.
func (r referrer) followGeneratedValues() error {
	generated := resmap.New()
	for _, o := range filterObjects(r.candidates, func(o *object) bool { return o.generated }) {
		if err := generated.Append(o.Resource); err != nil {
			return err
		}
	}
	filter := nameref.Filter{Referrer: r.Resource, NameFieldToUpdate: helmReleaseValues, ReferralCandidates: generated}
	for _, kind := range []string{"ConfigMap", "Secret"} {
		filter.ReferralTarget = resid.Gvk{Kind: kind}
		if _, err := filter.Filter(r.nodes()); err != nil {
			return err
		}
	}
	return nil
}
