# The chart with its default values. Set the image in an overlay; see docs/operations/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - generated/crds.yaml
  - generated/operator.yaml
