package operators

import (
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

// Unit is a part of an install that is judged by itself: a chart less its subcharts, or a file.
type Unit struct {
	// Path is the source of its objects, or a folder above that.
	Path string
	// HasCRDs means that it has some, even if none was noted.
	HasCRDs bool
}

// Controller is a workload that the general rule takes for an operator.
type Controller struct {
	scan.Object
	Unit string
}

// Controllers applies the general rule: an operator runs a pod, has custom resources, and may create workloads.
func (in *Install) Controllers(units []Unit) (controllers []Controller) {
	j := newRBACIndex(in, units)
	for _, unit := range units {
		rules := j.unbound[unit.Path]
		var creators []Controller
		for _, w := range j.longRunning[unit.Path] {
			rules = slices.Concat(rules, j.granted[w])
			if slices.ContainsFunc(j.granted[w], rule.createsWorkloads) {
				creators = append(creators, Controller{w.Object, unit.Path})
			}
		}
		if len(creators) == 0 && len(j.longRunning[unit.Path]) > 0 && slices.ContainsFunc(rules, rule.createsWorkloads) {
			creators = []Controller{{j.longRunning[unit.Path][0].Object, unit.Path}}
		}
		if len(creators) > 0 && (unit.HasCRDs || j.hasCustomResources(unit.Path, rules)) {
			controllers = append(controllers, creators...)
		}
	}
	return controllers
}

// rbacIndex has an install sorted by unit.
type rbacIndex struct {
	*Install
	units       map[string]bool
	longRunning map[string][]*workload // by unit
	byAccount   map[string][]*workload // by its name
	granted     map[*workload][]rule
	// unbound holds, by unit, the rules that no rendered pod has. They may be aggregated,
	// bound by the operator itself, or for a pod that it starts.
	unbound map[string][]rule
}

func newRBACIndex(in *Install, units []Unit) *rbacIndex {
	j := &rbacIndex{
		Install:     in,
		units:       map[string]bool{},
		longRunning: map[string][]*workload{},
		byAccount:   map[string][]*workload{},
		granted:     map[*workload][]rule{},
		unbound:     map[string][]rule{},
	}
	for _, unit := range units {
		j.units[unit.Path] = true
	}
	for i := range in.workloads {
		w := &in.workloads[i]
		j.byAccount[w.account.Name] = append(j.byAccount[w.account.Name], w)
		if unit := j.unitOf(w.Source); !w.transient {
			j.longRunning[unit] = append(j.longRunning[unit], w)
		}
	}
	j.bindAll()
	return j
}

func (j *rbacIndex) bindAll() {
	byRole := map[string][]binding{}
	for _, b := range j.bindings {
		byRole[b.RoleRef.Name] = append(byRole[b.RoleRef.Name], b)
		if b.grantsAdmin() {
			j.bind(b, []rule{adminRule})
		}
	}
	for _, r := range j.roles {
		bindings := slices.DeleteFunc(slices.Clone(byRole[r.Metadata.Name]), func(b binding) bool { return !b.grants(r) })
		for _, b := range bindings {
			j.bind(b, r.Rules)
		}
		if len(bindings) == 0 && !r.isForUsers() {
			j.addUnbound(r.source, r.Rules)
		}
	}
}

func (j *rbacIndex) bind(b binding, rules []rule) {
	for _, account := range b.accounts() {
		users := slices.DeleteFunc(slices.Clone(j.byAccount[account.Name]), func(w *workload) bool {
			return !w.account.mayShareNamespace(account)
		})
		for _, w := range users {
			j.granted[w] = append(j.granted[w], rules...)
		}
		if len(users) == 0 {
			j.addUnbound(b.source, rules)
		}
	}
}

func (j *rbacIndex) addUnbound(source string, rules []rule) {
	unit := j.unitOf(source)
	j.unbound[unit] = append(j.unbound[unit], rules...)
}

func (j *rbacIndex) unitOf(source string) string {
	for !j.units[source] && source != path.Dir(source) {
		source = path.Dir(source)
	}
	return source
}

// hasCustomResources counts another unit's CRDs only if that has no controller for them.
func (j *rbacIndex) hasCustomResources(unit string, rules []rule) bool {
	for _, c := range j.crds {
		owner := j.unitOf(c.source)
		near := path.Dir(owner) == path.Dir(unit) || strings.HasPrefix(unit, owner+"/")
		reaches := slices.ContainsFunc(rules, func(r rule) bool {
			return slices.Contains(r.APIGroups, c.group) || near && allows(r.APIGroups)
		})
		if owner == unit || (reaches || strings.HasPrefix(owner, unit+"/")) && len(j.longRunning[owner]) == 0 {
			return true
		}
	}
	return slices.ContainsFunc(rules, rule.ownsCustomResources)
}
