{{- /* Helm never upgrades a chart's crds/ directory, so the CRDs are templates, kept on uninstall. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $labels := include "chandler.labels" $ | fromYaml }}
{{- $metadata := dict "labels" $labels "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ merge $crd (dict "metadata" $metadata) | toYaml }}
{{- end }}
{{- end }}
