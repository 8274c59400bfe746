{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "chandler.name" . }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | fromYaml | merge (deepCopy .Values.dashboard.labels) | toYaml | nindent 4 }}
data:
  chandler.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
