# What common operators start that no render of their charts shows. doc.go says how it is used.
# Entries are sorted by name. `go test ./mirror/internal/discover/operators` checks them.
#
# - name: NAME               what people call the operator
#
#   Which chart is meant. It may be a subchart, at any depth and under an alias. The first entry that fits counts.
#   charts: [NAME]           the name in Chart.yaml is one of these,
#   home: [TEXT]             and Chart.yaml's home or one of its sources holds one of these,
#   mentions: [TEXT]         and one of these, such as an API group, stands in the chart's own templates/ or crds/,
#   versions: RANGE          and its version is in this range. Any other chart is left to the general rule.
#                            Give `home`, `mentions` or both, so that a stranger's chart of that name does not fit.
#
#   Images that follow from the chart's version or values. They count as `referenced`.
#   images:
#     - template: TEXT       as in the chart's own templates: .Chart, .Values, .Files, Sprig, include and tpl.
#                            .Defaults is the chart's values.yaml, to tell what the user has changed.
#                            It gives references with a tag or a digest, with white space between them, or none
#                            under an `if`. If it fails or prints anything else, the chart gets the warning.
#       versions: RANGE      optional: the chart's versions that this holds for
#       source: URL          where the maker says so
#
#   Names that look whole in the render, but to which the operator adds a part. They are left out.
#   notImages:               as `images`, with each name in full
#
#   Whether that is all. Give one of these two:
#   complete: URL            the render and `images` show all, as can be seen there. The chart gets no warning.
#   runs: [PATH]             optional, beside `complete`: nor do plain manifests whose controller's image has a path that ends so
#   starts:                  what else it starts. The chart is complete where none of these holds.
#     - what: PHRASE         ends the sentence "it starts images that no render shows: ..."
#       if: PIPELINE         optional, as in {{ if PIPELINE }}: the values that this holds for
#       versions: RANGE      optional
#       source: URL
#
#   Images that follow from a custom resource, in a render or in a source. They count as `referenced`.
#   A field that spells a whole image, such as spec.imageName, needs no entry. An entry may have only these.
#   resources:
#     - group: GROUP
#       kinds: [KIND]
#       template: TEXT       as above, but over the object (.kind, .spec) and with no chart
#       source: URL

- name: Actions Runner Controller
  charts: [actions-runner-controller, gha-runner-scale-set-controller]
  home: [github.com/actions/actions-runner-controller, github.com/actions-runner-controller]
  # The default runner and Docker images are among its arguments, and a listener runs the controller's own image.
  complete: https://github.com/actions/actions-runner-controller/tree/gha-runner-scale-set-0.14.2/controllers

- name: Altinity ClickHouse operator
  charts: [altinity-clickhouse-operator]
  home: [github.com/Altinity/clickhouse-operator]
  starts:
    - what: ClickHouse, its Keeper and a log sidecar, in images of its own choice where your resources name none
      source: https://github.com/Altinity/clickhouse-operator/blob/release-0.25.6/pkg/model/chi/config/const.go

- name: Argo CD
  charts: [argo-cd]
  mentions: [argoproj.io]
  # It applies your manifests, and builds no container of its own.
  complete: https://github.com/argoproj/argo-cd/tree/master/controller
  runs: [argoproj/argocd]

- name: Argo Rollouts
  charts: [argo-rollouts]
  mentions: [rollouts.argoproj.io]
  # Its ReplicaSets and Jobs are copies of your templates.
  complete: https://github.com/argoproj/argo-rollouts/tree/v1.9.0/rollout
  runs: [argoproj/argo-rollouts]

- name: Argo Workflows
  charts: [argo-workflows]
  mentions: [--executor-image]
  # To the containers that a workflow names, it adds only the executor.
  complete: https://github.com/argoproj/argo-workflows/blob/v4.0.6/workflow/controller/workflowpod.go

