# Nothing answers it, so nothing that it covers can be made after it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
  - name: gate.example.com
    sideEffects: None
    admissionReviewVersions: [v1]
    failurePolicy: Fail
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace }}}}
    clientConfig: {service: {name: gate, namespace: {{ .Release.Namespace }}}}
    rules: [{apiGroups: ["", apps], apiVersions: [v1], operations: [CREATE], resources: [services, deployments]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate}
spec:
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate}}
    spec:
      containers:
        - name: gate
          image: gate
          command: [apply, -f, -, --wait]
          args:
            - 123e4567
            - "run"# a note
---
apiVersion: v1
kind: Service
metadata: {name: gate}
spec: {clusterIP: None, ports: [{port: 443}]}
