{{/* Where a Pod with the operator's account may connect. */}}
{{- define "chandler.egress" -}}
- ports:
    - {port: 53, protocol: UDP}
    - {port: 53, protocol: TCP}
    # A policy sees the port of the DNS Pods, not of their Service, and OpenShift's listen on this one.
    - {port: 5353, protocol: UDP}
    - {port: 5353, protocol: TCP}
    {{- range .Values.networkPolicy.egressPorts }}
    - {port: {{ int . }}, protocol: TCP}
    {{- end }}
# The agent of EKS Pod Identity and GKE's metadata server, which are on the node.
- to:
    - ipBlock: {cidr: 169.254.170.23/32}
    {{- if dig "gcp" "enabled" false (.Values.cloudIdentity | default dict) }}
    - ipBlock: {cidr: 169.254.169.254/32}
    - ipBlock: {cidr: 169.254.169.252/32}
    {{- end }}
  ports:
    - {port: 80, protocol: TCP}
    - {port: 988, protocol: TCP}
{{- end }}
