//go:build cluster

package cluster

import (
	"fmt"
	"path/filepath"

	. "github.com/atoll/atoll/e2e/harness"
)

// requireLogin closes Atoll to strangers until the subtest ends. The user's password needs escaping in a URL.
func (f flux) requireLogin(mode string) {
	f.configure(mode, "auth: {htpasswd: users, anonymous: none}")
	f.t.Cleanup(func() { f.configure(mode) })
	f.sh.Env = append(f.sh.Env, "ATOLL_USERNAME=dev", "ATOLL_PASSWORD="+Password("dev"))
}

// follow writes what setup gives, and runs the commands of its notes, which apply the resources and make the Secrets.
func (f flux) follow(flags ...string) fluxSetup {
	f.t.Helper()
	setup := f.setup(append(flags, "--dir", filepath.Join(f.sh.Dir, "setup"))...)
	for _, note := range setup.Notes {
		f.run(note.Code)
	}
	return setup
}

func (f flux) logInToTheProxy() fluxSetup {
	f.reconcile("apps helmrepository/stable")
	f.awaitCondition("apps helmrepository/stable", "FetchFailed", "True", "401")

	setup := f.follow("--no-proxy", gitHost)
	f.applyPatches(setup)
	f.awaitRollout()
	for _, object := range []string{"apps helmrepository/stable", "apps ocirepository/api", "apps helmchart/apps-worker", "flux-system kustomization/web"} {
		f.reconcile(object)
		f.awaitCondition(object, "Ready", "True")
	}
	return setup
}

// awaitRollout returns once no controller's pod is of an earlier template.
func (f flux) awaitRollout() {
	f.kubectl.Run(Args("rollout status deployment --namespace flux-system --timeout 150s")...)
}

const tenantsChart = `
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata: {name: %s, namespace: apps}
spec: {chart: worker, sourceRef: {kind: HelmRepository, name: %s}, interval: 1h, %s}
---`

const tenantsArtifact = `
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: %[1]s, namespace: apps}
spec:
  url: oci://` + atollAddress + `/original/` + registryHost + `/charts/api
  ref: {tag: 1.0.0}
  certSecretRef: {name: atoll-ca}
  secretRef: {name: %[1]s}
  verify: {provider: cosign, secretRef: {name: publisher}}
  interval: 1h
---`

// useATenantsResources begins with controllers that have no patch.
func (f flux) useATenantsResources() {
	const (
		rewritten = "atoll-" + registryHost + "--charts"
		original  = "atoll-original--" + registryHost + "--charts"
		verify    = "verify: {provider: cosign, secretRef: {name: publisher}}"
	)
	f.awaitRollout()
	f.follow("--tenant", appsNamespace)
	f.apply(fmt.Sprintf(tenantsChart, "plain", rewritten, "") +
		fmt.Sprintf(tenantsChart, "rewritten", rewritten, verify) +
		fmt.Sprintf(tenantsChart, "original", original, verify) +
		fmt.Sprintf(tenantsArtifact, "atoll-login") +
		fmt.Sprintf(tenantsArtifact, "atoll-registry-login"))
	f.awaitCondition("apps helmchart/plain", "Ready", "True")
	f.awaitCondition("apps ocirepository/atoll-login", "Ready", "False", "UNAUTHORIZED")
	f.awaitCondition("apps ocirepository/atoll-registry-login", "SourceVerified", "True")
	f.awaitCondition("apps helmchart/original", "Ready", "False", "failed to verify", "unknown authority")

	f.applyPatches(f.setup("--via", "address"))
	f.awaitCondition("apps helmchart/original", "SourceVerified", "True")
	f.awaitCondition("apps helmchart/rewritten", "Ready", "False", "signatures")
}

// logInForARewrittenDependency shows that Flux takes the login from the HelmRepository with the dependency's URL.
func (f flux) logInForARewrittenDependency() {
	f.apply(`
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata: {name: portal, namespace: flux-system}
spec: {chart: ./` + portalChart + `, sourceRef: {kind: GitRepository, name: flux-system}, interval: 1h}`)
	f.awaitCondition("flux-system helmchart/portal", "Ready", "False", "needs a login")
	f.follow()
	f.awaitCondition("flux-system helmchart/portal", "Ready", "True")
}

func (f flux) apply(manifest string) {
	f.t.Helper()
	f.kubectl.Run("apply", "--filename", f.sh.Write("manifest.yaml", []byte(manifest)))
}
