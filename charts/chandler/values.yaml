image:
  # Where you pushed the image that `make image` builds.
  repository: chandler
  # Defaults to the chart's appVersion.
  tag: ""
  # Takes the place of the tag, for example sha256:0123...
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica leads and the others stand by.
replicas: 2
# May be switched off only with a single replica.
leaderElection: true
# Made only when there is more than one replica.
podDisruptionBudget:
  enabled: true

# A label selector: serve only the Platforms that match it. Each selector has a Lease of its own.
platformSelector: ""
# Accept kubeconfigs with insecure-skip-tls-verify or an http:// server.
allowInsecureKubeconfigs: false

log:
  # text or json
  format: text
  # error, warn, info, debug or trace
  level: info

# Serves /healthz, /readyz and /metrics.
port: 8080

# For members that accept no connection. Their relays dial the Platform's spec.tunnel.url, which must lead here.
tunnel:
  enabled: false
  # Takes WebSockets, with or without TLS. Only the leader listens.
  port: 8443
  # How long a link may be silent before both ends give it up. Each end speaks three times in that time.
  timeout: 30s
  service:
    # LoadBalancer or NodePort to do without an Ingress.
    type: ClusterIP
    port: 443
    annotations: {}
  ingress:
    # An Ingress is made if this is set.
    host: ""
    className: ""
    # Any certificate will do, since a relay knows the operator by a CA of its own.
    tlsSecretName: ""
    annotations: {}
  # With networkPolicy.enabled: who may connect, as NetworkPolicy peers. By default, anyone.
  from: []

crds:
  # Switch off for a second release beside the first.
  install: true

rbac:
  # Further ClusterRole rules, for the resources that services put on the provisioner. For example:
  #   - apiGroups: [helm.toolkit.fluxcd.io]
  #     resources: [helmreleases]
  #     verbs: [get, list, watch, create, patch, delete]
  extraRules: []

serviceAccount:
  annotations: {}

# The operator's own identity in each cloud, for members and sources with auth. EKS Pod Identity needs nothing here.
cloudIdentity:
  aws:
    # A role for the ServiceAccount, by IRSA.
    roleARN: ""
  gcp:
    # Use Workload Identity Federation for GKE. Without this, the operator never asks a metadata server.
    enabled: false
    # A Google service account to act as. By default, roles are granted to the Kubernetes ServiceAccount itself.
    serviceAccount: ""
  azure:
    # A managed identity or an application, by Microsoft Entra Workload ID.
    clientID: ""
    # Defaults to the cluster's tenant.
    tenantID: ""

admissionPolicy:
  # Stops eso-writer-* accounts from making themselves a token that never expires, lets a NamespaceRequest name only
  # Secrets that its author may read, and refuses an edit by hand that would seem to remove a joined cluster.
  # Without these policies, a request is granted no new Secret.
  enabled: true

# These need the Prometheus Operator's CRDs. Their labels are for its selectors to match.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Where you publish the docs folder. Each alert links to its section of operations/monitoring.md there.
  manualURL: docs
  # Alert when a token has less than this left. Keep it below the Platform's tokens.ttl less its refreshInterval.
  tokenExpirySeconds: 10800
  # Alert when a member's kubeconfig has less than this left.
  credentialExpirySeconds: 604800
  # Alert when the rotation of a staged secret has not reached every member after this long.
  rotationOverdueSeconds: 86400

# A ConfigMap for Grafana's sidecar to load.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# The web view for many people, behind OpenID Connect. The provisioner's RBAC decides what each of them sees and does.
ui:
  enabled: false
  # As browsers reach it, on a host of its own. The client's redirect URI is this with /signed-in.
  url: ""
  oidc:
    issuerURL: ""
    # A client of its own. One whose ID tokens the provisioner accepts as credentials is refused.
    clientID: ""
    # A Secret of the release's namespace. Leave the name empty for a public client.
    clientSecretRef:
      name: ""
      key: clientSecret
    # The provider's CA as PEM, if it is no public one.
    caBundle: ""
    # Beside openid. Dex and Okta give groups only with the scope groups.
    scopes: [email, profile]
    # A binding names the user oidc:ada@example.com, or the group oidc:platform.
    usernameClaim: email
    usernamePrefix: "oidc:"
    groupsClaim: groups
    groupsPrefix: "oidc:"
  # A session also ends when its ID token expires.
  sessionLifetime: 8h
  # For the host of ui.url. Or route to port 80 of the Service chandler-ui yourself.
  ingress:
    enabled: false
    className: ""
    tlsSecretName: ""
    annotations: {}
  resources:
    requests:
      cpu: 10m
      memory: 32Mi
    limits:
      memory: 256Mi
  # If you set HTTP_PROXY, put .svc in NO_PROXY.
  extraEnv: []
  podAnnotations: {}
  podLabels: {}
  # A Deployment with the operator's account, extraEnv and volumes, which fills the panels and carries out actions.
  api:
    port: 8090
    resources:
      requests:
        cpu: 10m
        memory: 32Mi
      limits:
        memory: 512Mi

networkPolicy:
  enabled: false
  # Who may read the metrics, as NetworkPolicy peers. By default, any Pod.
  metricsFrom: []
  # The TCP ports of the API servers, proxies, servers of sources and receivers of notifications that the operator connects to. DNS is always allowed.
  egressPorts: [443, 6443]

resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 512Mi

# Further environment variables, such as HTTPS_PROXY, as in a Pod spec.
extraEnv: []
# Further volumes of the operator, such as a token that a cloud trusts, as in a Pod spec.
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
priorityClassName: ""
nodeSelector: {}
tolerations: []
# By default, replicas prefer different nodes.
affinity: {}
topologySpreadConstraints: []
