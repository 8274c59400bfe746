{{- $ca := "" }}
{{- with lookup "v1" "Secret" .Release.Namespace "ca" }}
{{- $ca = buildCustomCert (index .data "ca.crt") (index .data "ca.key") }}
{{- else }}
{{- $ca = genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {name: ca}
data:
  ca.crt: {{ b64enc $ca.Cert }}
  ca.key: {{ b64enc $ca.Key }}
{{- range ternary (list "server" "relay") (list "server") .Values.relay }}
{{- $own := genSignedCertWithKey . nil (list $.Values.host) 365 $ca (genPrivateKey "ecdsa") }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ . }}-tls}
type: kubernetes.io/tls
data:
  tls.crt: {{ b64enc $own.Cert }}
  tls.key: {{ b64enc $own.Key }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
  {{- range ternary (list "server" "relay") (list "server") .Values.relay }}
  - name: {{ . }}.example.com
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: {{ . }}, namespace: {{ $.Release.Namespace }}}
      caBundle: {{ b64enc $ca.Cert }}
  {{- end }}
