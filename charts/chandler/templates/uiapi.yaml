{{- if (.Values.ui).enabled }}
{{- $name := printf "%s-api" (include "chandler.ui.name" .) }}
{{- $ui := .Values.ui }}
# It has the operator's account and cloud identity, in a Pod of its own: no page can take the operator's memory or readiness.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "chandler.ui.apiSelectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $labels := merge (include "chandler.ui.apiSelectorLabels" . | fromYaml) (.Values.podLabels | default dict) }}
        {{- if dig "azure" "clientID" "" (.Values.cloudIdentity | default dict) }}
        {{- $labels = merge $labels (dict "azure.workload.identity/use" "true") }}
        {{- end }}
        {{- toYaml $labels | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "chandler.name" . }}
      containers:
        - name: ui-api
          image: {{ include "chandler.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - ui-api
            - --listen=:{{ $ui.api.port }}
            {{- include "chandler.ui.sharedArgs" . | nindent 12 }}
            {{- if .Values.allowInsecureKubeconfigs }}
            - --allow-insecure-kubeconfigs
            {{- end }}
          env:
            - name: CHANDLER_OIDC_CA_BUNDLE
              value: {{ $ui.oidc.caBundle | default "" | quote }}
            {{- with include "chandler.extraEnv" . }}
            {{- nindent 12 . }}
            {{- end }}
          ports:
            - name: https
              containerPort: {{ $ui.api.port }}
          {{- range $probe := list "livenessProbe" "readinessProbe" }}
          {{ $probe }}:
            httpGet:
              path: /healthz
              port: https
              scheme: HTTPS
            periodSeconds: 5
            timeoutSeconds: 5
          {{- end }}
          resources:
            {{- toYaml $ui.api.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        # A difference renders charts, to see which of their values it may show.
        - name: tmp
          emptyDir:
            medium: Memory
            sizeLimit: 64Mi
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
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
    {{- include "chandler.ui.apiSelectorLabels" . | nindent 4 }}
spec:
  selector:
    {{- include "chandler.ui.apiSelectorLabels" . | nindent 4 }}
  ports:
    - name: https
      port: {{ $ui.api.port }}
      targetPort: https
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
      {{- include "chandler.ui.apiSelectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: https
      from:
        - podSelector:
            matchLabels:
              {{- include "chandler.ui.selectorLabels" . | nindent 14 }}
  egress:
    {{- include "chandler.egress" . | nindent 4 }}
{{- end }}
{{- end }}
