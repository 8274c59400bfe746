# A change goes to the staging cluster first, and to the others once a person has approved it.
apiVersion: chandler.dev/v1alpha1
kind: OptionalService
metadata:
  name: web
spec:
  platform: acme
  enabled: true
  rollout:
    stages:
      - {name: canary, clusterSelector: {matchLabels: {env: staging}}}
      - {name: prod, approval: true, maxConcurrent: 2}
    timeout: 5m
  resources:
    - manifest:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web, namespace: default}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - {name: web, image: "example.com/web:1.0"}
