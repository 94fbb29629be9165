//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-cmp/cmp"

	. "github.com/atoll/atoll/e2e/harness"
)

// own returns the two resources that Atoll has patches for, less what the API server keeps on them.
func (c argoCD) own() string {
	c.t.Helper()
	const fields = `{.metadata.uid} {.metadata.labels} {.data} {.spec}`
	return c.run("kubectl --namespace argocd get configmap/argocd-tls-certs-cm " + repoServer + ` --output 'jsonpath={range .items[*]}` + fields + `{"\n"}{end}'`)
}

func (c argoCD) expectOwn(want string) {
	c.t.Helper()
	if diff := cmp.Diff(want, c.own()); diff != "" {
		c.t.Error(diff)
	}
}

// checkPatchesFitKustomize lists them as their headers say.
func (c argoCD) checkPatchesFitKustomize(setup argoCDSetup) {
	kustomization := "resources: [../argocd, atoll-argocd.yaml]\npatches:\n"
	for _, patch := range setup.Patches {
		_, lines, _ := strings.Cut(string(c.sh.Read("gitops/"+patch.Path)), "#   patches:\n")
		lines, _, _ = strings.Cut(lines, "# With kubectl")
		kustomization += strings.ReplaceAll(lines, "#", "")
	}
	file := c.sh.Write("gitops/kustomization.yaml", []byte(kustomization))
	Contains(c.t, c.run("kubectl apply --kustomize gitops --dry-run=server --output yaml", "rm "+file),
		"atoll: |", "atoll-ca/argocd-repo-server: |", "atoll-ca/"+sidecar+": |", "name: ATOLL_PASSWORD", "name: REDIS_PASSWORD")
}

// checkGuards gives Argo CD settings of the user's own, which no patch is to replace.
func (c argoCD) checkGuards() {
	c.run(`kubectl --namespace argocd patch configmap/argocd-tls-certs-cm --patch '{"data": {"atoll": "of a Git server"}}'`,
		"kubectl --namespace argocd set env "+repoServer+" --containers "+sidecar+" HTTPS_PROXY=http://theirs DOCKER_CONFIG=/theirs")
	before := c.own()
	setup := c.setup("--sidecar mistyped")
	Contains(c.t, string(c.sh.Read("gitops/atoll-argocd-proxy-mistyped.patch")), gitHost) // from an earlier run
	for name, refusal := range map[string]string{
		"tls-certs":        "has another CA for atoll",
		"proxy-" + sidecar: "has another HTTPS_PROXY",
		"login-" + sidecar: "has another DOCKER_CONFIG",
		"sidecar-mistyped": "image: Required value",
	} {
		c.sh.Exit(1, []string{"-c", setup.applying(name)}, refusal)
	}
	c.expectOwn(before)
	c.run(`kubectl --namespace argocd patch configmap/argocd-tls-certs-cm --patch '{"data": null}'`)
}

func (s argoCDSetup) applying(name string) string {
	for _, patch := range s.Patches {
		if patch.Path == fmt.Sprintf("atoll-argocd-%s.patch", name) {
			return patch.Apply
		}
	}
	return "echo there is no patch " + name
}

// checkUpgrading applies what 0.1.0 wrote, and then today's output with the same field manager.
func (c argoCD) checkUpgrading() {
	const apply = "kubectl apply --server-side --field-manager atoll --filename "
	c.run("rm -r gitops")
	if err := os.CopyFS(filepath.Join(c.sh.Dir, "gitops"), os.DirFS(filepath.Join(Root(), "cmd/atoll/internal/setup/testdata/0.1.0/argocd"))); err != nil {
		c.t.Fatal(err)
	}
	c.run(apply + "gitops")
	before := c.own()
	Contains(c.t, before, "/etc/atoll/ca.crt")

	written := c.setup("")
	c.sh.Write("printed.yaml", []byte(c.atoll.Run("setup", "argocd")))
	c.run(written.Notes[0].Code, apply+"printed.yaml")
	c.expectOwn(before)
}
