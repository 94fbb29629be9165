package rewrite

import (
	"slices"
	"strings"

	"github.com/atoll/atoll/sync/source/internal/flux"
)

const (
	fluxOwnArtifact = "this is taken for the site's own repository, which a sync does not store, so it stays; " +
		"to have Atoll serve it, list it under images and edit the URL"
	fluxNeedsInsecure = "Flux asks a registry over HTTPS, and Atoll's address is plain HTTP; add insecure: true to its spec, or use an https address"
	fluxHasInsecure   = "with insecure: true, Flux may ask Atoll over plain HTTP; remove that"
	fluxHasProvider   = "its provider would log in to a cloud for Atoll's address, and fail; remove it, and give Atoll that login under upstreams"
)

func (p *planner) readFlux() {
	verified := p.verifiedRepositories()
	for _, o := range p.objects.of(flux.HelmRepository, flux.OCIRepository) {
		all := p.objects.versionsOf(o)
		for _, url := range o.get("spec").each("url") {
			if o.kind == flux.OCIRepository && o.name == flux.BootstrapName {
				p.warnUnlessAtAtoll(url, fluxOwnArtifact)
				continue
			}
			l := p.add(url, toCharts)
			l.pinned = isPinned(all) || slices.ContainsFunc(all, func(o *object) bool { return verified[o] })
			p.checkFlux(l, all)
		}
	}
}

func (p *planner) warnUnlessAtAtoll(url value, warning string) {
	if _, ok := p.pathAtAtoll(&link{url: url.String(), kind: toRegistry}); !ok {
		p.warn(url.position(), "%s", warning)
	}
}

// isPinned reports whether an OCIRepository has a digest or is verified.
func isPinned(all versions) bool {
	hasDigest := func(tag value) bool { return strings.Contains(tag.String(), "@") }
	return all.has("spec", "verify") || all.has("spec", "ref", "digest") || slices.ContainsFunc(all.all("spec", "ref", "tag"), hasDigest)
}

// checkFlux notes the fields of a source that do not fit Atoll.
func (p *planner) checkFlux(l *link, all versions) {
	switch insecure := slices.ContainsFunc(all.all("spec", "insecure"), value.isOn); {
	case p.needsPlainHTTP(l) && !insecure:
		l.needs = append(l.needs, fluxNeedsInsecure)
	case l.isOCI() && !p.needsPlainHTTP(l) && insecure:
		l.needs = append(l.needs, fluxHasInsecure)
	}
	if provider := all.first("spec", "provider").String(); provider != "" && provider != "generic" {
		l.needs = append(l.needs, fluxHasProvider)
	}
	for _, key := range []string{"secretRef", "certSecretRef", "proxySecretRef", "serviceAccountName"} {
		// The resources of atoll setup have such names.
		if setting := all.first("spec", key); setting.exists() && !strings.HasPrefix(setting.get("name").String(), "atoll-") {
			l.settings = append(l.settings, key)
		}
	}
	l.remedy = "remove it here, or name what atoll setup flux gives"
}

// verifiedRepositories returns the HelmRepositories of which a chart's signature is checked.
func (p *planner) verifiedRepositories() map[*object]bool {
	verified := map[*object]bool{}
	repositories := p.objects.of(flux.HelmRepository)
	for _, o := range p.objects.of(helmRelease, helmChart) {
		spec := []string{"spec"}
		if o.kind == helmRelease {
			spec = []string{"spec", "chart", "spec"}
		}
		all := p.objects.versionsOf(o)
		if !all.has(append(spec, "verify")...) {
			continue
		}
		for _, ref := range all.all(append(spec, "sourceRef")...) {
			for _, repository := range named(repositories, ref, o.namespace) {
				verified[repository] = true
			}
		}
	}
	return verified
}

// named returns the repositories that a sourceRef may mean. An overlay may move either, so a
// namespace counts only where it finds one.
func named(repositories []*object, ref value, namespace string) []*object {
	if own := ref.get("namespace").String(); own != "" {
		namespace = own
	}
	name := ref.get("name").String()
	found := slices.DeleteFunc(slices.Clone(repositories), func(o *object) bool { return o.name != name })
	if slices.ContainsFunc(found, func(o *object) bool { return o.namespace == namespace && namespace != "" }) {
		return slices.DeleteFunc(found, func(o *object) bool { return o.namespace != namespace && o.namespace != "" })
	}
	return found
}
