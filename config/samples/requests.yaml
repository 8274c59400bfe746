# The platform team offers a class, and lets the team `blog` ask for it.
apiVersion: chandler.dev/v1alpha1
kind: NamespaceClass
metadata: {name: sandbox}
spec:
  platform: acme
  clusterSelector: {matchLabels: {env: staging}}
  deletionPolicy: Delete
  values: {pods: 10}
  validations:
    - {expression: ns.values.pods <= 40, message: ask the platform team for more than 40 pods}
  labels:
    example.com/team: "${{ ns.requestedBy }}"
    pod-security.kubernetes.io/enforce: baseline
  secretStore: {enabled: false}
  resources:
    - manifest:
        apiVersion: v1
        kind: ResourceQuota
        metadata: {name: sandbox}
        spec: {hard: {pods: "${{ string(ns.values.pods) }}"}}
    # The group that is named like the team's own namespace may edit this one.
    - manifest:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: team}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
        subjects:
          - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "${{ ns.requestedBy }}"}
  requests:
    namespaceSelector: {matchLabels: {example.com/tenant: "true"}}
    maxPerNamespace: 5
---
apiVersion: v1
kind: Namespace
metadata:
  name: blog
  labels: {example.com/tenant: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: chandler-team, namespace: blog}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: chandler-team}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: blog}
---
# A request can name only Secrets that its author may get.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: secrets, namespace: blog}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: secrets, namespace: blog}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: secrets}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: blog}
---
# The team asks. It keeps the Secret `cms` in its own namespace.
apiVersion: chandler.dev/v1alpha1
kind: NamespaceRequest
metadata: {name: blog-preview, namespace: blog}
spec:
  class: sandbox
  values: {pods: 20}
  secrets: [{name: cms}]
