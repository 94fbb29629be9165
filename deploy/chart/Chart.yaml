apiVersion: v2
name: atoll
description: An OCI registry and Helm repository that mirrors charts with their dependencies and images
type: application
# make dist sets both to Atoll's version. appVersion is the image's tag, here that of make image.
version: 0.0.0
appVersion: local
kubeVersion: ">=1.25.0-0"
home: https://github.com/atoll/atoll
keywords: [registry, helm, mirror, air-gap]
annotations:
  licenses: Apache-2.0