- name: Calico
  charts: [tigera-operator]
  mentions: [operator.tigera.io]
  images:
    # Before 3.27.2, some charts held the operator of an earlier Calico. After 3.32, the components are regrouped.
    - versions: ">=3.27.2 <3.33"
      template: |
        {{ $in := .Values.installation }}
        {{ $names := list "node" "cni" "typha" "kube-controllers" }}
        {{ if ne $in.flexVolumePath "None" }}{{ $names = append $names "pod2daemon-flexvol" }}{{ end }}
        {{ if ne $in.kubeletVolumePluginPath "None" }}{{ $names = concat $names (list "csi" "node-driver-registrar") }}{{ end }}
        {{ if (.Values.goldmane).enabled }}{{ $names = append $names "goldmane" }}{{ end }}
        {{ if (.Values.whisker).enabled }}{{ $names = concat $names (list "whisker" "whisker-backend") }}{{ end }}
        {{ if .Values.apiServer.enabled }}
          {{ $names = append $names "apiserver" }}
          {{/* These take the API server's place in a cluster that has the v3 CRDs. */}}
          {{ if semverCompare ">=3.32-0" .Chart.Version }}{{ $names = append $names "webhooks" }}{{ end }}
        {{ end }}
        {{ $registry := ternary "quay.io" "docker.io" (semverCompare ">=3.30.4-0" .Chart.Version) }}
        {{ $registry = $in.registry | default "" | trimPrefix "UseDefault" | default $registry | trimSuffix "/" }}
        {{ $path := $in.imagePath | default "" | trimPrefix "UseDefault" | default "calico" | trimSuffix "/" }}
        {{ $prefix := $in.imagePrefix | default "" | trimPrefix "UseDefault" }}
        {{ range $names }}{{ $registry }}/{{ $path }}/{{ $prefix }}{{ . }}:{{ $.Chart.AppVersion }} {{ end }}
      source: https://github.com/tigera/operator/tree/v1.42.3/pkg/components
  starts:
    - what: Calico's components
      versions: "<3.27.2 || >=3.33"
      source: &calico https://github.com/tigera/operator/blob/master/pkg/components/calico.go
    - what: the Calico that is built into the operator's version that you chose
      if: ne .Values.tigeraOperator.version .Defaults.tigeraOperator.version
      source: *calico
    - what: what your own Installation asks for
      if: not .Values.installation.enabled
      source: *calico
    - what: the images for Windows, FIPS, certificate management or Calico Enterprise
      if: >-
        or (eq (.Values.installation.calicoNetwork).windowsDataplane "HNS") (eq .Values.installation.fipsMode "Enabled")
        .Values.installation.certificateManagement (ne (.Values.installation.variant | default "Calico") "Calico")
      source: *calico
  resources:
    - group: operator.tigera.io
      kinds: [GatewayAPI, Istio, ManagementClusterConnection]
      template: '{{ fail "only the operator knows their images" }}'
      source: *calico

- name: cert-manager
  charts: [cert-manager]
  home: [cert-manager.io, github.com/jetstack/cert-manager]
  mentions: [acme.cert-manager.io]
  images:
    - versions: <1.11
      template: quay.io/jetstack/cert-manager-acmesolver:{{ .Values.image.tag | default .Chart.AppVersion }}
      source: https://github.com/cert-manager/cert-manager/blob/v1.10.0/cmd/controller/app/options/options.go
  # The controller starts only the ACME solver, whose image is one of its arguments since 1.11.
  complete: https://github.com/cert-manager/cert-manager/blob/v1.21.1/pkg/issuer/acme/http/pod.go
  runs: [jetstack/cert-manager-controller]

- name: Cilium
  charts: [cilium]
  home: [cilium.io]
  starts:
    # In other versions its operator builds no pod.
    - what: ztunnel
      versions: ">=1.19 <1.19.2"
      if: eq .Values.encryption.type "ztunnel"
      source: https://github.com/cilium/cilium/pull/43763

- name: CloudNativePG
  charts: [cloudnative-pg]
  mentions: [postgresql.cnpg.io]
  starts:
    - what: PostgreSQL and PgBouncer, in versions of its own choice where a Cluster or a Pooler names no image
      source: https://github.com/cloudnative-pg/cloudnative-pg/blob/v1.30.0/pkg/versions/versions.go

