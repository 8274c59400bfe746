apiVersion: v1
kind: ConfigMap
metadata: {name: release}
data:
  greeting: {{ .Values.greeting }}
  limits: {{ toJson .Values.limits | quote }}
  name: {{ .Release.Name }} in {{ .Release.Namespace }} by {{ .Release.Service }}
  operation: install {{ .Release.IsInstall }}, upgrade {{ .Release.IsUpgrade }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  {{- range list "apps/v1/Deployment" "networking.istio.io/v1/Gateway" "facts.example.com/v1" "policy/v1beta1" "none.example.com/v1" }}
  {{ replace "/" "_" . }}: {{ $.Capabilities.APIVersions.Has . | quote }}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: lookups}
data:
  object: {{ lookup "v1" "ConfigMap" .Release.Namespace "given" | dig "data" "word" "none" }}
  missing: {{ lookup "v1" "ConfigMap" .Release.Namespace "missing" | toJson | quote }}
  cluster-scoped: {{ lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "view" | dig "metadata" "name" "none" }}
  list: {{ range (lookup "v1" "LimitRange" .Release.Namespace "").items }}{{ .metadata.name }}{{ end }}
  own: {{ lookup "v1" "ConfigMap" .Release.Namespace "release" | dig "data" "greeting" "none" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: pried}
data:
  secret: {{ lookup "v1" "Secret" "default" "private" | dig "type" "none" }}
{{- if .Capabilities.APIVersions.Has "facts.example.com/v1" }}
---
apiVersion: facts.example.com/v1
kind: Widget
metadata: {name: widget}
spec: {version: {{ .Chart.Version }}}
{{- end }}
