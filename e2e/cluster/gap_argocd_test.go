//go:build cluster

package cluster

import "strings"

const automated = "syncPolicy: {automated: {}}"

// argoCDFiles name a chart in each of Argo CD's ways, in a project that allows no other repository.
func argoCDFiles(in *internet) map[string]string {
	registry := strings.TrimPrefix(ociRepository, "oci://")
	app := func(name, source string) string { return application(name, "site", source, automated) }
	return map[string]string{
		"argocd/project.yaml": project("site", gitURL, classicRepository, partsRepository, registry, ociRepository+"/*"),
		"argocd/shop.yaml":    app("shop", `repoURL: "`+classicRepository+`", chart: shop, targetRevision: "1.*"`),
		"argocd/api.yaml":     app("api", `repoURL: "`+ociRepository+`/api", path: ., targetRevision: "`+in.apiDigest+`"`),
		"argocd/worker.yaml":  app("worker", `repoURL: "`+registry+`", chart: worker, targetRevision: 1.0.0`),
		"argocd/portal.yaml":  app("portal", inGit(portalChart)),
		"argocd/web.yaml":     app("web", inGit(webOverlay)),
	}
}

func inGit(path string) string {
	return `repoURL: "` + gitURL + `", targetRevision: main, path: ` + path
}

func argoCDRunsTheUnchangedRepository(s site) { argoCDRunsTheRepository(s, "--no-proxy "+gitHost) }

func argoCDRunsTheRewrittenRepository(s site) { argoCDRunsTheRepository(s, "") }

func argoCDRunsTheRepository(s site, flags string) {
	c := installArgoCD(s.t, s.kubernetes, s.atoll)
	setup := c.setup(flags)
	if len(setup.Warnings) > 0 {
		s.t.Errorf("setup warns %q", setup.Warnings)
	}
	c.restart(setup.commands()...)
	c.apply(project("default", gitURL), application("site", "default", inGit("argocd"), automated))
	s.awaitPods()
}
