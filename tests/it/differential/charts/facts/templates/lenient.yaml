apiVersion: v1
kind: Secret
metadata:
  name: optional
  labels:
    version: {{ .Chart.AppVersion }}
    twice: first
    twice: last
  annotations:
    note: {{ .Values.note }}
data:
  user: {{ b64enc "me" }}
  licence: {{ .Values.licence | default "" | b64enc }}
{{- /* In Go's map order, which differs from run to run. */}}
{{- range keys .Values.extras }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra-{{ . }}}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: script-{{ randAlpha 5 | lower }}
  annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: hook-succeeded}
