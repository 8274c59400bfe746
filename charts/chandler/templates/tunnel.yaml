{{- if (.Values.tunnel).enabled }}
{{- $name := printf "%s-tunnel" (include "chandler.name" . | trunc 56 | trimSuffix "-") }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
  {{- with .Values.tunnel.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.tunnel.service.type }}
  selector:
    {{- include "chandler.selectorLabels" . | nindent 4 }}
  ports:
    - name: tunnel
      port: {{ .Values.tunnel.service.port }}
      targetPort: tunnel
{{- with .Values.tunnel.ingress }}
{{- if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "chandler.labels" $ | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  tls:
    - hosts: [{{ .host | quote }}]
      {{- with .tlsSecretName }}
      secretName: {{ . | quote }}
      {{- end }}
  rules:
    - host: {{ .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ $name }}
                port:
                  name: tunnel
{{- end }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "chandler.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: tunnel
      {{- with .Values.tunnel.from }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- else if ((.Values.tunnel).ingress).host }}
{{- fail "tunnel.ingress.host needs tunnel.enabled=true" }}
{{- end }}
