{{- $found := lookup "v1" "Secret" .Release.Namespace "looked-up" }}
{{- if and .Release.IsUpgrade (not $found) }}{{ fail "an upgrade needs the password" }}{{ end }}
{{- $kept := dig "data" "password" (randAlphaNum 20 | b64enc) $found | b64dec }}
apiVersion: v1
kind: Secret
metadata: {name: looked-up}
data:
  password: {{ b64enc $kept }}
  url: {{ printf "db://%s:%s@%s" .Values.user $kept .Values.host | b64enc }}
---
{{- $anew := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: {name: made-anew}
data:
  password: {{ b64enc $anew }}
  url: {{ printf "cache://%s:%s@%s" .Values.user $anew .Values.host | b64enc }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: server}
spec:
  selector: {matchLabels: {app: server}}
  template:
    metadata:
      labels: {app: server}
      annotations: {checksum: {{ sha256sum $kept }}}
    spec:
      containers: [{name: server, image: "server:{{ .Chart.Version }}"}]
