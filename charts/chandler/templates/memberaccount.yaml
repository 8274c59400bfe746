{{- /* Releases in one namespace share the account, and the first of them keeps it. */}}
{{- $found := lookup "v1" "ServiceAccount" .Release.Namespace "chandler-member" | default dict }}
{{- if or (not $found) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found) .Release.Name) -}}
# Members with auth.oidc get tokens of this account. It has no rights here, and must be given none.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chandler-member
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
automountServiceAccountToken: false
{{- end }}