- name: Crossplane
  charts: [crossplane]
  home: [crossplane.io]
  starts:
    - what: your providers and functions, and the packages that they depend on
      source: https://github.com/crossplane/crossplane/tree/v2.3.4/internal/controller/pkg/resolver

- name: Crunchy Postgres
  charts: [pgo]
  mentions: [postgres-operator.crunchydata.com]
  # Each default image is one of its variables.
  complete: https://github.com/CrunchyData/postgres-operator/blob/v5.8.5/internal/config/config.go

- name: Elastic Cloud on Kubernetes
  charts: [eck-operator]
  mentions: [elasticsearch.k8s.elastic.co]
  starts:
    - what: Elasticsearch, Kibana and the rest, in the versions that your resources give
      source: &elastic https://github.com/elastic/cloud-on-k8s/blob/v3.5.0/pkg/controller/common/container/container.go
  resources:
    - group: elasticsearch.k8s.elastic.co
      kinds: [Elasticsearch]
      source: *elastic
      template: &stack |
        {{ $version := semver .spec.version }}
        {{ $paths := dict
          "Agent" (ternary "beats/elastic-agent" "elastic-agent/elastic-agent" (lt $version.Major 9))
          "ApmServer" "apm/apm-server"
          "Beat" (print "beats/" .spec.type)
          "Elasticsearch" "elasticsearch/elasticsearch"
          "EnterpriseSearch" "enterprise-search/enterprise-search"
          "Kibana" "kibana/kibana"
          "Logstash" "logstash/logstash" }}
        {{ if not .spec.image }}docker.elastic.co/{{ get $paths .kind }}:{{ $version }}{{ end }}
        {{ if ((.spec.monitoring).metrics).elasticsearchRefs }}docker.elastic.co/beats/metricbeat:{{ $version }}{{ end }}
        {{ if ((.spec.monitoring).logs).elasticsearchRefs }}docker.elastic.co/beats/filebeat:{{ $version }}{{ end }}
    - {group: agent.k8s.elastic.co, kinds: [Agent], template: *stack, source: *elastic}
    - {group: apm.k8s.elastic.co, kinds: [ApmServer], template: *stack, source: *elastic}
    - {group: beat.k8s.elastic.co, kinds: [Beat], template: *stack, source: *elastic}
    - {group: enterprisesearch.k8s.elastic.co, kinds: [EnterpriseSearch], template: *stack, source: *elastic}
    - {group: kibana.k8s.elastic.co, kinds: [Kibana], template: *stack, source: *elastic}
    - {group: logstash.k8s.elastic.co, kinds: [Logstash], template: *stack, source: *elastic}

- name: Envoy Gateway
  charts: [gateway-helm]
  home: [gateway.envoyproxy.io]
  images:
    # Given an image with no tag, the chart's helper adds the one that the controller has built in.
    - versions: ">=1.8"
      template: |
        {{ if not .Values.global.images.envoyProxy.image }}
          {{ $global := dict "images" (dict "envoyProxy" (dict "image" "docker.io/envoyproxy/envoy")) }}
          {{ include "eg.envoyProxy.image" (dict "Values" (dict "global" $global)) }}
        {{ end }}
      source: https://github.com/envoyproxy/gateway/blob/v1.9.0/charts/gateway-helm/templates/_helpers.tpl
  starts:
    - what: an Envoy for each Gateway
      versions: <1.8
      source: &envoy https://github.com/envoyproxy/gateway/blob/v1.9.0/api/v1alpha1/shared_types.go
    - what: the Envoy that is built into the controller's version that you chose
      versions: ">=1.8"
      if: not (or .Values.global.images.envoyProxy.image (include "eg.image" . | contains (print ":" .Chart.AppVersion)))
      source: *envoy

- name: Flux
  charts: [flux2]
  mentions: [toolkit.fluxcd.io]
  # It applies your manifests, and builds no container of its own.
  complete: https://fluxcd.io/flux/components/
  runs: [fluxcd/kustomize-controller, fluxcd/helm-controller, fluxcd/source-controller, fluxcd/notification-controller]

