package bench

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	. "github.com/atoll/atoll/e2e/harness"
)

const (
	smallSiteReleases = 200
	appsPerNamespace  = 20
)

const appObjects = `apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: NAME}
spec: {url: "oci://registry.example/charts/NAME", ref: {tag: 1.0.0}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: NAME}
spec:
  chartRef: {kind: OCIRepository, name: NAME}
  values: {image: {repository: registry.example/NAME, tag: "1"}, ingress: {host: "NAME.${DOMAIN}"}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: NAME}
spec: {template: {spec: {containers: [{name: migrate, image: "registry.example/migrate:1"}]}}}
`

const appOverlay = `resources: [app.yaml]
images: [{name: registry.example/migrate, newTag: NAME}]
patches:
  - target: {kind: HelmRelease}
    patch: |
      - {op: add, path: /spec/interval, value: 1h}
`

const fluxKustomization = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: NAME, namespace: flux-system}
spec:
  path: ./apps/NAME
  sourceRef: {kind: GitRepository, name: flux-system}
  postBuild: {substitute: {DOMAIN: corp.example}}
`

// writeRepository writes a Flux repository with a folder for each app, and a Kustomization for
// each namespace. It returns the folders that Flux would build.
func writeRepository(atoll *Client, releases int) (folders []string) {
	named := func(text, name string) []byte { return []byte(strings.ReplaceAll(text, "NAME", name)) }
	for n := range releases / appsPerNamespace {
		namespace := fmt.Sprint("team", n)
		folder := path.Join("apps", namespace)
		list := "namespace: " + namespace + "\nresources:\n"
		for i := range appsPerNamespace {
			app := fmt.Sprint("app", n*appsPerNamespace+i)
			atoll.Write(path.Join(folder, app, "app.yaml"), named(appObjects, app))
			atoll.Write(path.Join(folder, app, "kustomization.yaml"), named(appOverlay, app))
			list += "  - " + app + "\n"
		}
		atoll.Write(path.Join(folder, "kustomization.yaml"), []byte(list))
		atoll.Write(path.Join("cluster", namespace+".yaml"), named(fluxKustomization, namespace))
		folders = append(folders, path.Join(atoll.Dir, folder))
	}
	return folders
}

func BenchmarkScan(b *testing.B) {
	var folders []string
	scanOf := func(releases int) trial {
		atoll := NewClient(b, "atoll")
		folders = writeRepository(atoll, releases)
		summary := fmt.Sprintf("%s charts and %s images; 0 unresolved", humanize.Comma(int64(releases)), humanize.Comma(int64(2*releases)))
		return func() float64 { return timed(func() { atoll.Exit(0, Args("scan cluster"), summary) }) }
	}
	large := scanOf(10 * smallSiteReleases)
	small := scanOf(smallSiteReleases)
	kustomize := NewClient(b, "kustomize")
	build := func() float64 {
		return timed(func() {
			for _, folder := range folders {
				kustomize.Run("build", folder)
			}
		})
	}
	got := medians(*rounds, small, large, build)
	reportPeers("scan of 200 releases", seconds, got[0], named{"kustomize", got[2]}, named{})
	reportGrowth("scan, of 200 and of 2,000 releases", seconds, got[0], got[1])
}
