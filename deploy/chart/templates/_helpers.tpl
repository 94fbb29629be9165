{{/* A StatefulSet's name has room for 52 characters, and a Service's for no dot. */}}
{{- define "atoll.name" -}}
{{- $name := ternary .Release.Name (printf "%s-atoll" .Release.Name) (contains "atoll" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 52 | trimAll "-" -}}
{{- end -}}

{{- define "atoll.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "atoll.labels" -}}
{{ include "atoll.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* The bucket's settings as JSON, or nothing if content is on the volume. */}}
{{- define "atoll.bucket" -}}
{{- with ((.Values.config).storage).s3 }}{{ toJson . }}{{ end -}}
{{- end -}}

{{- define "atoll.host" -}}
{{ include "atoll.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{/* What values.schema.json could refuse only in words that name no remedy. */}}
{{- define "atoll.check" -}}
{{- $values := .Values -}}
{{- range $key, $remedy := dict "listen" "set service.port" "data" "see persistence" "leader" "pod 0 is the leader" -}}
  {{- if hasKey ($values.config | default dict) $key -}}
    {{- fail (printf "config.%s is set by the chart; remove it (%s)" $key $remedy) -}}
  {{- end -}}
{{- end -}}
{{- if hasKey ($values.files | default dict) "atoll.yaml" -}}
  {{- fail "files cannot hold atoll.yaml; put its content under config" -}}
{{- end -}}
{{- if gt (int $values.replicas) 1 -}}
  {{- if not (include "atoll.bucket" .) -}}
    {{- fail "replicas share a bucket; set config.storage.s3, or replicas: 1" -}}
  {{- else if $values.persistence.existingClaim -}}
    {{- fail "pods cannot share a data folder; remove persistence.existingClaim" -}}
  {{- else if eq ($values.dnsPolicy | default "") "Default" -}}
    {{- fail "replicas find their leader by the cluster's DNS; remove dnsPolicy, and give Atoll a proxy to its upstreams under env" -}}
  {{- end -}}
{{- end -}}
{{- if and $values.persistence.existingClaim (not $values.persistence.enabled) -}}
  {{- fail "persistence.existingClaim would not be used; remove it, or set persistence.enabled: true" -}}
{{- end -}}
{{- if and $values.service.nodePort (eq $values.service.type "ClusterIP") -}}
  {{- fail "a ClusterIP service has no nodePort; set service.type: NodePort" -}}
{{- end -}}
{{- end -}}
