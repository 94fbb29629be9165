package operators

import (
	"cmp"
	"encoding/json"

	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

// Install gathers what the general rule asks of objects that are installed together. The zero value is empty.
type Install struct {
	crds      []crd
	roles     []role
	bindings  []binding
	workloads []workload
}

type crd struct{ source, group string }

type workload struct {
	scan.Object
	account reference
	// transient means that it ends with the install or the test that runs it.
	transient bool
}

// Note keeps what the rule needs of an object.
func (in *Install) Note(object scan.Object) {
	switch object.Kind() {
	case "CustomResourceDefinition":
		spec, _ := object.Fields["spec"].(map[string]any)
		group, _ := spec["group"].(string)
		in.crds = append(in.crds, crd{object.Source, group})
	case "Role", "ClusterRole":
		r := decode[role](object)
		r.source = object.Source
		in.roles = append(in.roles, r)
	case "RoleBinding", "ClusterRoleBinding":
		b := decode[binding](object)
		b.source = object.Source
		in.bindings = append(in.bindings, b)
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "CronJob":
		in.workloads = append(in.workloads, workload{Object: object, account: accountOf(object)})
	case "Pod", "Job":
		in.workloads = append(in.workloads, workload{Object: object, account: accountOf(object), transient: object.IsHook()})
	}
}

// decode leaves out the fields of a wrong type, for which a cluster would refuse the object.
func decode[T any](object scan.Object) (typed T) {
	text, _ := json.Marshal(object.Fields) // they came from JSON
	_ = json.Unmarshal(text, &typed)
	return typed
}

func accountOf(object scan.Object) reference {
	metadata, _ := object.Fields["metadata"].(map[string]any)
	namespace, _ := metadata["namespace"].(string)
	fields := object.Fields
	for _, key := range []string{"spec", "jobTemplate", "spec", "template", "spec"} {
		if inner, ok := fields[key].(map[string]any); ok {
			fields = inner
		}
	}
	name, _ := fields["serviceAccountName"].(string)
	formerKey, _ := fields["serviceAccount"].(string)
	return reference{Name: cmp.Or(name, formerKey, "default"), Namespace: namespace}
}
