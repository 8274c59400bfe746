{{/* It leaves room for "-api" in the name of a Service. */}}
{{- define "chandler.ui.name" -}}
{{ include "chandler.name" . | trunc 56 | trimSuffix "-" }}-ui
{{- end }}

{{/* Its Pods must not be taken for the operator's. */}}
{{- define "chandler.ui.selectorLabels" -}}
app.kubernetes.io/name: chandler-ui
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "chandler.ui.apiSelectorLabels" -}}
app.kubernetes.io/name: chandler-ui-api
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
