package operators

import (
	"strings"
	"testing"

	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

func TestAnOperatorRunsAPodHasCustomResourcesAndMayCreateWorkloads(t *testing.T) {
	const (
		definition = "{kind: CustomResourceDefinition, spec: {group: db.example}}"
		manager    = "{kind: Deployment, metadata: {name: m, namespace: a}, spec: {template: {spec: {serviceAccountName: m}}}}"
		web        = "{kind: Deployment, metadata: {name: web}}"
		hook       = "{kind: Job, metadata: {name: h, annotations: {helm.sh/hook: pre-install}}, spec: {template: {spec: {serviceAccountName: h}}}}"
		createPods = "{apiGroups: [''], resources: [pods], verbs: [create]}"
	)
	role := func(rules string) string { return "{kind: ClusterRole, metadata: {name: r}, rules: [" + rules + "]}" }
	bound := func(role, subject string) string {
		return "{kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: " + role + "}, subjects: [" + subject + "]}"
	}
	toManager := bound("r", "{kind: ServiceAccount, name: m, namespace: a}")
	admin := bound("cluster-admin", "{kind: ServiceAccount, name: m}")
	forUsers := strings.Replace(role(createPods), "name: r", "name: r, labels: {rbac.authorization.k8s.io/aggregate-to-edit: 'true'}", 1)
	type units = map[string][]string
	for name, tt := range map[string]struct {
		units units
		want  string
	}{
		"all three":              {units{"app": {definition, web, manager, role(createPods), toManager}}, "app Deployment m"},
		"cluster-admin":          {units{"app": {definition, manager, admin}}, "app Deployment m"},
		"every verb on apps":     {units{"app": {definition, manager, role("{apiGroups: [apps], resources: ['*'], verbs: ['*']}"), toManager}}, "app Deployment m"},
		"a role with no binding": {units{"app": {definition, manager, role(createPods)}}, "app Deployment m"},
		"a group of accounts":    {units{"app": {definition, manager, role(createPods), bound("r", "{kind: Group, name: 'system:serviceaccounts:a'}")}}, "app Deployment m"},
		"CRDs from elsewhere":    {units{"app": {manager, role(createPods + ", {apiGroups: [db.example], resources: [dbs/status], verbs: [patch]}")}}, "app Deployment m"},
		"CRDs from its code":     {units{"app": {manager, role(createPods + ", {apiGroups: [apiextensions.k8s.io], resources: ['*'], verbs: [create]}")}}, "app Deployment m"},
		"CRDs in a subchart":     {units{"app": {manager, role(createPods)}, "app/charts/a": {definition}}, "app Deployment m"},
		"CRDs in a sibling":      {units{"app/charts/a": {definition}, "app/charts/b": {manager, admin}}, "app/charts/b Deployment m"},
		"a parent's binding":     {units{"app": {web, admin}, "app/charts/a": {definition, manager}}, "app/charts/a Deployment m"},

		"CRDs alone":            {units: units{"app": {definition, role(createPods), hook}}},
		"no CRDs":               {units: units{"app": {manager, admin}}},
		"another's CRDs":        {units: units{"app": {manager, admin}, "app/charts/a": {definition, web}}},
		"reading others' kinds": {units: units{"app": {manager, role(createPods + ", {apiGroups: [db.example], resources: [dbs], verbs: [get, watch]}")}}},
		"no right to create":    {units: units{"app": {definition, manager, role("{apiGroups: ['', apps], resources: [pods, deployments], verbs: [list, patch]}")}}},
		"only exec":             {units: units{"app": {definition, manager, role("{apiGroups: [''], resources: [pods/exec], verbs: [create]}")}}},
		"only its own group":    {units: units{"app": {definition, manager, role("{apiGroups: [db.example], resources: ['*'], verbs: ['*']}")}}},
		"only by name":          {units: units{"app": {definition, manager, role("{apiGroups: [apps], resources: [deployments], resourceNames: [m], verbs: ['*']}")}}},
		"a hook's role":         {units: units{"app": {definition, manager, hook, role(createPods), bound("r", "{kind: ServiceAccount, name: h}")}}},
		"a role for users":      {units: units{"app": {definition, manager, forUsers}}},
		"a role for people":     {units: units{"app": {definition, manager, role(createPods), bound("r", "{kind: Group, name: admins}")}}},
		"another namespace's":   {units: units{"app": {bound("admin", "{kind: ServiceAccount, name: m, namespace: b}")}, "app/charts/a": {definition, manager}}},
	} {
		var in Install
		for unit, documents := range tt.units {
			for _, document := range documents {
				object, err := scan.Decode(unit+"/templates/t.yaml on upgrade", document, scan.Pod)
				if err != nil {
					t.Fatal(name, err)
				}
				in.Note(object)
			}
		}
		var got []string
		for _, c := range in.Controllers([]Unit{{Path: "app"}, {Path: "app/charts/a"}, {Path: "app/charts/b"}}) {
			got = append(got, c.Unit+" "+c.Title())
		}
		if strings.Join(got, ", ") != tt.want {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}
