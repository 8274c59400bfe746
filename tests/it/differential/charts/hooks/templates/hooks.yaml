{{- /* A name, its events, its weight and its delete policy. */}}
{{- range list
  "migrate pre-install,pre-upgrade 10 before-hook-creation"
  "prepare pre-install,pre-upgrade -5 hook-succeeded"
  "back-up pre-upgrade 10 before-hook-creation,hook-succeeded"
  "check pre-upgrade,post-upgrade 9 before-hook-creation"
  "seed post-install 0 hook-failed"
  "unmigrate pre-rollback 0 hook-succeeded"
  "announce post-upgrade,post-rollback 10 hook-succeeded"
  "drain pre-delete 0 hook-succeeded"
  "sweep post-delete 0 before-hook-creation"
  "try test 0 hook-succeeded"
}}
{{- $hook := splitList " " . }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ index $hook 0 }}
  labels: {app: task}
  annotations:
    helm.sh/hook: {{ index $hook 1 }}
    helm.sh/hook-weight: {{ index $hook 2 | quote }}
    helm.sh/hook-delete-policy: {{ index $hook 3 }}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: task, image: "task:{{ $.Chart.Version }}", args: [{{ $.Values.greeting }}]}]
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: installer
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-delete
    helm.sh/hook-weight: "-10"
    helm.sh/hook-delete-policy: hook-succeeded
---
apiVersion: v1
kind: Secret
metadata:
  name: environment
  annotations: {helm.sh/hook: "pre-install,pre-upgrade,pre-rollback"}
immutable: true
stringData: {greeting: "{{ .Values.greeting }} {{ .Chart.Version }}"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: first-run
  annotations: {helm.sh/hook: pre-install}
data: {state: new}
