apiVersion: v1
kind: Service
metadata:
  name: {{ include "atoll.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "atoll.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  {{- with .Values.service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector:
    {{- include "atoll.selector" . | nindent 4 }}
  ports:
    # Not named http, which a service mesh would take at its word: the port answers HTTPS too.
    - name: registry
      port: {{ .Values.service.port }}
      targetPort: registry
      {{- with .Values.service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
    {{- if (.Values.config).transparent }}
    {{- range .Values.service.upstreamPorts }}
    {{- if ne (int .) (int $.Values.service.port) }}
    - {name: upstream-{{ int . }}, port: {{ int . }}, targetPort: registry}
    {{- end }}
    {{- end }}
    {{- end }}
