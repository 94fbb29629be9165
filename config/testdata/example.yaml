charts:
  - {repo: https://charts.jetstack.io, name: cert-manager, versions: ">=1.16", latest: 2}
