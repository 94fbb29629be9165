apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: platform, namespace: apps}
spec: {url: "https://charts.example/stable"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: platform, namespace: apps}
spec:
  chart: {spec: {chart: platform, version: "1.x", sourceRef: {kind: HelmRepository, name: platform}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: worker}, spec: {containers: [{name: main, image: 'registry.example/worker:1'}]}}
