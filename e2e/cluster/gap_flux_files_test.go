//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

var fluxControllers = Args("source-controller helm-controller kustomize-controller")

// fluxSystem is where flux bootstrap puts Flux's own resources, which Flux then keeps as they are there.
const fluxSystem = "clusters/prod/flux-system"

// fluxFiles returns Flux's part of the repository. The Deployments are those of Flux's own source.
func fluxFiles(t *testing.T, in *internet) map[string]string {
	t.Helper()
	files := map[string]string{
		fluxSystem + "/sync.yaml":          fluxSync,
		fluxSystem + "/kustomization.yaml": fluxKustomization,
		fluxSystem + "/testbed.yaml":       "",
		"clusters/prod/apps.yaml":          fluxApps,
		"flux/releases.yaml":               fmt.Sprintf(fluxReleases, in.apiDigest, strconv.Quote(in.publicKey)),
	}
	for _, name := range fluxControllers {
		deployment, err := os.ReadFile(filepath.Join(ModuleDir(t, name), "config/manager/deployment.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		more := ""
		if name == "source-controller" {
			more = ", --storage-path=/data, --storage-adv-addr=" + sourceControllerName
		}
		files[fluxSystem+"/"+name+".yaml"] = string(deployment)
		files[fluxSystem+"/testbed.yaml"] += fmt.Sprintf(fluxTestbed, name, Program(t, name), more)
	}
	return files
}

const (
	sourceControllerName = "source-controller.flux-system.svc.cluster.local."
	sourceControllerIP   = "203.0.113.90"
)

const fluxKustomization = `namespace: flux-system
resources: [source-controller.yaml, helm-controller.yaml, kustomize-controller.yaml, sync.yaml]
patches:
  - path: testbed.yaml
`

// fluxTestbed runs a controller from the node's disk, in a cluster with no DNS, and has it start, retry and stop quickly.
const fluxTestbed = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s}
spec:
  strategy: {type: Recreate}
  template:
    spec:
      terminationGracePeriodSeconds: 0
      hostAliases:
        - {ip: ` + nodeIP + `, hostnames: [` + atollName + `, ` + gitHost + `]}
        - {ip: ` + sourceControllerIP + `, hostnames: [source-controller.flux-system.svc.cluster.local]}
      volumes: [{name: program, hostPath: {path: %q}}]
      containers:
        - name: manager
          image: ` + emptyImage + `
          command: [/controller]
          args: [--log-encoding=console, --min-retry-delay=500ms, --max-retry-delay=2s, --requeue-dependency=1s%s]
          securityContext: {runAsUser: 65534}
          volumeMounts: [{name: program, mountPath: /controller}]
          resources: null
          livenessProbe: null
          readinessProbe: null
`

const fluxSync = `apiVersion: v1
kind: Service
metadata: {name: source-controller}
spec:
  clusterIP: ` + sourceControllerIP + `
  selector: {app: source-controller}
  ports: [{port: 80, targetPort: http, protocol: TCP}]
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system}
spec: {url: "` + gitURL + `", ref: {branch: main}, interval: 1h}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system}
spec: {path: ./clusters/prod, sourceRef: {kind: GitRepository, name: flux-system}, prune: true, interval: 1h, retryInterval: 2s}
`

const fluxApps = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: releases, namespace: flux-system}
spec: {path: ./flux, sourceRef: {kind: GitRepository, name: flux-system}, prune: true, interval: 1h, retryInterval: 2s}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: web, namespace: flux-system}
spec: {path: ./` + webOverlay + `, sourceRef: {kind: GitRepository, name: flux-system}, prune: true, interval: 1h, retryInterval: 2s}
`

// fluxReleases are in a tenant's namespace, which has nothing of Atoll's.
const fluxReleases = `apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: stable, namespace: apps}
spec:
  url: ` + classicRepository + `
  interval: 1h
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: apps}
spec:
  interval: 1h
  chart:
    spec: {chart: shop, version: 1.x, sourceRef: {kind: HelmRepository, name: stable}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: api, namespace: apps}
spec:
  url: ` + ociRepository + `/api
  ref: {tag: 1.0.0, digest: %q}
  layerSelector: {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip, operation: copy}
  verify: {provider: cosign, secretRef: {name: publisher}}
  interval: 1h
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: api, namespace: apps}
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: api}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: signed, namespace: apps}
spec:
  type: oci
  url: ` + ociRepository + `
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: worker, namespace: apps}
spec:
  interval: 1h
  chart:
    spec:
      chart: worker
      version: 1.x
      sourceRef: {kind: HelmRepository, name: signed}
      verify: {provider: cosign, secretRef: {name: publisher}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: portal, namespace: apps}
spec:
  interval: 1h
  chart:
    spec: {chart: ./` + portalChart + `, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}
---
apiVersion: v1
kind: Secret
metadata: {name: publisher, namespace: apps}
stringData: {cosign.pub: %s}
`
