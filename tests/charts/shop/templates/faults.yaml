{{- $count := int .Values.loop }}
{{- range until $count }}{{ range until $count }}{{ range until $count }}{{ end }}{{ end }}{{ end }}
{{- $hoard := "x" }}
{{- range until (int .Values.hoard) }}{{ $hoard = print $hoard $hoard }}{{ end }}
