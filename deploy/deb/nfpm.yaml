# The Debian package of make dist. Sources are relative to the repository. Every mode is
# given, since nfpm would take the checkout's, which depend on the umask.
name: atoll
arch: ${ARCH}
version: ${VERSION}
section: admin
priority: optional
maintainer: The Atoll project
homepage: https://github.com/atoll/atoll
description: |-
  OCI registry and Helm repository for air gaps
  Atoll keeps Helm charts, with their dependencies and the container images
  that they need, and serves them to clusters that can reach nothing else.
depends: [passwd]

scripts:
  postinstall: deploy/deb/postinst
  preremove: deploy/deb/prerm
  postremove: deploy/deb/postrm

contents:
  - {src: "bin/linux_${ARCH}/atoll", expand: true, dst: /usr/bin/atoll, file_info: {mode: 0o755}}
  - {src: deploy/systemd/atoll.yaml, dst: /etc/atoll/atoll.yaml, type: config, file_info: &text {mode: 0o644}}
  - {src: deploy/systemd/atoll.service, dst: /usr/lib/systemd/system/atoll.service, file_info: *text}
  - {src: bin/completions/atoll.bash, dst: /usr/share/bash-completion/completions/atoll, file_info: *text}
  - {src: bin/completions/atoll.zsh, dst: /usr/share/zsh/vendor-completions/_atoll, file_info: *text}
  - {src: bin/completions/atoll.fish, dst: /usr/share/fish/vendor_completions.d/atoll.fish, file_info: *text}
  - {src: docs/atoll.schema.json, dst: /usr/share/atoll/atoll.schema.json, file_info: *text}
  - {src: deploy/prometheus/alerts.yaml, dst: /usr/share/atoll/alerts.yaml, file_info: *text}
  - {src: deploy/grafana/dashboard.json, dst: /usr/share/atoll/dashboard.json, file_info: *text}
  - {src: LICENSE, dst: /usr/share/doc/atoll/copyright, file_info: *text}
  - {src: "bin/linux_${ARCH}/NOTICES", expand: true, dst: /usr/share/doc/atoll/NOTICES, file_info: *text}
  - {src: README.md, dst: /usr/share/doc/atoll/README.md, file_info: *text}
  - {src: CHANGELOG.md, dst: /usr/share/doc/atoll/CHANGELOG.md, file_info: *text}
  - {src: "docs/*.{md,png,svg}", dst: /usr/share/doc/atoll/docs/, file_info: *text}
