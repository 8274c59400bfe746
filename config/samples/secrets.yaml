# One name on every cluster, with another value for each environment. Chandler writes the copies itself.
apiVersion: chandler.dev/v1alpha1
kind: ManagedNamespace
metadata:
  name: shop
spec:
  platform: acme
  secretStore: {enabled: false}
  secrets:
    - name: db
      from: {name: "db-${{ cluster.labels.env }}"}
      delivery: Direct
