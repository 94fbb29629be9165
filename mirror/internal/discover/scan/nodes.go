package scan

import (
	"slices"

	"github.com/atoll/atoll/config"
)

// nodesOf returns the platforms of the nodes that a pod spec may run on.
func nodesOf(spec map[string]any) config.NodePlatforms {
	return config.NodePlatformsWhere(func(os, architecture string) bool {
		return node{os, architecture}.admits(spec)
	})
}

// node has only a platform. Of any other label it may have what a pod asks for.
type node struct{ os, architecture string }

// admits follows https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/.
func (n node) admits(spec map[string]any) bool {
	if os := scalar(lookup(spec, "os", "name")); os != "" && os != n.os {
		return false
	}
	selector, _ := spec["nodeSelector"].(map[string]any)
	for label, value := range selector {
		if scalar(value) != "" && !n.meets(label, "In", []any{value}) {
			return false
		}
	}
	terms, _ := lookup(spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms").([]any)
	return len(terms) == 0 || slices.ContainsFunc(terms, n.meetsTerm)
}

func (n node) meetsTerm(term any) bool {
	expressions, _ := lookup(term, "matchExpressions").([]any)
	for _, expression := range expressions {
		values, _ := lookup(expression, "values").([]any)
		if !n.meets(scalar(lookup(expression, "key")), scalar(lookup(expression, "operator")), values) {
			return false
		}
	}
	fields, _ := lookup(term, "matchFields").([]any)
	return len(expressions)+len(fields) > 0 // an empty term matches no node
}

func (n node) meets(label, operator string, values []any) bool {
	var own string
	switch label {
	case "kubernetes.io/os", "beta.kubernetes.io/os":
		own = n.os
	case "kubernetes.io/arch", "beta.kubernetes.io/arch":
		own = n.architecture
	case "node.kubernetes.io/windows-build":
		return n.os == "windows" || operator == "NotIn" || operator == "DoesNotExist"
	default:
		return true
	}
	listed := slices.ContainsFunc(values, func(value any) bool { return scalar(value) == own })
	switch operator {
	case "In":
		return listed
	case "NotIn":
		return !listed
	default:
		return true
	}
}
