{{- if (.Values.ui).enabled }}
{{- $name := include "chandler.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-ui
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
---
# The shared view faces people, so its account reads no Secret, writes nothing, and impersonates nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-ui
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
rules:
  - apiGroups: [chandler.dev]
    resources:
      - clustersecretrefreshes
      - managednamespaces
      - namespaceclasses
      - namespacerequests
      - optionalservices
      - platforms
      - workloadclusters
    verbs: [list, watch]
  # A class selects teams by their labels.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  # Shows in which namespaces a person may be of a team, and when rights have changed.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [list, watch]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-ui
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
rules:
  # The ledgers, the rollouts' state, and the certificate of the API's CA.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
---
# What the operator's account needs besides, to check a person's rights and to act for them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-ui-api
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
rules:
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [chandler.dev]
    resources: [namespaceclasses, optionalservices]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-ui-api
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
rules:
  # A staged secret is steered by the annotations of its ConfigMap. The API publishes its CA in another.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [patch]
{{- range $role, $account := dict "ui" (printf "%s-ui" $name) "ui-api" $name }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}-{{ $role }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels:
    {{- include "chandler.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}-{{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ $.Release.Namespace }}
{{- end }}
{{- end }}
{{- end }}
