{{- if (.Values.ui).enabled }}
{{- $name := include "chandler.ui.name" . }}
{{- $ui := .Values.ui }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
spec:
  # Sessions are in its memory.
  replicas: 1
  selector:
    matchLabels:
      {{- include "chandler.ui.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "chandler.ui.selectorLabels" . | fromYaml) ($ui.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $ui.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "chandler.name" . }}-ui
      containers:
        - name: ui
          image: {{ include "chandler.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - ui
            - --listen=:8080
            - {{ required "ui.url is required: the address at which browsers reach the view" $ui.url | printf "--url=%s" | quote }}
            - --api-url=https://{{ $name }}-api.{{ .Release.Namespace }}.svc:{{ $ui.api.port }}
            - --session-lifetime={{ $ui.sessionLifetime }}
            - {{ join "," $ui.oidc.scopes | printf "--oidc-scopes=%s" | quote }}
            {{- include "chandler.ui.sharedArgs" . | nindent 12 }}
          env:
            - name: CHANDLER_OIDC_CA_BUNDLE
              value: {{ $ui.oidc.caBundle | default "" | quote }}
            {{- with $ui.oidc.clientSecretRef.name }}
            - name: CHANDLER_OIDC_CLIENT_SECRET
              valueFrom:
                secretKeyRef:
                  name: {{ . | quote }}
                  key: {{ $ui.oidc.clientSecretRef.key | quote }}
            {{- end }}
            {{- with $ui.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          {{- range $probe := list "livenessProbe" "readinessProbe" }}
          {{ $probe }}:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          {{- end }}
          resources:
            {{- toYaml $ui.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.ui.selectorLabels" . | nindent 4 }}
spec:
  selector:
    {{- include "chandler.ui.selectorLabels" . | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: http
{{- if $ui.ingress.enabled }}
{{- $host := (urlParse $ui.url).hostname }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
  {{- with $ui.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ui.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  tls:
    - hosts: [{{ $host | quote }}]
      {{- with $ui.ingress.tlsSecretName }}
      secretName: {{ . | quote }}
      {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ $name }}
                port:
                  name: http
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
      {{- include "chandler.ui.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: http
  egress:
    - ports:
        {{- range $port := list 53 5353 }}
        - {port: {{ $port }}, protocol: UDP}
        - {port: {{ $port }}, protocol: TCP}
        {{- end }}
        {{- range append .Values.networkPolicy.egressPorts $ui.api.port }}
        - {port: {{ int . }}, protocol: TCP}
        {{- end }}
{{- end }}
{{- end }}
