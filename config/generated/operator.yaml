# Generated from charts/chandler by 'make generate'. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: chandler
  namespace: chandler-system
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: chandler
      app.kubernetes.io/instance: "chandler"

---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chandler
  namespace: chandler-system
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chandler
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [chandler.dev]
    resources: [platforms, namespaceclasses, namespacerequests, optionalservices]
    verbs: [get, list, watch]
  # Notes which clusters have joined, where applying the Platform's file does not undo that.
  - apiGroups: [chandler.dev]
    resources: [platforms]
    verbs: [patch]
  - apiGroups: [chandler.dev]
    resources: [clustersecretrefreshes, managednamespaces, workloadclusters]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [chandler.dev]
    resources:
      - platforms/status
      - managednamespaces/status
      - namespaceclasses/status
      - namespacerequests/status
      - optionalservices/status
      - clustersecretrefreshes/status
      - workloadclusters/status
    verbs: [patch]
  # A namespace of the provisioner is never deleted.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, patch, delete]
  # Holding what it grants to eso-reader and eso-writer accounts, the operator needs neither escalate nor bind.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  # Before it deletes a resource, the operator keeps the volumes that this would take along.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, patch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots, volumesnapshotcontents]
    verbs: [list, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get, list, watch]
  # Shows where other installations are, whose namespaces are guarded.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    verbs: [list, watch]
  # Shows that the authors of requests are checked.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
# For a team, bound with a RoleBinding in its own namespace. It lets the team have that namespace's Secrets copied.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chandler-team
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [chandler.dev]
    resources: [namespacerequests]
    verbs: [get, list, watch, create, update, patch, delete]

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: chandler
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: chandler
subjects:
  - kind: ServiceAccount
    name: chandler
    namespace: chandler-system

---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chandler
  namespace: chandler-system
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chandler
  namespace: chandler-system
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chandler
subjects:
  - kind: ServiceAccount
    name: chandler
    namespace: chandler-system

---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chandler
  namespace: chandler-system
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: chandler
      app.kubernetes.io/instance: "chandler"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: chandler
        app.kubernetes.io/name: chandler
    spec:
      serviceAccountName: chandler
      containers:
        - name: chandler
          image: "chandler:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --namespace=$(POD_NAMESPACE)
            - --listen=:8080
            - --log-format=text
            - --log-level=info
            - --leader-elect=true
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        # Helm reads each chart from a file.
        - name: tmp
          emptyDir:
            sizeLimit: 64Mi
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: chandler
                    app.kubernetes.io/instance: "chandler"

---
# Whoever may create Secrets could ask for a token that never expires, for any account in the namespace.
# The eso-writer accounts outlive an uninstall, so this policy does too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: chandler-writer-secrets
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [secrets]
  matchConditions:
    - name: eso-writer
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:eso-writer-')
  validations:
    - expression: >-
        !has(object.type) ||
        !(object.type in ['kubernetes.io/service-account-token', 'bootstrap.kubernetes.io/token'])
      message: eso-writer accounts may not write service-account-token or bootstrap-token Secrets
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: chandler-writer-secrets
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: chandler-writer-secrets
  validationActions: [Deny]
