{{- $name := include "atoll.name" . -}}
{{- $host := include "atoll.host" . -}}
{{- $bucket := include "atoll.bucket" . -}}
{{- $persistence := .Values.persistence -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "atoll.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel # a replica must come back while the leader is down
  selector:
    matchLabels:
      {{- include "atoll.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "atoll.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- /* The one part of the config that a running pod cannot follow. */}}
        {{- merge (dict "checksum/storage" (sha256sum $bucket)) (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "serviceAccountName" "imagePullSecrets" "nodeSelector" "affinity" "tolerations" "priorityClassName" "dnsPolicy" "dnsConfig" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "atoll.selector" . | nindent 14 }}
      containers:
        - name: atoll
          {{- with .Values.image }}
          image: {{ list (printf "%s:%s" .repository (.tag | default $.Chart.AppVersion)) .digest | compact | join "@" | quote }}
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args: [serve, --log-level, {{ .Values.log.level }}, --log-format, {{ .Values.log.format }}]
          env:
            - name: ATOLL_CONFIG
              value: /etc/atoll/atoll.yaml
            - name: ATOLL_ADDRESSES
              value: http://{{ $host }}:{{ .Values.service.port }},http://{{ $host }}.{{ .Values.clusterDomain }}:{{ .Values.service.port }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: registry, containerPort: 5000}
          startupProbe:
            httpGet: {path: /readyz, port: registry}
            periodSeconds: 1
            failureThreshold: 600
          readinessProbe:
            httpGet: {path: /readyz, port: registry}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: registry}
            timeoutSeconds: 10
            failureThreshold: 6
          {{- if and $bucket (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
          lifecycle:
            preStop: # until the service has stopped sending clients here
              sleep: {seconds: 3}
          {{- end }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/atoll, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          projected:
            sources:
              - configMap: {name: {{ $name }}}
              {{- range .Values.secrets }}
              - secret: {name: {{ quote . }}}
              {{- end }}
        - name: tmp
          emptyDir: {}
        {{- if not $persistence.enabled }}
        - name: data
          emptyDir: {}
        {{- else if $persistence.existingClaim }}
        - name: data
          persistentVolumeClaim: {claimName: {{ quote $persistence.existingClaim }}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  {{- if and $persistence.enabled (not $persistence.existingClaim) }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- if kindIs "string" $persistence.storageClassName }}
        storageClassName: {{ quote $persistence.storageClassName }}
        {{- end }}
        resources:
          requests: {storage: {{ $persistence.size }}}
  {{- end }}
