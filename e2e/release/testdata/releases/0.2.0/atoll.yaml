addresses: ["http://atoll.example:5000", "https://inside.example:5000"]
data: ./atoll-data
schedule: "30 2 * * *"
platforms: [linux/amd64]
rewrite: oci
kubeVersion: "1.34"
inbox: ./inbox
gc: {schedule: 24h, grace: 1h, keep: [{match: "team/**", versions: 5}]}
immutable: [team/pushed]
aliases: {extras: "https://charts.example/extras"}
sources:
  - ./site
  - {git: "http://charts.example/platform.git"}
charts:
  - repo: https://charts.example/stable
    name: shop
    versions: ">=1.0"
    latest: 2
    values: [values.yaml, {replicas: 2}]
    images: needed
    skipImages: ["registry.example/debug*"]
  - {repo: "https://charts.example/signed", name: vault}
images:
  - registry.example/pinned@sha256:a6477550b3e9c9da0b6e28d880eb30d8a2cd6e80e2710d1c26027e0fc0d5c25e
  - {repo: registry.example/tool, versions: "~2", latest: 1}
  - registry.example/signed/by-tag:1
  - registry.example/signed/by-bundle:1
  - registry.example/carvel:1
files:
  - https://charts.example/v1/tool
  - https://charts.example/v1/install.yaml?channel=stable
signatures:
  - {match: "registry.example/signed/**", key: cosign.pub}
  - {match: "charts.example/signed/**", keyring: publisher.gpg}
transparent: true
pushTo: [oci://harbor.example/mirror]
onDemand: ["registry.example/open/**", charts.example/open, {files: "charts.example/downloads/**"}]
tagTTL: 5m
upstreams:
  charts.example: {url: "http://charts.example"}
  registry.example: {url: "http://registry.example"}
  harbor.example: {url: "http://harbor.example"}
