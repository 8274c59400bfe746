{{- $cloud := .Values.cloudIdentity | default dict }}
{{- if and (dig "gcp" "serviceAccount" "" $cloud) (not (dig "gcp" "enabled" false $cloud)) }}
{{- fail "cloudIdentity.gcp.serviceAccount needs cloudIdentity.gcp.enabled=true" }}
{{- end }}
{{- $annotations := deepCopy (.Values.serviceAccount.annotations | default dict) }}
{{- range $key, $value := dict
  "eks.amazonaws.com/role-arn" (dig "aws" "roleARN" "" $cloud)
  "iam.gke.io/gcp-service-account" (dig "gcp" "serviceAccount" "" $cloud)
  "azure.workload.identity/client-id" (dig "azure" "clientID" "" $cloud)
  "azure.workload.identity/tenant-id" (dig "azure" "tenantID" "" $cloud) }}
{{- if $value }}
{{- $_ := set $annotations $key $value }}
{{- end }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "chandler.name" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
