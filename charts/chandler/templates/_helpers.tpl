{{/* The name of every object: the release's, with "-chandler" added unless it already says so. */}}
{{- define "chandler.name" -}}
{{- ternary .Release.Name (printf "%s-chandler" .Release.Name) (contains "chandler" .Release.Name) -}}
{{- end }}

{{- define "chandler.selectorLabels" -}}
app.kubernetes.io/name: chandler
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "chandler.labels" -}}
{{ include "chandler.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "chandler.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* The further environment of each container that reaches the members. */}}
{{- define "chandler.extraEnv" -}}
{{- $env := .Values.extraEnv | default list }}
{{- if dig "gcp" "enabled" false (.Values.cloudIdentity | default dict) }}
{{- $env = prepend $env (dict "name" "GCE_METADATA_HOST" "value" "metadata.google.internal") }}
{{- end }}
{{- with $env }}{{ toYaml . }}{{ end }}
{{- end }}
