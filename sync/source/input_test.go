package source

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

const (
	pod     = "{apiVersion: v1, kind: Pod, metadata: {name: pod}, spec: {containers: [{name: main, image: r.example/app:1}]}}"
	cluster = `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps},
  spec: {path: ./apps, sourceRef: {kind: GitRepository, name: flux-system}}}`
	foundPod = "image r.example/app:1 (gitops/apps/pod.yaml:1)"
)

func repository() fstest.MapFS {
	return fstest.MapFS{
		"gitops/clusters/prod/apps.yaml": {Data: []byte(cluster)},
		"gitops/apps/pod.yaml":           {Data: []byte(pod)},
		"gitops/own/Chart.yaml":          {Data: []byte("{apiVersion: v2, name: own, version: 1.0.0}")},
		"gitops/docs/README.md":          {},
	}
}

// load writes files and a config into a new working folder.
func load(t *testing.T, files fstest.MapFS, text string) *config.Config {
	t.Helper()
	t.Chdir(t.TempDir())
	files["atoll.yaml"] = &fstest.MapFile{Data: []byte(text)}
	if err := os.CopyFS(".", files); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load("atoll.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func readAll(t *testing.T, cfg *config.Config, inputs []Input, remote Remote) sitetest.Result {
	t.Helper()
	r := Read(t.Context(), cfg, inputs, remote)
	for len(r.Next(t.Context())) > 0 || len(r.Finish(t.Context())) > 0 {
		continue
	}
	return sitetest.Result{Found: r.Found()}
}

func TestEachFormOfAnEntryIsRead(t *testing.T) {
	for entry, want := range map[string]string{
		"sources: [gitops/clusters/prod]":                        foundPod,
		"sources: [gitops/clusters/prod/apps.yaml]":              foundPod,
		"sources: [{path: gitops/clusters/prod, root: gitops}]":  foundPod,
		"sources: [{path: gitops/clusters, root: .}]":            "unresolved (gitops/clusters/prod/apps.yaml:1)",
		"sources: [{exec: [cat, gitops/apps/pod.yaml]}]":         "image r.example/app:1 (output of cat at atoll.yaml:1:1)",
		"sources: [{exec: [cat, gitops/docs/README.md]}]":        "unresolved (output of cat at atoll.yaml:1)",
		"sources: [{git: 'https://git.example.com/gitops.git'}]": "unresolved (atoll.yaml:1)",
		"sources: [gitops/docs]":                                 "unresolved (atoll.yaml:1)",
		"sources: [nowhere]":                                     "unresolved (atoll.yaml:1)",
		"charts: [{path: gitops/own}]":                           "chart local (atoll.yaml:1)",
	} {
		t.Run(entry, func(t *testing.T) {
			cfg := load(t, repository(), entry)
			readAll(t, cfg, Inputs(cfg), nil).Expect(t, want)
		})
	}
}

func TestTextTakesARootThatIsNotAboveItsFolder(t *testing.T) {
	cfg := load(t, repository(), "")
	in := Input{Source: config.DefaultSource(cfg, config.Position{File: "-"}), Dir: filepath.Dir(cfg.File), Text: []byte(cluster)}
	in.Root = filepath.Join(in.Dir, "gitops")
	readAll(t, cfg, []Input{in}, nil).Expect(t, foundPod)
}

func TestACopyWhoseTopCannotBeSeenAsksForRoot(t *testing.T) {
	cfg := load(t, repository(), "sources: [gitops/clusters/prod]")
	inputs := Inputs(cfg)
	inputs[0].Dir = inputs[0].Path
	readAll(t, cfg, inputs, nil).Expect(t, "unresolved (apps.yaml:1)", "warning (atoll.yaml:1)")
}

// gitRemote has the same files in every repository.
type gitRemote struct {
	Remote
	files fs.FS
}

func (g gitRemote) Git(context.Context, mirror.GitRef) (fs.FS, error) { return g.files, nil }

func TestAFetchedRepositoryMayHaveLinksThatLeadBackUp(t *testing.T) {
	cfg := load(t, fstest.MapFS{}, "sources: [{git: 'https://git.example.com/gitops.git', path: apps}]")
	files := fstest.MapFS{
		"apps/pod.yaml": {Data: []byte(pod)},
		"apps/self":     {Data: []byte("."), Mode: fs.ModeSymlink},
	}
	readAll(t, cfg, Inputs(cfg), gitRemote{files: files}).Expect(t, "image r.example/app:1 (https://git.example.com/gitops.git//apps/pod.yaml:1)")
}
