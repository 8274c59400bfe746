{{- define "labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}
{{- range until 8 }}
{{- $name := printf "%s-%d" $.Release.Name . }}
{{- $metadata := dict "name" $name "labels" (include "labels" $ | fromYaml) | toJson }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ $metadata }}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}]
---
apiVersion: v1
kind: ConfigMap
metadata: {{ $metadata }}
data:
  cluster: {{ $.Values.cluster }}
  {{- range until 20 }}
  setting-{{ . }}: {{ printf "%s %d" $name . | sha256sum | quote }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{ $metadata }}
spec: {clusterIP: None, selector: {app: {{ $name }}}, ports: [{name: http, port: 80, targetPort: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ $metadata }}
spec:
  selector: {matchLabels: {app: {{ $name }}}}
  template:
    metadata: {labels: {app: {{ $name }}}}
    spec:
      serviceAccountName: {{ $name }}
      containers:
        - name: app
          image: registry.example.com/app:{{ $.Values.tag }}
          args: [--cluster, {{ $.Values.cluster }}]
          envFrom: [{configMapRef: {name: {{ $name }}}}]
          ports: [{containerPort: 8080}]
          readinessProbe: {httpGet: {path: /ready, port: 8080}}
          resources: {requests: {cpu: 10m, memory: 32Mi}}
{{- end }}
