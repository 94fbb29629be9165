package operators

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

// Install gathers what the general rule asks of objects that are installed together. By that rule,
// an operator runs a pod, has custom resources, and may create workloads. The zero value is empty.
type Install struct {
	crds      []crd
	roles     []role
	bindings  []binding
	workloads []workload
}

type crd struct{ source, group string }

type workload struct {
	scan.Object
	account string
	// passing means that it ends with the install or the test that runs it.
	passing bool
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
		in.workloads = append(in.workloads, workload{Object: object, account: accountOf(object), passing: object.IsHook()})
	}
}

// decode leaves out the fields of a wrong type, for which a cluster would refuse the object.
func decode[T any](object scan.Object) (typed T) {
	text, _ := json.Marshal(object.Fields) // they came from JSON
	_ = json.Unmarshal(text, &typed)
	return typed
}

func accountOf(object scan.Object) string {
	fields := object.Fields
	for _, key := range []string{"spec", "jobTemplate", "spec", "template", "spec"} {
		if inner, ok := fields[key].(map[string]any); ok {
			fields = inner
		}
	}
	for _, key := range []string{"serviceAccountName", "serviceAccount"} {
		if name, _ := fields[key].(string); name != "" {
			return name
		}
	}
	return "default"
}

// Unit is a part of an install that is judged by itself: a chart less its subcharts, or a file.
type Unit struct {
	// Path is what the sources of its objects begin with.
	Path string
	// HasCRDs means that it has some, even if none was noted.
	HasCRDs bool
}

// Controller is the workload of a unit that the rule takes for an operator.
type Controller struct {
	Unit     string
	Workload scan.Object
}

// Operators returns a controller for each of units that the rule holds for. Parents stand before their subcharts.
func (in *Install) Operators(units []Unit) (controllers []Controller) {
	j := judge{Install: in, units: units}
	for _, unit := range units {
		own := j.workloadsOf(unit.Path)
		if len(own) == 0 {
			continue
		}
		rules := j.rulesOf(unit.Path)
		if slices.ContainsFunc(rules, rule.createsWorkloads) && (unit.HasCRDs || j.hasCustomResources(unit.Path, rules)) {
			controllers = append(controllers, Controller{Unit: unit.Path, Workload: own[0].Object})
		}
	}
	return controllers
}

type judge struct {
	*Install
	units []Unit
}

func (j judge) unitOf(source string) string {
	for _, unit := range slices.Backward(j.units) {
		if isWithin(source, unit.Path) {
			return unit.Path
		}
	}
	return ""
}

func isWithin(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }

// workloadsOf returns those that stay.
func (j judge) workloadsOf(unit string) []workload {
	return slices.DeleteFunc(slices.Clone(j.workloads), func(w workload) bool { return w.passing || j.unitOf(w.Source) != unit })
}

// rulesOf returns what the workloads of a unit may do.
func (j judge) rulesOf(unit string) (rules []rule) {
	for _, r := range j.roles {
		bindings := slices.DeleteFunc(slices.Clone(j.bindings), func(b binding) bool { return !b.grants(r) })
		// One with no binding may be aggregated, or bound by the operator itself.
		unbound := len(bindings) == 0 && !r.isForUsers() && j.unitOf(r.source) == unit
		if unbound || slices.ContainsFunc(bindings, func(b binding) bool { return j.serves(b, unit) }) {
			rules = append(rules, r.Rules...)
		}
	}
	for _, b := range j.bindings {
		if b.grantsAdmin() && j.serves(b, unit) {
			rules = append(rules, adminRule)
		}
	}
	return rules
}

// serves reports whether a binding is for a workload of the unit. So is one of its own for an
// account that no rendered pod has, as a pod that the operator starts may.
func (j judge) serves(b binding, unit string) bool {
	for _, account := range b.accounts() {
		has := func(w workload) bool { return w.account == account }
		if slices.ContainsFunc(j.workloadsOf(unit), has) || j.unitOf(b.source) == unit && !slices.ContainsFunc(j.workloads, has) {
			return true
		}
	}
	return false
}

// hasCustomResources counts another unit's CRDs only if that has no controller for them.
func (j judge) hasCustomResources(unit string, rules []rule) bool {
	for _, c := range j.crds {
		owner := j.unitOf(c.source)
		reaches := slices.ContainsFunc(rules, func(r rule) bool { return allows(r.APIGroups, c.group) })
		if owner == unit || (isWithin(owner, unit) || reaches) && len(j.workloadsOf(owner)) == 0 {
			return true
		}
	}
	return slices.ContainsFunc(rules, rule.ownsCustomResources)
}
