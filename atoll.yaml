# A starter config for `atoll serve` in this folder. Every key is described in docs/configuration.md.

# Point Atoll at the repository that describes your site:
# sources: [./gitops/clusters/prod]

platforms: [linux/amd64, linux/arm64]

charts:
  - repo: oci://ghcr.io/stefanprodan/charts
    name: podinfo

images:
  - registry.k8s.io/pause:3.10
