# Thirty teams from one class. Put the registry credential in the Secret registry/regcred, and share it:
#   kubectl --namespace registry annotate secret regcred chandler.dev/share-with='team-*'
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
  labels:
    pod-security.kubernetes.io/enforce: baseline
    pod-security.kubernetes.io/warn: restricted
  secrets:
    - {name: regcred, from: {namespace: registry}, delivery: Direct}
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
    # A group may edit the namespace: ads for team-ads, or the one named like the team's own namespace if a team asked.
    # Never take it from a value, which a team that asks can set to any group.
    - manifest:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: team}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
        subjects:
          - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "${{ ns.?requestedBy.orValue(ns.name.replace('team-', '')) }}"}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-ads}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-analytics}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-billing}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-cart}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-catalog}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-checkout}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-crm}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-delivery}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-docs}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-email}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-fraud}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-helpdesk}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-identity}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-inventory}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-invoices}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-loyalty}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-maps}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-media}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-mobile}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-orders}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-partners}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-payroll}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-pricing}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-ratings}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-reports}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-returns}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-search}
spec: {platform: acme, classes: [team], values: {pods: 200}}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-shipping}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-tax}
spec: {platform: acme, classes: [team]}
---
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata: {name: team-warehouse}
spec: {platform: acme, classes: [team]}
