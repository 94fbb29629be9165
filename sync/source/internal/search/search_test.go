package search

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/argocd"
	"github.com/atoll/atoll/sync/source/internal/flux"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// linkTo begins the text of a file that is to be a symbolic link.
const linkTo = "-> "

func pod(image string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: pod}, spec: {containers: [{name: main, image: '" + image + "'}]}}\n"
}

// applying returns a Kustomization that gives TAG a value.
func applying(name, path, tag string) string {
	return fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec: {path: %s, sourceRef: {kind: GitRepository, name: flux-system}, postBuild: {substitute: {TAG: %s}}}
`, name, path, tag)
}

func folderOf(t *testing.T, files sitetest.Files) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "root")
	for name, text := range files {
		file := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if err != nil {
			t.Fatal(err)
		}
		if target, isLink := strings.CutPrefix(text, linkTo); isLink {
			err = os.Symlink(target, file)
		} else {
			err = os.WriteFile(file, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// searched reads all stages of start, as a reading of sources does.
func searched(t *testing.T, files sitetest.Files, start string, skip ...string) sitetest.Result {
	t.Helper()
	cfg, err := config.Load("")
	if err != nil {
		t.Fatal(err)
	}
	dir := folderOf(t, files)
	readers := maps.Clone(flux.Readers)
	maps.Copy(readers, argocd.Readers)
	s := site.New(cfg, readers, nil)
	top := tree.Local(tree.NewFolder(dir), dir, "", &s.Budget).Root()
	scope := s.Scope(t.Context(), config.Source{Skip: skip}, site.Checkout{Start: top.Join(start), Top: top})
	found := Of(scope, top.Join(start))
	found.Plan(top)
	for stage := range Stages {
		found.Read(scope, stage)
		s.Settle(t.Context())
	}
	s.Finish(t.Context())
	return sitetest.Result{Found: s.Found}
}

func TestABaseAndAPatchAreReadOnlyThroughTheirOverlay(t *testing.T) {
	searched(t, sitetest.Files{
		"base/kustomization.yaml":   "resources: [pod.yaml]",
		"base/pod.yaml":             pod("r.example/app:base"),
		"patches/pod.yaml":          pod("r.example/app:patched"),
		"prod/kustomization.yaml":   "{resources: [../base], patches: [{path: ../patches/pod.yaml}]}",
		"unused/kustomization.yaml": "resources: [pod.yaml]",
		"unused/pod.yaml":           pod("r.example/unused:1"),
		"unused/unlisted.yaml":      pod("r.example/unlisted:1"),
	}, ".").Expect(t, "image r.example/app:patched (base/pod.yaml:1)", "image r.example/unused:1 (unused/pod.yaml:1)")
}

func TestAFolderIsReadOnceForEachClusterThatAppliesItAndNotAlone(t *testing.T) {
	files := sitetest.Files{
		"apps/pod.yaml":           pod("r.example/app:${TAG}"),
		"clusters/lab/apps.yaml":  applying("apps", "./apps", "lab"),
		"clusters/prod/apps.yaml": applying("apps", "./apps", "prod"),
	}
	const prod = "image r.example/app:prod (apps/pod.yaml:1)"
	searched(t, files, ".").Expect(t, prod, "image r.example/app:lab (apps/pod.yaml:1)")
	searched(t, files, "clusters/prod").Expect(t, prod)
	searched(t, files, "clusters/prod/apps.yaml").Expect(t, prod)
	searched(t, files, ".", "**/lab").Expect(t, prod, "excused (clusters/lab:1)")
}

func TestAFolderThatIsPointedAtAndNeverReachedIsStillRead(t *testing.T) {
	searched(t, sitetest.Files{
		"cluster.yaml":  strings.Replace(applying("apps", "./apps", "x"), "name: flux-system}", "name: elsewhere}", 1),
		"apps/pod.yaml": pod("r.example/app:1"),
	}, ".").Expect(t, "image r.example/app:1 (apps/pod.yaml:1)", "unresolved (cluster.yaml:1)")
}

func TestTheBootstrapKustomizationChangesItsOwnFolder(t *testing.T) {
	searched(t, sitetest.Files{
		"cluster/kustomization.yaml": "resources: [sync.yaml, pod.yaml]",
		"cluster/sync.yaml":          applying("flux-system", "./cluster", "own"),
		"cluster/pod.yaml":           pod("r.example/app:${TAG}"),
	}, "cluster").Expect(t, "image r.example/app:own (cluster/pod.yaml:1)")
}

func TestFilesOfNoKnownKindArePassedOverAndBrokenOnesAreNot(t *testing.T) {
	searched(t, sitetest.Files{
		"values.yaml":               "image: r.example/values:1",
		"playbook.yml":              "name: {{ item }}: {% x %}",
		"package.json":              "{",
		"README.md":                 pod("r.example/readme:1"),
		".github/pod.yaml":          pod("r.example/hidden:1"),
		"node_modules/lib/pod.yaml": pod("r.example/module:1"),
		"half.yaml":                 "metadata: name: x",
		"shop/compose.yaml":         "services: {web: {image: r.example/web:1}}",
		"chart/Chart.yaml":          "{apiVersion: v2, name: own, version: 1.0.0}",
		"chart/templates/pod.yaml":  pod("{{ .Values.image }}"),
	}, ".").Expect(t, "unresolved (half.yaml:1)", "image r.example/web:1 (shop/compose.yaml:1)", "chart local (chart/Chart.yaml:1)")
}

func TestWhatIsUsedThroughASymbolicLinkIsNotReadAlone(t *testing.T) {
	searched(t, sitetest.Files{
		"base/kustomization.yaml": "resources: [pod.yaml]",
		"base/pod.yaml":           pod("r.example/app:base"),
		"prod/base":               linkTo + "../base",
		"prod/kustomization.yaml": "{resources: [base], images: [{name: r.example/app, newTag: prod}]}",
		"other-name":              linkTo + "base",
		"common/pod.yaml":         pod("r.example/common:${TAG}"),
		"apps/pod.yaml":           linkTo + "../common/pod.yaml",
		"cluster.yaml":            applying("apps", "./apps", "prod"),
	}, ".").Expect(t, "image r.example/app:prod (prod/base/pod.yaml:1)", "image r.example/common:prod (apps/pod.yaml:1)")
}

func TestASymbolicLinkThatLeadsBackUpIsNotFollowed(t *testing.T) {
	searched(t, sitetest.Files{
		"prod/pod.yaml": pod("r.example/prod:1"),
		"prod/self":     linkTo + ".",
		"prod/top":      linkTo + "..",
		"lab/pod.yaml":  pod("r.example/lab:1"),
	}, "prod").Expect(t, "image r.example/prod:1 (prod/pod.yaml:1)")
}

func TestTheLinksOfAMountedVolumeAreFollowed(t *testing.T) {
	searched(t, sitetest.Files{
		"..2026/pod.yaml": pod("r.example/app:1"),
		"..data":          linkTo + "..2026",
		"pod.yaml":        linkTo + "..data/pod.yaml",
	}, ".").Expect(t, "image r.example/app:1 (pod.yaml:1)")
}

func TestASymbolicLinkOutOfTheRootIsNotPassedOverInSilence(t *testing.T) {
	searched(t, sitetest.Files{
		"../outside/pod.yaml": pod("r.example/outside:1"),
		"folder":              linkTo + "../outside",
		"pod.yaml":            linkTo + "../outside/pod.yaml",
		"dangling":            linkTo + "nowhere",
	}, ".").Expect(t, "warning (folder:1)", "unresolved (pod.yaml:1)")
}

func TestABrokenFileIsUnresolvedOnlyIfItMayNameSomething(t *testing.T) {
	const template = "apiVersion: v1\nkind: X\nspec:\n  {% for a in b %}\n  - KEY: x\n  {% endfor %}\n"
	searched(t, sitetest.Files{
		"fixture.yaml":  "colours: [red\n",
		"pool.yaml":     strings.Replace(template, "KEY", "cidr", 1),
		"half.yaml":     "metadata: {name: a\n",
		"workload.yaml": strings.Replace(template, "KEY", "image", 1),
	}, ".").Expect(t, "unresolved (half.yaml:2)", "unresolved (workload.yaml:4)")
}
