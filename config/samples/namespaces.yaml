# With no placement, a namespace goes to every cluster.
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata:
  name: monitoring
spec:
  platform: acme
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Placed by label. An ExternalSecret copies the provisioner's payments/database to each cluster.
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata:
  name: payments
spec:
  platform: acme
  clusterSelector:
    matchLabels: {tier: core}
  secrets:
    - name: database
---
# Placed by name. Its token reads the Secrets listed here and no others.
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata:
  name: storefront
spec:
  platform: acme
  clusterNames: [edge1]
  secretStore:
    access: Declared
  secrets:
    - name: cdn
