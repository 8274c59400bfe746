# A nightly report that runs on one cluster, and moves when that one has not answered for five minutes.
# Every cluster has the namespace and the secret, so a successor can start at once.
apiVersion: chandler.dev/v1alpha1
kind: OptionalService
metadata:
  name: usage-report
spec:
  platform: acme
  enabled: true
  mode: Single
  failoverAfter: 5m
  dependsOn: [metrics-server]
  managedNamespaces:
    - name: reports
      secrets:
        - name: smtp
  resources:
    - manifest:
        apiVersion: batch/v1
        kind: CronJob
        metadata: {name: usage-report, namespace: reports}
        spec:
          schedule: "0 3 * * *"
          jobTemplate:
            spec:
              template:
                spec:
                  restartPolicy: OnFailure
                  containers:
                    - name: report
                      image: registry.example.com/usage-report:1.0.0
                      args: "${{ clusters.map(c, '--cluster=' + c.name) }}"
                      envFrom:
                        - secretRef: {name: smtp}
