{{- $found := lookup "v1" "Secret" .Release.Namespace "login" }}
{{- $password := dig "data" "password" (randAlphaNum 24 | b64enc) $found }}
{{- $certificate := genSelfSignedCert "app" nil (list "app.example.com") 365 }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  password: {{ $password }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
{{- /* These do not compress to less than 40 KiB, so a copy for each member would show. */}}
{{- range $part := until 40 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings-{{ $part }}
  {{- if lt $part 4 }}
  annotations: {checksum: {{ sha256sum $password | quote }}}
  {{- end }}
data:
  {{- range until 32 }}
  setting-{{ . }}: {{ printf "%d %d" $part . | sha256sum | quote }}
  {{- end }}
{{- end }}
