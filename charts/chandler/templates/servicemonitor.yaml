{{- if .Values.serviceMonitor.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "chandler.name" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "chandler.selectorLabels" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.port }}
      targetPort: http
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "chandler.name" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | fromYaml | merge (deepCopy .Values.serviceMonitor.labels) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "chandler.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
