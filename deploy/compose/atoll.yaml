# The config of docker-compose.yaml. Atoll sees edits at once, and docs/configuration.md
# describes every key. The files that it names belong in this folder, by relative paths.

# ATOLL_SITE_DIR=~/gitops docker compose up mounts that folder at /site.
# sources: [/site/clusters/prod]

platforms: [linux/amd64, linux/arm64]

charts:
  - repo: oci://ghcr.io/stefanprodan/charts
    name: podinfo
