apiVersion: v2
name: chandler
description: Supplies a fleet of clusters with namespaces, SecretStores, tokens and optional services
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [operator, multi-cluster, external-secrets]