- name: Flux Operator
  charts: [flux-operator]
  mentions: [fluxcd.controlplane.io]
  starts:
    - what: Flux's controllers, in the versions of the distribution that your FluxInstance selects
      source: https://github.com/controlplaneio-fluxcd/flux-operator/blob/v0.58.1/internal/builder/images.go

- name: Grafana Operator
  charts: [grafana-operator]
  mentions: [grafana.integreatly.org]
  starts:
    - what: Grafana, in a version of its own choice where your resource gives none
      source: &grafana https://github.com/grafana/grafana-operator/blob/v5.24.0/controllers/reconcilers/grafana/deployment_reconciler.go
  resources:
    - group: grafana.integreatly.org
      kinds: [Grafana]
      template: |
        {{ if not .spec.external }}
          {{ if not (regexMatch "[:/@]" .spec.version) }}docker.io/grafana/grafana:{{ end }}{{ .spec.version }}
        {{ end }}
      source: *grafana

- name: Istio
  charts: [istiod]
  home: [github.com/istio/istio]
  images:
    - template: |
        {{/* This file lays the values over a profile and the defaults. */}}
        {{ if semverCompare ">=1.21-0" .Chart.Version }}{{ $_ := include (print .Template.BasePath "/zzz_profile.yaml") . }}{{ end }}
        {{ $global := .Values.global }}
        {{ $tag := toString $global.tag }}
        {{ with (((.Values.meshConfig).defaultConfig).image).imageType | default $global.proxy.variant | default $global.variant }}
          {{ $tag = print (regexReplaceAll "-(distroless|debug)$" $tag "") "-" . | trimSuffix "-default" }}
        {{ end }}
        {{ if contains "/" $global.proxy.image }}{{ $global.proxy.image }}{{ else }}{{ $global.hub }}/{{ $global.proxy.image }}:{{ $tag }}{{ end }}
      source: https://github.com/istio/istio/blob/1.30.3/pkg/kube/inject/inject.go
  starts:
    - what: agentgateway
      if: or (.Values.env).PILOT_ENABLE_AGENTGATEWAY ((.Values.pilot).env).PILOT_ENABLE_AGENTGATEWAY
      source: https://github.com/istio/istio/blob/1.30.3/manifests/charts/istio-control/istio-discovery/files/agentgateway.yaml

- name: KEDA
  charts: [keda]
  mentions: [keda.sh]
  # Its Jobs are copies of your templates.
  complete: https://github.com/kedacore/keda/blob/v2.20.2/pkg/scaling/executor/scale_jobs.go

- name: Longhorn
  charts: [longhorn]
  home: [github.com/longhorn/longhorn]
  # Each is an argument of the manager, or a variable of the driver's deployer.
  complete: https://github.com/longhorn/longhorn/blob/v1.12.1/deploy/longhorn-images.txt

- name: MariaDB Operator
  charts: [mariadb-operator]
  mentions: [RELATED_IMAGE_MARIADB]
  # Each default image is one of its variables.
  complete: https://github.com/mariadb-operator/mariadb-operator/blob/v26.6.0/pkg/environment/environment.go

- name: MinIO Operator
  charts: [operator, minio-operator]
  mentions: [minio.min.io]
  starts:
    - what: a sidecar for each Tenant, and MinIO and KES where a Tenant names no image
      source: https://github.com/minio/operator/tree/v7.1.1/pkg/resources/statefulsets

- name: NVIDIA GPU Operator
  charts: [gpu-operator]
  home: [github.com/NVIDIA/gpu-operator]
  notImages:
    - template: |
        {{ range list .Values.driver .Values.gds .Values.gdrcopy .Values.vgpuManager }}
          {{ if and . .version }}{{ .repository }}/{{ .image }}:{{ .version }}{{ end }}
        {{ end }}
      source: &nvidia https://github.com/NVIDIA/gpu-operator/blob/v26.7.0/controllers/object_controls.go
  starts:
    - what: the drivers, whose tags end in each node's operating system, as in -ubuntu24.04
      if: or .Values.driver.enabled (.Values.vgpuManager).enabled
      source: *nvidia

