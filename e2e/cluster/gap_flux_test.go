//go:build cluster

package cluster

import (
	"bytes"
	"path/filepath"
	"regexp"

	. "github.com/atoll/atoll/e2e/harness"
)

func fluxRunsTheUnchangedRepository(s site) {
	f := bootstrapFlux(s)
	f.expectNothingInstalled("dial tcp")

	own := f.podTemplates()
	f.applyPatches(f.setup("--no-proxy", gitHost))
	f.expectTheSite()

	// Flux still reaches Git, and leaves the patches when it puts its own Deployments right.
	patched := f.podTemplates()
	f.reconcile("flux-system gitrepository/flux-system")
	f.reconcile("flux-system kustomization/flux-system")
	f.awaitCondition("flux-system gitrepository/flux-system", "Ready", "True")
	f.awaitCondition("flux-system kustomization/flux-system", "Ready", "True", s.repository.revision())
	if now := f.podTemplates(); now != patched {
		s.t.Errorf("Flux has changed its pods from\n%s\nto\n%s", patched, now)
	}

	f.requireLogin("transparent: true")
	setup := f.logInToTheProxy()
	for _, patch := range setup.Patches {
		f.run(patch.Undo)
	}
	if now := f.podTemplates(); now != own {
		s.t.Errorf("Flux's pods were\n%s\nand with the patches undone are\n%s", own, now)
	}
	f.useATenantsResources()
}

// Here the patch is committed, so Flux applies it to itself.
func fluxRunsTheRewrittenRepository(s site) {
	f := bootstrapFlux(s)
	f.expectNothingInstalled("certificate signed by unknown authority")

	git := s.repository.git
	kustomization := fluxKustomization
	for _, patch := range f.setup("--dir", filepath.Join(git.Dir, fluxSystem)).Patches {
		kustomization += listedPatch(git.Read(fluxSystem + "/" + patch.Path))
	}
	git.Write(fluxSystem+"/kustomization.yaml", []byte(kustomization))
	s.repository.commit("Trust Atoll")
	f.reconcile("flux-system gitrepository/flux-system")

	f.expectTheSite()
	Lacks(s.t, f.podTemplates(), "PROXY")

	f.requireLogin("transparent: false")
	f.logInForARewrittenDependency()
}

// listedPatch returns the entry under patches that a patch's header gives.
func listedPatch(patch []byte) string {
	entry := regexp.MustCompile(`#   (  - path: .*\n)#   (.*\n)`).FindSubmatch(patch)
	return string(bytes.Join(entry[1:], nil))
}

// expectNothingInstalled is the control: without Atoll's settings, each way to fetch fails for this reason.
func (f flux) expectNothingInstalled(reason string) {
	f.t.Helper()
	for _, object := range []string{
		"apps helmrepository/stable", "apps helmchart/apps-worker", "flux-system helmchart/apps-portal", "flux-system kustomization/web",
	} {
		f.awaitCondition(object, "Ready", "False", reason)
	}
	if pods := f.kubectl.Run("get", "pods", "--namespace", appsNamespace, "--output", "name"); pods != "" {
		f.t.Fatalf("there are pods already:\n%s", pods)
	}
}

func (f flux) expectTheSite() {
	f.t.Helper()
	f.awaitPods()
	f.awaitCondition("apps ocirepository/api", "SourceVerified", "True")
	f.awaitCondition("apps helmchart/apps-worker", "SourceVerified", "True")
}

func (f flux) podTemplates() string {
	return f.kubectl.Run(Args("get deployments --namespace flux-system --output jsonpath={.items[*].spec.template}")...)
}
