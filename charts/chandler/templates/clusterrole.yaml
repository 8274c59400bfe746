apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "chandler.name" . }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
rules:
  - apiGroups: [chandler.dev]
    resources: [platforms, namespaceclasses, namespacerequests, optionalservices]
    verbs: [get, list, watch]
  # Notes which clusters have joined, where applying the Platform's file does not undo that.
  - apiGroups: [chandler.dev]
    resources: [platforms]
    verbs: [patch]
  - apiGroups: [chandler.dev]
    resources: [clustersecretrefreshes, managednamespaces, workloadclusters]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [chandler.dev]
    resources:
      - platforms/status
      - managednamespaces/status
      - namespaceclasses/status
      - namespacerequests/status
      - optionalservices/status
      - clustersecretrefreshes/status
      - workloadclusters/status
    verbs: [patch]
  # A namespace of the provisioner is never deleted.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, patch, delete]
  # Holding what it grants to eso-reader and eso-writer accounts, the operator needs neither escalate nor bind.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  # Before it deletes a resource, the operator keeps the volumes that this would take along.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, patch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots, volumesnapshotcontents]
    verbs: [list, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get, list, watch]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [clusterprofiles]
    verbs: [get, list, watch]
  # Shows where other installations are, whose namespaces are guarded.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    verbs: [list, watch]
  # Shows that the authors of requests are checked.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  {{- with .Values.rbac.extraRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "chandler.name" . }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "chandler.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "chandler.name" . }}
    namespace: {{ .Release.Namespace }}
