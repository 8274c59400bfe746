apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  version: {{ .Chart.Version | quote }}
  greeting: {{ .Values.greeting }}
  only-in-{{ .Chart.Version }}: "yes"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: only-in-{{ .Chart.Version }}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kept
  annotations: {helm.sh/resource-policy: keep}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: server}
spec:
  selector: {matchLabels: {app: server}}
  template:
    metadata: {labels: {app: server}}
    spec:
      containers: [{name: server, image: "server:{{ .Chart.Version }}"}]
