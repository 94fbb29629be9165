package kustomize

import (
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// These are the fields that kustomize's transformers change by default. Its own lists are not exported,
// so a test compares the outcomes.

var (
	anyKind     = resid.Gvk{}
	pod         = resid.Gvk{Kind: "Pod"}
	controller  = resid.Gvk{Version: "v1", Kind: "ReplicationController"}
	deployment  = resid.Gvk{Kind: "Deployment"}
	replicaSet  = resid.Gvk{Kind: "ReplicaSet"}
	daemonSet   = resid.Gvk{Kind: "DaemonSet"}
	statefulSet = resid.Gvk{Group: "apps", Kind: "StatefulSet"}
	job         = resid.Gvk{Group: "batch", Kind: "Job"}
	cronJob     = resid.Gvk{Group: "batch", Kind: "CronJob"}
	service     = resid.Gvk{Version: "v1", Kind: "Service"}
)

// Some lists take these kinds in any group.
var (
	anyStatefulSet = resid.Gvk{Kind: "StatefulSet"}
	anyJob         = resid.Gvk{Kind: "Job"}
)

var defaults = configuration{
	NamePrefix: changedIfPresent(under("metadata/name"), anyKind),
	NameSuffix: changedIfPresent(under("metadata/name"), anyKind),
	Namespace: slices.Concat(
		createdIfMissing("metadata/name", resid.Gvk{Kind: "Namespace"}),
		createdIfMissing("spec/service/namespace", resid.Gvk{Group: "apiregistration.k8s.io", Kind: "APIService"}),
		changedIfPresent(under("spec/conversion/webhook/clientConfig/service/namespace"), resid.Gvk{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}),
	),
	CommonLabels:              slices.Concat(selectorFields(), metadataFields("labels", statefulSet), claimLabels),
	TemplateLabels:            metadataFields("labels", statefulSet),
	VolumeClaimTemplateLabels: claimLabels,
	CommonAnnotations:         metadataFields("annotations", anyStatefulSet),
	Images:                    imageFields(),
	Replicas:                  createdIfMissing("spec/replicas", controller, deployment, replicaSet, anyStatefulSet),
	VarReference:              varFields(),
}

var claimLabels = createdIfMissing("spec/volumeClaimTemplates[]/metadata/labels", statefulSet)

func metadataFields(key string, stateful resid.Gvk) types.FsSlice {
	return slices.Concat(
		createdIfMissing("metadata/"+key, anyKind),
		createdIfMissing("spec/template/metadata/"+key, controller, deployment, replicaSet, daemonSet, stateful, job),
		createdIfMissing("spec/jobTemplate/metadata/"+key, cronJob),
		createdIfMissing("spec/jobTemplate/spec/template/metadata/"+key, cronJob),
	)
}

func selectorFields() types.FsSlice {
	terms := []string{
		"preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
		"requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels",
	}
	scheduling := slices.Concat(under("affinity/podAffinity", terms...), under("affinity/podAntiAffinity", terms...),
		under("topologySpreadConstraints/labelSelector/matchLabels"))
	return slices.Concat(
		createdIfMissing("spec/selector", service, controller),
		createdIfMissing("spec/selector/matchLabels", deployment, replicaSet, daemonSet, statefulSet),
		changedIfPresent(under("spec/template/spec", scheduling...), resid.Gvk{Group: "apps", Kind: "Deployment"}, statefulSet),
		changedIfPresent(under("spec/selector/matchLabels"), job, resid.Gvk{Group: "policy", Kind: "PodDisruptionBudget"}),
		changedIfPresent(under("spec/jobTemplate/spec/selector/matchLabels"), cronJob),
		changedIfPresent(under("spec", "podSelector/matchLabels", "ingress/from/podSelector/matchLabels", "egress/to/podSelector/matchLabels"),
			resid.Gvk{Group: "networking.k8s.io", Kind: "NetworkPolicy"}),
	)
}

func imageFields() (specs types.FsSlice) {
	inPod := []string{"containers[]/image", "initContainers[]/image", "volumes[]/image/reference"}
	paths := slices.Concat(under("spec", inPod...), under("spec/template/spec", inPod...),
		under("spec/jobTemplate/spec/template/spec/volumes[]/image/reference"))
	for _, path := range paths {
		specs = append(specs, createdIfMissing(path, anyKind)...)
	}
	return specs
}

func varFields() types.FsSlice {
	inContainer := []string{"args", "command", "env/value", "volumeMounts/mountPath"}
	inPod := slices.Concat(under("containers", inContainer...), under("initContainers", inContainer...))
	return slices.Concat(
		changedIfPresent(under("metadata", "labels", "annotations"), anyKind),
		changedIfPresent(under("spec", inPod...), pod),
		changedIfPresent(under("spec/template/spec", inPod...), deployment, replicaSet, daemonSet, anyStatefulSet, anyJob),
		changedIfPresent(under("spec/jobTemplate/spec/template/spec", inPod...), cronJob),
		changedIfPresent(under("spec/volumes/nfs/server"), pod),
		changedIfPresent(under("spec/template/spec/volumes/nfs/server"), deployment, replicaSet, daemonSet, anyJob),
		changedIfPresent(under("spec/nfs/server"), resid.Gvk{Kind: "PersistentVolume"}),
		changedIfPresent(under("spec/template/metadata/annotations"), deployment),
		changedIfPresent(under("spec", "rules/host", "tls/hosts", "tls/secretName"), resid.Gvk{Kind: "Ingress"}),
		changedIfPresent(under("spec/ports", "port", "targetPort"), service),
	)
}

// under returns the paths of some fields of parent, or with none that of parent.
func under(parent string, fields ...string) (paths []string) {
	if len(fields) == 0 {
		return []string{parent}
	}
	for _, field := range fields {
		paths = append(paths, parent+"/"+field)
	}
	return paths
}

// changedIfPresent returns fields that are changed only where they are.
func changedIfPresent(paths []string, kinds ...resid.Gvk) (specs types.FsSlice) {
	for _, kind := range kinds {
		for _, path := range paths {
			specs = append(specs, types.FieldSpec{Gvk: kind, Path: path})
		}
	}
	return specs
}

// createdIfMissing returns a field that is added where it is missing.
func createdIfMissing(path string, kinds ...resid.Gvk) (specs types.FsSlice) {
	for _, kind := range kinds {
		specs = append(specs, types.FieldSpec{Gvk: kind, Path: path, CreateIfNotPresent: true})
	}
	return specs
}
