# For a team, bound with a RoleBinding in its own namespace. A request can name only Secrets that its author may get.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "chandler.name" . }}-team
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
rules:
  - apiGroups: [chandler.dev]
    resources: [namespacerequests]
    verbs: [get, list, watch, create, update, patch, delete]
