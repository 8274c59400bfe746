{{- if .Values.hooks }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: installer
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- $jobs := list (list "migrate" "pre-install,pre-upgrade" "10") (list "prepare" "pre-install,pre-upgrade" "5") }}
{{- range concat $jobs (list (list "seed" "post-install" "0") (list "announce" "post-upgrade" "0")) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ index . 0 }}
  annotations:
    helm.sh/hook: {{ index . 1 }}
    helm.sh/hook-weight: {{ index . 2 | quote }}
    {{- if ne (index . 0) "migrate" }}
    helm.sh/hook-delete-policy: hook-succeeded
    {{- end }}
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: installer
      containers: [{name: main, image: installer}]
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: farewell
  annotations: {helm.sh/hook: pre-delete}
{{- end }}
