//go:build cluster

package cluster

import (
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	. "github.com/atoll/atoll/e2e/harness"
)

const fluxKinds = "kustomizations,helmreleases,helmcharts,helmrepositories,ocirepositories,gitrepositories"

// flux is real Flux, in pods whose Deployments are in the repository.
type flux struct {
	site
	sh *Client
}

// bootstrapFlux does what flux bootstrap does. Flux begins with empty caches, and goes with the subtest.
func bootstrapFlux(s site) flux {
	f := flux{site: s, sh: s.client("sh")}
	f.sh.Write("rights.yaml", []byte(fluxRights))
	install := Args("apply --server-side --field-manager kustomize-controller --filename " + filepath.Join(f.sh.Dir, "rights.yaml"))
	for _, name := range fluxControllers {
		install = append(install, "--filename", filepath.Join(ModuleDir(s.t, name), "config/crd/bases"))
	}
	s.kubectl.Run(install...)
	s.await("wait --for condition=Established --timeout 5s customresourcedefinitions --all")
	s.t.Cleanup(f.uninstall)
	s.await("apply --server-side --field-manager kustomize-controller --kustomize " + filepath.Join(s.repository.git.Dir, fluxSystem))
	f.awaitCondition("flux-system kustomization/releases", "Ready", "True")
	return f
}

const fluxRights = `
apiVersion: v1
kind: Namespace
metadata: {name: flux-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: flux}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: flux-system}]
`

// uninstall leaves what Flux has installed, as flux uninstall does.
func (f flux) uninstall() {
	if f.t.Failed() {
		f.t.Log(f.kubectl.Try(Args("get " + fluxKinds + " --all-namespaces")...).Output())
		f.t.Log(f.kubectl.Try(Args("logs --namespace flux-system --selector app --prefix --tail 40")...).Output())
	}
	f.run("kubectl --namespace flux-system delete deployments,pods,secrets --all",
		"for namespace in flux-system "+appsNamespace+"; do",
		`  kubectl --namespace $namespace patch $(kubectl --namespace $namespace get `+fluxKinds+` --output name) --type merge --patch '{"metadata": {"finalizers": null}}'`,
		"  kubectl --namespace $namespace delete "+fluxKinds+" --all",
		"done")
}

func (f flux) run(commands ...string) {
	f.t.Helper()
	f.sh.Run("-ec", strings.Join(commands, "\n"))
}

// awaitCondition waits until a condition of "NAMESPACE KIND/NAME" holds each of want in its status or its message.
func (f flux) awaitCondition(object, condition string, want ...string) {
	f.t.Helper()
	selected := `.status.conditions[?(@.type=="` + condition + `")]`
	watch := f.kubectl.Background(append(Args("get --watch --namespace "+strings.Replace(object, "/", " --field-selector metadata.name=", 1)),
		"--output", "jsonpath={"+selected+".status} {"+selected+`.message}{"\n\n"}`)...)
	defer watch.Signal(syscall.SIGKILL)
	Eventually(f.t, object+" to be "+condition+" "+strings.Join(want, ", "), func() bool {
		return slices.ContainsFunc(strings.Split(watch.Log(), "\n\n"), func(state string) bool {
			return !slices.ContainsFunc(want, func(text string) bool { return !Holds(state, text) })
		})
	})
}

// reconcile does what flux reconcile does.
func (f flux) reconcile(object string) {
	f.t.Helper()
	request := rand.Text()
	f.kubectl.Run(Args("annotate --overwrite --field-manager flux --namespace " + object + " reconcile.fluxcd.io/requestedAt=" + request)...)
	f.await("wait --timeout 5s --for jsonpath={.status.lastHandledReconcileAt}=" + request + " --namespace " + object)
}

// fluxSetup is what atoll setup flux prints.
type fluxSetup struct {
	Notes   []struct{ Code string }
	Patches []struct{ Path, Apply, Undo string }
}

func (f flux) setup(flags ...string) fluxSetup {
	f.t.Helper()
	return Decode[fluxSetup](f.t, f.atoll.Run(append(Args("setup flux --json"), flags...)...))
}

func (f flux) applyPatches(setup fluxSetup) {
	f.t.Helper()
	for _, patch := range setup.Patches {
		f.run(patch.Apply)
	}
}
