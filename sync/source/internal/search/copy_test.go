package search

import (
	"fmt"
	"testing"

	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

func application(repository, path string) string {
	return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s}, spec: {source: {repoURL: 'https://git.example.com/%s', path: %[1]s}}}", path, repository)
}

func TestACopyWithNoRemoteIsTheRepositoryWhosePathsItHas(t *testing.T) {
	searched(t, sitetest.Files{
		"argo/a.yaml":     application("vendor", "deploy"),
		"argo/b.yaml":     application("site", "shop"),
		"argo/c.yaml":     application("site.git", "blog"),
		"shop/pod.yaml":   pod("r.example/shop:1"),
		"blog/pod.yaml":   pod("r.example/blog:1"),
		"deploy/pod.yaml": pod("r.example/other:1"),
	}, "argo").Expect(t, "image r.example/shop:1 (shop/pod.yaml:1)", "image r.example/blog:1 (blog/pod.yaml:1)", "warning (argo/b.yaml:1)", "unresolved (argo/a.yaml:1)")
}

func TestWhatAGeneratorCopiesShowsTheTopOfACopy(t *testing.T) {
	sitetest.Case{Files: sitetest.Files{
		"apps/pod.yaml": pod("r.example/app:1"),
		"clusters/prod/artifacts.yaml": `{apiVersion: source.extensions.fluxcd.io/v1beta1, kind: ArtifactGenerator, metadata: {name: split},
  spec: {sources: [{alias: all, kind: GitRepository, name: flux-system}], artifacts: [{name: apps, copy: [{from: "@all/apps/**", to: "@artifact/"}]}]}}`,
	}}.Run(t, func(s *site.Scope, top tree.Path) {
		start := top.Join("clusters/prod")
		if got := Of(s, start).Top(start); got != top {
			t.Errorf("the top is %s", got)
		}
	})
}
