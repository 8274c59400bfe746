{{/* Its Pods must not be taken for the operator's. */}}
{{- define "chandler.ui.selectorLabels" -}}
app.kubernetes.io/name: chandler-ui
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The view and its API must know people by the same names. */}}
{{- define "chandler.ui.sharedArgs" -}}
- --operator-namespace={{ .Release.Namespace }}
- --log-format={{ .Values.log.format }}
- --log-level={{ .Values.log.level }}
{{- with .Values.ui.oidc }}
- {{ required "ui.oidc.issuerURL is required" .issuerURL | printf "--oidc-issuer-url=%s" | quote }}
- {{ required "ui.oidc.clientID is required" .clientID | printf "--oidc-client-id=%s" | quote }}
- {{ required "ui.oidc.usernameClaim is required" .usernameClaim | printf "--oidc-username-claim=%s" | quote }}
- {{ required "ui.oidc.groupsClaim is required" .groupsClaim | printf "--oidc-groups-claim=%s" | quote }}
{{- /* A prefix that is missing or null keeps the program's default. Only "" takes it away. */}}
{{- if kindIs "string" .usernamePrefix }}
- {{ printf "--oidc-username-prefix=%s" .usernamePrefix | quote }}
{{- end }}
{{- if kindIs "string" .groupsPrefix }}
- {{ printf "--oidc-groups-prefix=%s" .groupsPrefix | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* A container of the operator's Pod. It has a memory limit of its own, so no page can take the operator's memory. */}}
{{- define "chandler.ui.apiContainer" -}}
- name: ui-api
  image: {{ include "chandler.image" . | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  args:
    - ui-api
    - --listen=:{{ .Values.ui.api.port }}
    {{- include "chandler.ui.sharedArgs" . | nindent 4 }}
    {{- if .Values.allowInsecureKubeconfigs }}
    - --allow-insecure-kubeconfigs
    {{- end }}
  env:
    - name: CHANDLER_OIDC_CA_BUNDLE
      value: {{ .Values.ui.oidc.caBundle | default "" | quote }}
    {{- with include "chandler.extraEnv" . }}
    {{- nindent 4 . }}
    {{- end }}
  ports:
    - name: ui-api
      containerPort: {{ .Values.ui.api.port }}
  livenessProbe:
    httpGet:
      path: /healthz
      port: ui-api
      scheme: HTTPS
    timeoutSeconds: 5
  resources:
    {{- toYaml .Values.ui.api.resources | nindent 4 }}
  securityContext:
    {{- toYaml .Values.securityContext | nindent 4 }}
  volumeMounts:
    - name: tmp
      mountPath: /tmp
    {{- with .Values.extraVolumeMounts }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
