# A fleet of two clusters. Each kubeconfig is a Secret in the operator's namespace.
apiVersion: chandler.dev/v1alpha1
kind: Platform
metadata:
  name: acme
spec:
  org:
    name: acme
    domain: example.com
  provisioner:
    # This cluster's API, as the workload clusters reach it.
    url: https://provisioner.example.com:6443
  clusters:
    - name: core1
      kubeconfigSecretRef: {name: core1-kubeconfig}
      labels: {tier: core, env: prod}
    - name: edge1
      kubeconfigSecretRef: {name: edge1-kubeconfig}
      labels: {tier: edge, env: staging}
