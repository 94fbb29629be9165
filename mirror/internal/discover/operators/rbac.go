package operators

import (
	"regexp"
	"slices"
	"strings"
)

// reference names an object.
type reference struct{ Kind, Name, Namespace string }

// mayShareNamespace allows for templates that leave the namespace to Helm.
func (r reference) mayShareNamespace(other reference) bool {
	return r.Namespace == other.Namespace || r.Namespace == "" || other.Namespace == ""
}

// role is a Role or a ClusterRole.
type role struct {
	source string

	Kind     string
	Metadata struct {
		reference
		Labels map[string]any
	}
	Rules []rule
}

// https://kubernetes.io/docs/reference/access-authn-authz/rbac/#user-facing-roles
var aggregatedToUsers = regexp.MustCompile(`/aggregate-to-(admin|edit|view)$`)

func (r role) isForUsers() bool {
	for label := range r.Metadata.Labels {
		if aggregatedToUsers.MatchString(label) {
			return true
		}
	}
	return false
}

// binding is a RoleBinding or a ClusterRoleBinding.
type binding struct {
	source string

	Metadata, RoleRef reference
	Subjects          []reference
}

func (b binding) grants(r role) bool {
	return b.RoleRef.Kind == r.Kind && b.RoleRef.Name == r.Metadata.Name &&
		(r.Kind == "ClusterRole" || b.Metadata.mayShareNamespace(r.Metadata.reference))
}

// grantsAdmin reports whether it grants one of the cluster's own roles that may create workloads.
func (b binding) grantsAdmin() bool {
	return b.RoleRef.Kind == "ClusterRole" && slices.Contains([]string{"cluster-admin", "admin", "edit"}, b.RoleRef.Name)
}

// accounts returns the service accounts among the subjects. A group of them is like one that no pod names.
func (b binding) accounts() (accounts []reference) {
	for _, subject := range b.Subjects {
		if subject.Kind == "ServiceAccount" || strings.HasPrefix(subject.Name, "system:serviceaccount") {
			accounts = append(accounts, subject)
		}
	}
	return accounts
}

type rule struct {
	APIGroups, Resources, ResourceNames, Verbs []string
}

var adminRule = rule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}}

// allows reports whether one of a rule's lists covers any of wanted.
func allows(list []string, wanted ...string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return item == "*" || slices.Contains(wanted, item) })
}

// creates is false for a rule with names, which no request to create meets.
func (r rule) creates(resources ...string) bool {
	return len(r.ResourceNames) == 0 && allows(r.Verbs, "create") && allows(r.Resources, resources...)
}

func (r rule) createsWorkloads() bool {
	return allows(r.APIGroups, "", "apps", "batch", "extensions") &&
		r.creates("pods", "deployments", "statefulsets", "daemonsets", "replicasets", "jobs", "cronjobs")
}

// ownsCustomResources reports whether the rule is that of a controller whose CRDs come from
// another chart, or from its own code. A right to everything tells nothing.
func (r rule) ownsCustomResources() bool {
	if slices.Contains(r.APIGroups, "apiextensions.k8s.io") && r.creates("customresourcedefinitions") {
		return true
	}
	reports := slices.ContainsFunc(r.Resources, func(resource string) bool {
		return resource == "*" || strings.HasSuffix(resource, "/status") || strings.HasSuffix(resource, "/finalizers")
	})
	return slices.ContainsFunc(r.APIGroups, isCustomGroup) && allows(r.Verbs, "update", "patch") && (reports || allows(r.Verbs, "watch"))
}

func isCustomGroup(group string) bool {
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io") && !strings.HasSuffix(group, ".openshift.io")
}