- name: OpenEBS Local PV
  charts: [localpv-provisioner]
  mentions: [OPENEBS_IO_HELPER_IMAGE]
  # It starts only helper pods, whose image is that variable.
  complete: https://github.com/openebs/dynamic-localpv-provisioner/blob/v4.0.0/cmd/provisioner-localpv/app/env.go

- name: OpenTelemetry Operator
  charts: [opentelemetry-operator]
  home: [github.com/open-telemetry/opentelemetry-operator]
  images:
    # Since 0.114, the operator and the target allocator have one version.
    - template: |
        {{ $own := .Values.manager.targetAllocatorImage }}
        {{ if and (semverCompare ">=0.114" .Chart.AppVersion) (not (and $own.repository $own.tag)) }}
          ghcr.io/open-telemetry/opentelemetry-operator/target-allocator:{{ .Values.manager.image.tag | default .Chart.AppVersion | trimPrefix "v" }}
        {{ end }}
      source: https://github.com/open-telemetry/opentelemetry-operator/blob/v0.158.0/versions.txt
  starts:
    - what: each language's auto-instrumentation and the OpAMP bridge, where your resources name no image
      source: https://github.com/open-telemetry/opentelemetry-operator/blob/v0.158.0/internal/config/config.go

- name: Percona operators
  charts: [pg-operator, psmdb-operator, pxc-operator]
  home: [percona.com]
  starts:
    - what: the databases, proxies and backup tools that your clusters name
      source: https://github.com/percona/percona-helm-charts/tree/main/charts

- name: Prometheus Operator
  charts: [kube-prometheus-stack, kube-prometheus]
  mentions: [--prometheus-config-reloader]
  starts:
    # The reloader is one of its arguments, and the chart's own resources name their images.
    - what: Prometheus and Alertmanager, in the versions that your own resources give
      if: and (.Values.prometheusOperator | default .Values.operator).enabled (not .Values.prometheus.enabled)
      source: &prometheus https://github.com/prometheus-operator/prometheus-operator/blob/v0.93.0/pkg/operator/image.go
  resources:
    - group: monitoring.coreos.com
      kinds: [Alertmanager, Prometheus, PrometheusAgent]
      template: |
        {{ $alertmanager := eq .kind "Alertmanager" }}
        {{ if not .spec.image }}
          {{ .spec.baseImage | default (ternary "quay.io/prometheus/alertmanager" "quay.io/prometheus/prometheus" $alertmanager) -}}
          {{ if .spec.sha }}@sha256:{{ .spec.sha }}
          {{ else if .spec.tag }}:{{ .spec.tag }}
          {{ else if $alertmanager }}:{{ .spec.version }}
          {{ else }}:v{{ trimPrefix "v" .spec.version }}{{ end }}
        {{ end }}
        {{ with .spec.thanos }}
          {{ if and .version (not .image) }}{{ .baseImage | default "quay.io/thanos/thanos" }}:{{ .tag | default .version }}{{ end }}
        {{ end }}
      source: *prometheus
    - group: monitoring.coreos.com
      kinds: [ThanosRuler]
      template: '{{ if not .spec.image }}quay.io/thanos/thanos:{{ .spec.version }}{{ end }}'
      source: *prometheus

- name: RabbitMQ Cluster Operator
  charts: [rabbitmq-cluster-operator]
  mentions: [DEFAULT_USER_UPDATER_IMAGE]
  # Both default images are among its variables.
  complete: https://github.com/rabbitmq/cluster-operator/blob/v2.16.1/main.go

- name: Rook
  charts: [rook-ceph]
  home: [github.com/rook/rook]
  starts:
    - what: the Ceph that your CephCluster names, and the COSI driver if you turn it on
      source: https://github.com/rook/rook/blob/v1.20.6/deploy/examples/images.txt

- name: Strimzi
  charts: [strimzi-kafka-operator]
  mentions: [STRIMZI_KAFKA_IMAGES]
  # Each default image, for each version of Kafka, is one of its variables.
  complete: https://github.com/strimzi/strimzi-kafka-operator/tree/1.2.0/helm-charts/helm3/strimzi-kafka-operator/templates

