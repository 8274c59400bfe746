# For whoever only looks: `status`, `versions`, `rollout status`, the web view and `diff --plan`. It has no right on any
# Secret or ConfigMap, so what these need is in statuses.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "chandler.name" . }}-viewer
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
    verbs: [get, list, watch]
  # A plan depends on who made a Namespace, on the teams' labels, and on the accounts that a refresh selects.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [list]
  # For an object's page.
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [list]
  # Shows whether the operator runs.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
