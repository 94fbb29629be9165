//go:build cluster

package cluster

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const (
	operatorImage = "quay.io/team/cache-operator:1.0.0"
	// operandImage is the one in the operator's code.
	operandImage = "quay.io/team/cache-server:7.2"
)

var operatorChart = upstream.Chart{Name: "cache-operator", Version: "1.0.0", Files: map[string]string{
	"crds/cache.yaml": `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.team.test}
spec:
  group: team.test
  scope: Namespaced
  names: {kind: Cache, plural: caches}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`,
	"templates/main.yaml": `
apiVersion: v1
kind: ServiceAccount
metadata: {name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: operator}
rules:
  - {apiGroups: [team.test], resources: [caches], verbs: [list]}
  - {apiGroups: [""], resources: [pods], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: "{{ .Release.Namespace }}"}]
---
apiVersion: v1
kind: Pod
metadata: {name: operator}
spec:
  serviceAccountName: operator
  terminationGracePeriodSeconds: 0
  containers: [{name: main, image: "` + operatorImage + `"}]
`}}

const cacheResource = `{"apiVersion": "team.test/v1", "kind": "Cache", "metadata": {"name": "orders"}}`

func TestARecordedOperatorComesUpAcrossAGap(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		k := startKubernetes(t)
		charts := upstream.Start(t)
		charts.AddChart("stable", operatorChart.Archive())
		images := StartRegistry(t, t.TempDir())
		for image, archive := range map[string]string{
			pauseImage:    busyboxArchive(t, pauseImage, "sleep inf"),
			operandImage:  busyboxArchive(t, operandImage, "httpd -f"),
			operatorImage: programArchive(t, operatorImage, "operator", ""),
		} {
			_, name, _ := strings.Cut(image, "/")
			NewClient(t, "crane").Run("push", archive, images.Host+"/"+name)
		}

		site, host := onNodeIP("https", 5000)
		config := fmt.Sprintf(`
charts: [{repo: "https://charts.test/stable", name: cache-operator}]
upstreams: {charts.test: {url: %q}, quay.io: {url: %[2]q}, registry.k8s.io: {url: %[2]q}}`, charts.URL(), "http://"+images.Host)
		outside := New(t, site, config).Synced()
		Contains(t, outside.Exit(0, Args("verify")).Stderr, "cache-operator", "atoll record")
		Lacks(t, outside.Run("images", "cache-operator"), operandImage)

		k.runOperator(outside, host)
		outside.Stop()
		outside.Run(Args("record -o seen.yaml")...)
		Contains(t, string(outside.Read("seen.yaml")), operandImage, pauseImage)
		Lacks(t, string(outside.Read("seen.yaml")), operatorImage, "sha256:")
		outside.Configure(site, config, "sources: [seen.yaml]")
		outside.Run("sync")
		outside.Run(Args("verify --strict")...)
		outside.Run(Args("export site.tar")...)

		charts.Stop()
		images.Signal(syscall.SIGKILL)
		k.forgetOperator()

		site, host = onNodeIP("https", 5001)
		inside := New(t, site, "offline: true").Start()
		inside.Run("import", filepath.Join(outside.Dir, "site.tar"))
		inside.Run(Args("verify --strict")...)
		k.runOperator(inside, host)
		Contains(t, k.ctr.Run("images", "list", "--quiet"), pauseImage, operatorImage, operandImage)
		Lacks(t, inside.Run("record"), "quay.io", "registry.k8s.io")
	}, "operator")
}

// runOperator installs the operator from a alone, and returns once the pod that it starts is ready.
func (k *kubernetes) runOperator(a *Atoll, host string) {
	k.t.Helper()
	a.Run("setup", "containerd", "--dir", k.hostsDir)
	k.client("helm4").Run("install", "operator", "oci://"+host+"/charts.test/stable/cache-operator", "--ca-file", a.CAFile())
	k.await("apply --filename " + k.kubectl.Write("cache.json", []byte(cacheResource)))
	k.await("wait --for condition=Ready --timeout 5s pod/orders")
}

// forgetOperator leaves the node with no pod, no image and no layer.
func (k *kubernetes) forgetOperator() {
	k.t.Helper()
	k.kubectl.Run(Args("delete cache orders")...)
	k.client("helm4").Run("uninstall", "operator")
	k.kubectl.Run(Args("delete pods --all")...)
	Eventually(k.t, "the pods to end", func() bool { return k.ctr.Run("tasks", "list", "--quiet") == "" })
	k.ctr.Run(append(Args("images remove --sync"), Args(k.ctr.Run("images", "list", "--quiet"))...)...)
	if left := k.ctr.Run("content", "list", "--quiet"); left != "" {
		k.t.Fatalf("the node still has\n%s", left)
	}
}