- name: Tailscale
  charts: [tailscale-operator]
  home: [github.com/tailscale/tailscale]
  starts:
    - what: the nameserver, the recorder and the API server's proxy, if your resources ask for them
      source: https://github.com/tailscale/tailscale/tree/v1.102.3/cmd/k8s-operator

- name: Trivy Operator
  charts: [trivy-operator]
  home: [github.com/aquasecurity/trivy-operator]
  images:
    - template: |
        {{ with .Values.trivy.image }}{{ (($.Values.global).image).registry | default .registry }}/{{ .repository }}:{{ .tag }}{{ end }}
      source: https://github.com/aquasecurity/trivy-operator/blob/v0.32.0/deploy/helm/templates/configmaps/trivy.yaml
  starts:
    - what: the vulnerability databases that its scans pull
      if: .Values.operator.vulnerabilityScannerEnabled
      source: https://github.com/aquasecurity/trivy-operator/blob/v0.32.0/pkg/plugins/trivy/image.go

- name: Velero
  charts: [velero]
  mentions: [velero.io]
  versions: ">=3"
  images:
    - versions: <9
      template: docker.io/velero/velero-restore-helper:{{ .Values.image.tag }}
      source: https://github.com/vmware-tanzu/velero/blob/v1.15.2/internal/velero/images.go
  # Since Velero 1.16, all that it starts runs its own image.
  complete: https://github.com/vmware-tanzu/velero/blob/v1.18.1/pkg/restore/actions/pod_volume_restore_action.go

- name: VictoriaMetrics Operator
  charts: [victoria-metrics-operator]
  home: [github.com/VictoriaMetrics/operator]
  images:
    - versions: ">=0.57"
      template: |
        {{ if not (.Values.configReloader).image }}
          {{ $version := .Values.image.tag | default .Chart.AppVersion | regexFind "v[0-9.]+" | required "no version" }}
          {{ ((.Values.global).image).registry | default "docker.io" | trimSuffix "/" }}/victoriametrics/operator:config-reloader-{{ $version }}
        {{ end }}
      source: &victoria https://github.com/VictoriaMetrics/operator/blob/v0.74.0/internal/config/config.go
  starts:
    - what: VictoriaMetrics, its agents and the rest, in versions of its own choice where your resources give none
      source: *victoria
  resources:
    - group: operator.victoriametrics.com
      kinds: [VLAgent, VLSingle, VMAgent, VMAlert, VMAlertmanager, VMAuth, VMCluster, VMSingle, VTSingle]
      template: |
        {{ $names := dict "vlsingle" "victoria-logs" "vmsingle" "victoria-metrics" "vtsingle" "victoria-traces" }}
        {{ $parts := dict (lower .kind) .spec }}
        {{ if eq .kind "VMCluster" }}{{ $parts = pick .spec "vminsert" "vmselect" "vmstorage" }}{{ end }}
        {{ range $name, $part := $parts }}
          {{ $repository := print "victoriametrics/" (get $names $name | default $name) }}
          {{ if eq $name "vmalertmanager" }}{{ $repository = "prom/alertmanager" }}{{ end }}
          {{ $version := $part.componentVersion | default $.spec.clusterVersion }}
          {{ if and $version (or ($.spec.license).key ($.spec.license).keyRef) }}
            {{ $version = regexReplaceAll "^(v[0-9.]+)(-cluster)?$" $version "${1}-enterprise${2}" }}
          {{ end }}
          {{ ($part.image).repository | default $repository }}:{{ ($part.image).tag | default $version }}
        {{ end }}
      source: https://github.com/VictoriaMetrics/operator/blob/v0.74.0/internal/controller/operator/factory/build/defaults.go

- name: Zalando Postgres Operator
  charts: [postgres-operator]
  mentions: [acid.zalan.do]
  # Spilo, the pooler and the backup job are in the configuration that the chart renders.
  complete: https://github.com/zalando/postgres-operator/blob/v2.0.1/pkg/controller/operator_config.go
