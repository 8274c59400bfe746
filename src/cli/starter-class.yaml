# A namespace gets all of this with `classes: [team]`. Join each cluster with `--allow teams`.
apiVersion: chandler.dev/v1alpha1
kind: NamespaceClass
metadata:
  name: team
spec:
  platform: acme
  # Every value that a namespace may set, with its default.
  values: {pods: 50, cpu: 8, memory: 16Gi}
  validations:
    - expression: ns.values.pods <= 200
      message: ask the platform team for more than 200 pods
  # With this, a team asks for itself, by a NamespaceRequest in a namespace that has the label.
  # requests: {namespaceSelector: {matchLabels: {example.com/tenant: "true"}}, maxPerNamespace: 5}
  labels:
    pod-security.kubernetes.io/enforce: baseline
    pod-security.kubernetes.io/warn: restricted
  resources:
    - manifest:
        apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        spec:
          hard:
            pods: "${{ string(ns.values.pods) }}"
            requests.cpu: "${{ string(ns.values.cpu) }}"
            requests.memory: "${{ ns.values.memory }}"
    # Under a quota, a container without requests would be refused.
    - manifest:
        apiVersion: v1
        kind: LimitRange
        metadata: {name: team}
        spec:
          limits:
            - type: Container
              defaultRequest: {cpu: 100m, memory: 128Mi}
              default: {memory: 512Mi}
    # Pods may reach DNS, and nothing else until the team adds policies of its own. OpenShift's DNS is on 5353.
    - manifest:
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: default-deny}
        spec:
          podSelector: {}
          policyTypes: [Ingress, Egress]
          egress:
            - ports:
                - {protocol: UDP, port: 53}
                - {protocol: TCP, port: 53}
                - {protocol: UDP, port: 5353}
                - {protocol: TCP, port: 5353}
    # A group may edit the namespace: the one named like the team's own namespace if a team asked, or else like this one.
    # Never take it from a value, which a team that asks can set to any group.
    - manifest:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: team}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
        subjects:
          - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "${{ ns.?requestedBy.orValue(ns.name) }}"}
