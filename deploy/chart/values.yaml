# docs/operations.md has examples.

image:
  # The name in the image's archive. A pod of Atoll's cannot pull this from itself.
  repository: atoll
  # The chart's appVersion, if empty.
  tag: ""
  # Pins the image, whatever the tag says.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one needs config.storage.s3. Pod 0 is then the leader.
replicas: 1

# atoll.yaml, less listen, data and leader, which the chart sets. The service's names are
# added to addresses. Pods reload it, and restart only for a change of storage.s3.
# The image has no programs, so a source cannot be exec. Use git, or a folder under extraVolumes.
# Quote versions, and the ref and the vars of a source.
config: {}

# Files beside atoll.yaml, by name: lists of images, charts' values, a recording, a lock, a CA,
# the public keys of signatures, an OIDC issuer's keys.
files: {}

# Secrets whose keys become files beside atoll.yaml: htpasswd, passwords, S3 keys, tls.crt,
# an SSH key for Git.
secrets: []

# The data folder, with the CAs and the audit log. With S3 it holds only work in progress, and needs no claim.
persistence:
  enabled: true
  # Kubernetes lets no upgrade change these two; edit the claim itself.
  size: 100Gi
  storageClassName: null
  # A claim of your own, such as one restored from a snapshot. For one pod only.
  existingClaim: ""

service:
  type: ClusterIP
  port: 5000
  nodePort: null
  # A fixed address, by which nodes reach Atoll without the cluster's DNS.
  clusterIP: ""
  # With config.transparent, these lead to Atoll too, for clients that DNS sends here under an
  # upstream's name. Add 80 for http:// URLs. Clients that use Atoll as a proxy need none.
  upstreamPorts: [443]
  annotations: {}
clusterDomain: cluster.local

# Each processor may render one chart at a time, in up to 512 MiB.
resources:
  requests: {cpu: 100m, memory: 256Mi}

log:
  level: info
  format: text

# For passwordEnv, or HTTPS_PROXY and NO_PROXY.
env: []

# Default asks the node's DNS, for an online Atoll whose cluster's DNS leads upstreams' names to it.
dnsPolicy: ""
dnsConfig: {}

# Such as a folder for inbox or for sources, or a token with which auth.oidc fetches this
# cluster's keys: {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
extraVolumes: []
extraVolumeMounts: []

# An existing account, for a cloud's workload identity. Atoll needs no rights in the Kubernetes API.
serviceAccountName: ""

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch # or each start would walk the whole store
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
affinity: {}
tolerations: []
priorityClassName: ""

# Replaces RELEASE-atoll as the name of the resources.
fullnameOverride: ""
