apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels:
    app.kubernetes.io/managed-by: {{ .Release.Service }}
    twice: first
    twice: last
data:
  greeting: {{ .Values.greeting | quote }}
  version: {{ .Chart.Version }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  istio: {{ .Capabilities.APIVersions.Has "networking.istio.io/v1/Gateway" | quote }}
  gadgets: {{ .Capabilities.APIVersions.Has "example.com/v1/Gadget" | quote }}
  lookup: {{ lookup "v1" "ConfigMap" .Release.Namespace "none" | toJson | quote }}
  text: {{ "${{ no expression }}" | quote }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
stringData:
  user: admin-{{ .Chart.Version }}
  password: {{ randAlphaNum 24 | quote }}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: {{ .Release.Name }}}
