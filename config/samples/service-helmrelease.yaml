# A Helm chart on every cluster, installed by the Flux that runs on the provisioner. It needs a
# HelmRepository named metrics-server beside the kubeconfigs, and this in Chandler's chart values:
#
#   rbac:
#     extraRules:
#       - apiGroups: [helm.toolkit.fluxcd.io]
#         resources: [helmreleases]
#         verbs: [get, list, watch, create, patch, delete]
apiVersion: chandler.dev/v1alpha1
kind: OptionalService
metadata:
  name: metrics-server
spec:
  platform: acme
  enabled: true
  resources:
    - target: Provisioner
      manifest:
        apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata:
          name: "metrics-server-${{ cluster.name }}"
          namespace: "${{ cluster.kubeconfigSecret.namespace }}"
        spec:
          interval: 30m
          releaseName: metrics-server
          targetNamespace: kube-system
          storageNamespace: kube-system
          kubeConfig:
            secretRef:
              name: "${{ cluster.kubeconfigSecret.name }}"
              key: "${{ cluster.kubeconfigSecret.key }}"
          chart:
            spec:
              chart: metrics-server
              sourceRef: {kind: HelmRepository, name: metrics-server}
          values:
            replicas: 1
          # Flux applies these to what the chart renders. Its patch is text, so toJson quotes the value.
          postRenderers:
            - kustomize:
                patches:
                  - target: {kind: Deployment, name: metrics-server}
                    patch: |
                      - op: add
                        path: /spec/template/metadata/annotations
                        value:
                          example.com/cluster: ${{ toJson(cluster.name) }}
  # Chandler applies these to the HelmRelease itself.
  patches:
    - when: cluster.labels.?tier.orValue('') == 'core'
      target: {kind: HelmRelease}
      patch:
        spec:
          values: {replicas: 2}
