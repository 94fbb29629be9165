package kustomize

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // the only way to kustomize's transformers
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/atoll/atoll/config/problem"
)

// addTransformers adds them in the order in which kustomize runs them.
//
//nolint:staticcheck // the deprecated keys are still in use
func (l *loader) addTransformers(k *kustomization) {
	for i, patch := range k.PatchesStrategicMerge {
		l.addMergePatch(k.entry(i, "patchesStrategicMerge"), string(patch))
	}
	for i, patch := range k.Patches {
		l.addPatch(k.entry(i, "patches"), patch, patches)
	}
	l.addNames(k)
	l.addMetadata(k)
	for i, patch := range k.PatchesJson6902 {
		l.addPatch(k.entry(i, "patchesJson6902"), patch, patchesJSON6902)
	}
	for i, replica := range k.Replicas {
		l.add(k.entry(i, "replicas"), func(s *set) error { return s.setReplicas(replica, s.fields().Replicas) })
	}
	if len(k.Images) > 0 {
		images := newImageList(k.Images)
		l.add(k.at("images"), func(s *set) error { return s.setImages(images, s.fields().Images) })
	}
	for i, replacement := range k.Replacements {
		l.addReplacements(k.entry(i, "replacements"), replacement)
	}
	l.add(k.elsewhere, (*set).overlayCharts)
	l.addPlugins(k, "transformers", k.Transformers, l.addTransformerPlugin)
	l.addPlugins(k, "validators", k.Validators, ignorePlugin)
}

func (l *loader) addNames(k *kustomization) {
	if namespace := k.Namespace; namespace != "" {
		l.add(k.at("namespace"), func(s *set) error {
			s.forCharts.Namespace = namespace
			t := &builtins.NamespaceTransformerPlugin{FieldSpecs: s.fields().Namespace}
			t.Namespace = namespace
			return s.transform("its namespace", s.all(), t)
		})
	}
	if prefix := k.NamePrefix; prefix != "" {
		l.add(k.at("namePrefix"), func(s *set) error {
			s.forCharts.NamePrefix = prefix
			return s.transform("its namePrefix", s.all(), &builtins.PrefixTransformerPlugin{Prefix: prefix, FieldSpecs: s.fields().NamePrefix})
		})
	}
	if suffix := k.NameSuffix; suffix != "" {
		l.add(k.at("nameSuffix"), func(s *set) error {
			s.forCharts.NameSuffix = suffix
			return s.transform("its nameSuffix", s.all(), &builtins.SuffixTransformerPlugin{Suffix: suffix, FieldSpecs: s.fields().NameSuffix})
		})
	}
}

//nolint:staticcheck // commonLabels is deprecated, and still in use
func (l *loader) addMetadata(k *kustomization) {
	for i, label := range k.Labels {
		l.add(k.entry(i, "labels"), func(s *set) error {
			s.forCharts.Labels = append(s.forCharts.Labels, label)
			specs, err := labelFields(label, s.fields())
			failure := s.transform("its labels", s.all(), &builtins.LabelTransformerPlugin{Labels: label.Pairs, FieldSpecs: specs})
			return cmp.Or(explain("its fields are not valid", err), failure)
		})
	}
	if labels := k.CommonLabels; len(labels) > 0 {
		l.add(k.at("commonLabels"), func(s *set) error {
			s.forCharts.Labels = append(s.forCharts.Labels, types.Label{Pairs: labels, IncludeSelectors: true})
			return s.transform("its commonLabels", s.all(), &builtins.LabelTransformerPlugin{Labels: labels, FieldSpecs: s.fields().CommonLabels})
		})
	}
	if annotations := k.CommonAnnotations; len(annotations) > 0 {
		l.add(k.at("commonAnnotations"), func(s *set) error {
			s.forCharts.CommonAnnotations = annotations
			t := &builtins.AnnotationsTransformerPlugin{Annotations: annotations, FieldSpecs: s.fields().CommonAnnotations}
			return s.transform("its commonAnnotations", s.all(), t)
		})
	}
}

func labelFields(label types.Label, c configuration) (types.FsSlice, error) {
	if label.IncludeSelectors {
		return mergeSpecs(label.FieldSpecs, c.Labels, c.CommonLabels)
	}
	lists := []types.FsSlice{c.Labels}
	if label.IncludeTemplates {
		lists = append(lists, c.TemplateLabels)
	}
	if label.IncludeVolumeClaimTemplates {
		lists = append(lists, c.VolumeClaimTemplateLabels)
	}
	return mergeSpecs(label.FieldSpecs, append(lists, createdIfMissing("metadata/labels", anyKind))...)
}

func (s *set) setReplicas(replica types.Replica, specs types.FsSlice) error {
	targets := s.withID(replica.Name, func(id resid.ResId) bool {
		return id.Name == replica.Name && slices.ContainsFunc(specs, func(spec types.FieldSpec) bool { return id.IsSelected(&spec.Gvk) })
	})
	if len(targets) == 0 && !s.mayLack() {
		return problem.New("", "it sets the replicas of %s, and no workload has that name", replica.Name).Fix("correct the name")
	}
	return s.transform("its count", targets, &builtins.ReplicaCountTransformerPlugin{Replica: replica, FieldSpecs: specs})
}
