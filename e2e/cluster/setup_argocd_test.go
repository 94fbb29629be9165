//go:build cluster

package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/atoll/atoll/e2e/harness"
)

// argoCDsOwn stands in for the two resources that Atoll has patches for.
const argoCDsOwn = `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-tls-certs-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
data: {git.corp: theirs}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: argocd-repo-server, namespace: argocd}
spec:
  replicas: 0
  selector: {matchLabels: {app: repo-server}}
  template:
    metadata: {labels: {app: repo-server}}
    spec:
      containers:
        - {name: server, image: local.test/imported:1}
        - {name: a, image: local.test/imported:1}
        - name: b
          image: local.test/imported:1
          env: [{name: SSL_CERT_FILE, value: /theirs/ca.crt}]
          volumeMounts: [{name: theirs, mountPath: /theirs}]
          securityContext: {readOnlyRootFilesystem: true, runAsUser: 999}
      volumes: [{name: theirs, emptyDir: {}}]
`

const argoCDKustomization = `
resources: [own.yaml, atoll-argocd.yaml]
patches:
  - {path: atoll-argocd-tls-certs.patch, target: {kind: ConfigMap, name: argocd-tls-certs-cm}}
  - {path: atoll-argocd-sidecar-a.patch, target: {kind: Deployment, name: argocd-repo-server}}
  - {path: atoll-argocd-sidecar-b.patch, target: {kind: Deployment, name: argocd-repo-server}}
`

// argoCD is a namespace with the stand-ins, and an Atoll to set up for.
type argoCD struct {
	t     *testing.T
	atoll *Atoll
	sh    *Client
}

type argoCDSetup struct {
	Notes   []struct{ Code string }
	Patches []struct{ Apply, Undo string }
}

func (c argoCD) setup(flags ...string) argoCDSetup {
	c.t.Helper()
	return Decode[argoCDSetup](c.t, c.atoll.Run(append(Args("setup argocd --json"), flags...)...))
}

func (c argoCD) run(commands ...string) string {
	c.t.Helper()
	return c.sh.Run("-ec", strings.Join(commands, "\n"))
}

// own returns the stand-ins as they are now, less what the API server keeps on them.
func (c argoCD) own() string {
	c.t.Helper()
	return c.run(`kubectl get --filename own.yaml --output 'jsonpath={range .items[*]}{.metadata.uid} {.metadata.labels} {.data} {.spec}{"\n"}{end}'`)
}

func (c argoCD) expectOwn(want string) {
	c.t.Helper()
	if diff := cmp.Diff(want, c.own()); diff != "" {
		c.t.Error(diff)
	}
}

func checkArgoCDResources(t *testing.T, k *kubernetes, a *Atoll) {
	t.Helper()
	c := argoCD{t: t, atoll: a, sh: k.client("sh")}
	c.sh.Write("own.yaml", []byte(argoCDsOwn))
	c.run("kubectl create namespace argocd", "kubectl apply --filename own.yaml")
	c.checkApplyingAndRemoving()
	c.checkUpgrading()
}

func (c argoCD) checkApplyingAndRemoving() {
	t := c.t
	dir := filepath.Join(c.sh.Dir, "gitops")
	before := c.own()

	// One sidecar is patched from a file, and the other by a later run's command alone.
	first := c.setup("--sidecar", "a", "--dir", dir)
	later := c.setup(Args("--sidecar b --sidecar mistyped")...)
	c.run(first.Notes[0].Code, first.Patches[0].Apply, first.Patches[1].Apply, later.Patches[0].Apply, later.Patches[1].Apply)
	c.sh.Exit(1, []string{"-c", later.Patches[2].Apply}, "image: Required value")
	patched := c.own()
	Contains(t, patched, `"git.corp":"theirs"`, `"`+nodeIP+`":"-----BEGIN`, "/theirs/ca.crt")
	Lacks(t, patched, "mistyped")

	// A scan of the folder finds only Atoll's own, and the pod needs none of them.
	c.setup("--sidecar", "b", "--dir", dir)
	deleted := c.run("kubectl delete --recursive --filename gitops --output name")
	if diff := cmp.Diff(Args("secret/atoll-charts.test--parts secret/atoll-charts.test--stable"), strings.Fields(deleted)); diff != "" {
		t.Error(diff)
	}
	c.checkSidecarsHaveTheCA()

	c.run(first.Patches[1].Undo)
	Contains(t, c.own(), `"atoll-ca/b"`, `"name":"atoll-ca-b","readOnly"`)
	c.run(later.Patches[1].Undo, first.Patches[0].Undo)
	c.expectOwn(before)

	c.run(`kubectl --namespace argocd patch configmap/argocd-tls-certs-cm --patch '{"data": {"` + nodeIP + `": "of a Git server"}}'`)
	c.sh.Exit(1, []string{"-c", first.Patches[0].Apply}, "has another CA for "+nodeIP)
	Contains(t, c.own(), "of a Git server")

	c.sh.Write("gitops/own.yaml", []byte(argoCDsOwn))
	c.sh.Write("gitops/kustomization.yaml", []byte(argoCDKustomization))
	Contains(t, c.run("kubectl apply --kustomize gitops --dry-run=server --output yaml"),
		"git.corp: theirs", nodeIP+": |", "atoll-ca/a: |", "atoll-ca/b: |", "value: /theirs/ca.crt")
}

// checkSidecarsHaveTheCA runs the repo server's pod, and looks where Go programs do.
func (c argoCD) checkSidecarsHaveTheCA() {
	const scale = "kubectl --namespace argocd scale deployment/argocd-repo-server --replicas "
	ca := c.atoll.Get("/ca.crt")
	c.run(scale + "1")
	for _, container := range []string{"a", "b"} {
		read := "kubectl --namespace argocd exec deployment/argocd-repo-server --container " + container + " -- /busybox cat /etc/pki/tls/certs/atoll-ca.crt"
		Eventually(c.t, "the CA in "+container, func() bool { return c.sh.Try("-c", read).Stdout == ca })
	}
	c.run(scale + "0")
}

// checkUpgrading applies what 0.1.0 wrote, and then today's output with the same field manager.
func (c argoCD) checkUpgrading() {
	const apply = "kubectl apply --server-side --field-manager atoll --filename "
	dir := filepath.Join(c.sh.Dir, "old")
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(Root(), "cmd/atoll/internal/setup/testdata/0.1.0/argocd"))); err != nil {
		c.t.Fatal(err)
	}
	c.run(apply + "old")
	before := c.own()
	Contains(c.t, before, "/etc/atoll/ca.crt")

	written := c.setup("--dir", dir)
	c.sh.Write("printed.yaml", []byte(c.atoll.Run("setup", "argocd")))
	c.run(written.Notes[0].Code, apply+"printed.yaml")
	c.expectOwn(before)
}
