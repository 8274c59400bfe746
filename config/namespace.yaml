apiVersion: v1
kind: Namespace
metadata:
  name: chandler-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
