apiVersion: v2
name: atoll
description: An OCI registry and Helm repository that mirrors charts with their dependencies and images
type: application
version: 0.2.0
# The image's tag, here that of make image. make dist sets it to the version.
appVersion: local
kubeVersion: ">=1.25.0-0"
home: https://github.com/atoll/atoll
keywords: [registry, helm, mirror, air-gap]
annotations:
  licenses: Apache-2.0
