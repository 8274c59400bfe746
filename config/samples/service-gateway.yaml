# An HTTPS endpoint on the core clusters. cert-manager issues a certificate for each on the provisioner,
# and each cluster gets a Gateway and a copy of its own key, and can read no other.
apiVersion: chandler.dev/v1alpha1
kind: OptionalService
metadata:
  name: grafana
spec:
  platform: acme
  enabled: true
  clusterSelector:
    matchLabels: {tier: core}
  managedNamespaces:
    - name: grafana
      secrets:
        - name: admin-password
  certs:
    - name: "grafana-${{ cluster.name }}"
      dnsNames: ["grafana.${{ cluster.name }}.${{ platform.org.domain }}"]
      issuerRef: {kind: ClusterIssuer, name: letsencrypt}
  servers:
    - name: https-grafana
      # Only routes in the namespace grafana may use this host.
      hosts: ["grafana/grafana.${{ cluster.name }}.${{ platform.org.domain }}"]
      credentialName: "grafana-${{ cluster.name }}"
