package setup

import "slices"

const (
	fluxCAPatch    = "atoll-flux-ca"
	fluxProxyPatch = "atoll-flux-proxy"

	// fluxContainer is the one container of every controller.
	fluxContainer = "manager"
)

// fluxPatch is for the controllers that fetch. helm-controller gets its charts from source-controller.
func fluxPatch(name, text string) patchSpec {
	return patchSpec{
		name:   name,
		text:   text,
		target: object{apiVersion: "apps/v1", kind: "Deployment", name: "source-controller"},
		others: []string{"kustomize-controller", "image-reflector-controller"},
		// Where Flux manages itself, it takes out the fields of any manager whose name begins with kubectl.
		flags: []string{"--field-manager", "atoll"},
	}
}

func (p *plan) patchFlux() {
	p.patchFluxCA()
	if !p.viaProxy() {
		p.warnOfFluxLogin()
		return
	}
	if p.site.Login {
		p.note("Before you apply the patch for the proxy, put its login in a Secret:", p.proxyLoginCommand())
	}
	p.patchFluxProxy()
	p.adaptToDir = func(*record) []File {
		p.opts.NoProxy = append(p.noProxyOfPatch(fluxProxyPatch), p.opts.NoProxy...)
		p.Patches = slices.DeleteFunc(p.Patches, func(patch Patch) bool { return patch.Path == fluxProxyPatch+patchExtension })
		p.patchFluxProxy()
		p.warnOfGit("Flux")
		return slices.Clone(p.Files)
	}
	if p.Dir == "" {
		p.warnOfGit("Flux")
	}
}

// patchFluxCA adds to the system's roots, which a certSecretRef extends in turn. That field is not enough:
// it reaches neither a HelmRepository's verify, nor a remote file, nor a dependency that has no HelmRepository.
func (p *plan) patchFluxCA() {
	spec := fluxPatch(fluxCAPatch, "Flux needs this patch for a chart with verify, and for whatever names "+p.Server+" without the Secret "+caResource+".")
	if p.transparent() {
		spec.text = "Flux needs this patch to trust Atoll under the upstreams' names."
	}
	if roots := p.podRoots(); roots != "" {
		spec.change, spec.undo = caChange(fluxContainer, roots)
		p.patch(spec)
	}
}

// patchFluxProxy does not reach a source that has a proxySecretRef, which keeps its own proxy. Git over SSH takes
// none. The controllers read the proxy's login at their start, and need a restart when its Secret changes.
func (p *plan) patchFluxProxy() {
	spec := fluxPatch(fluxProxyPatch, "Flux needs this patch to fetch through Atoll.")
	spec.change, spec.undo = p.proxyChange(fluxContainer, p.noProxy())
	proxies := p.getPresent(spec, `jsonpath={..env[?(@.name=="HTTPS_PROXY")]}`)
	spec.guard = unlessAnother(proxies, p.at.Host, "Flux has another HTTPS_PROXY, which this patch would replace; remove that first")
	p.patch(spec)
}

func (p *plan) warnOfFluxLogin() {
	if p.transparent() && p.site.Login {
		p.warn("with --via dns, Flux has no login for the upstreams' names; use --via proxy")
	}
}
