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
# Members with auth.oidc get tokens of this account. It has no rights here, and must be given none.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chandler-member
  namespace: chandler-system
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
automountServiceAccountToken: false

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
  - apiGroups: [multicluster.x-k8s.io]
    resources: [clusterprofiles]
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
# For a team, bound with a RoleBinding in its own namespace. A request can name only Secrets that its author may get.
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
# For whoever only looks: `status`, `versions`, `rollout status`, the web view and `diff --plan`. It has no right on any
# Secret or ConfigMap, so what these need is in statuses.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chandler-viewer
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [chandler.dev]
    resources:
      - clustersecretrefreshes
      - managednamespaces
      - namespaceclasses
      - namespacerequests
      - optionalservices
      - platforms
      - workloadclusters
    verbs: [get, list, watch]
  # A plan depends on who made a Namespace, on the teams' labels, and on the accounts that a refresh selects.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [list]
  # For an object's page.
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [list]
  # Shows whether the operator runs.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]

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
        # Helm reads each chart from a file, and writes its objects to files. Secrets are among them.
        - name: tmp
          emptyDir:
            medium: Memory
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
# A cluster that has joined stays a member when `kubectl apply` takes its entry out of the Platform. The operator cannot tell
# that from an edit by hand, which would then revoke nothing, so such an edit is refused.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: chandler-joined-clusters
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [chandler.dev]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [platforms]
  matchConditions:
    - name: by-hand
      expression: has(request.options.fieldManager) && request.options.fieldManager in ['kubectl-edit', 'kubectl-patch']
    - name: has-a-file
      expression: >-
        has(oldObject.spec.clusters) && has(object.metadata.annotations) &&
        'kubectl.kubernetes.io/last-applied-configuration' in object.metadata.annotations
  variables:
    - name: listed
      expression: "has(object.spec.clusters) ? object.spec.clusters.map(c, c.name) : []"
    - name: staying
      expression: >-
        oldObject.spec.clusters.map(c, c.name).filter(name,
        ('joined.chandler.dev/' + name) in object.metadata.annotations && !(name in variables.listed))
  validations:
    - expression: size(variables.staying) == 0
      messageExpression: >-
        'spec.clusters: ' + variables.staying[0] + ' has joined, and would stay a member: run `chandler leave ' +
        variables.staying[0] + '`, or remove the annotation joined.chandler.dev/' + variables.staying[0] + ' too'
---
# A NamespaceRequest has Secrets copied to where its team can read them, so its author must be allowed to read them here.
# The operator finds this policy by its label, and without it grants a request no new Secret.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: chandler-request-secrets
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
    chandler.dev/policy: request-secrets
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [chandler.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [namespacerequests]
  matchConditions:
    - name: writes-a-spec-with-secrets
      expression: has(object.spec.secrets) && (oldObject == null || object.spec != oldObject.spec)
    - name: may-not-read-every-secret
      expression: "!authorizer.group('').resource('secrets').namespace(request.namespace).check('get').allowed()"
  variables:
    - name: sources
      expression: "object.spec.secrets.map(s, has(s.from) && has(s.from.name) ? s.from.name : s.name)"
    - name: secrets
      expression: authorizer.group('').resource('secrets').namespace(request.namespace)
  validations:
    - expression: size(variables.sources) <= 24
      message: "spec.secrets: only someone who may get every Secret of the namespace can name more than 24"
      reason: Forbidden
    - expression: size(variables.sources) <= 0 || variables.secrets.name(variables.sources[0]).check('get').allowed()
      message: "spec.secrets[0]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 1 || variables.secrets.name(variables.sources[1]).check('get').allowed()
      message: "spec.secrets[1]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 2 || variables.secrets.name(variables.sources[2]).check('get').allowed()
      message: "spec.secrets[2]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 3 || variables.secrets.name(variables.sources[3]).check('get').allowed()
      message: "spec.secrets[3]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 4 || variables.secrets.name(variables.sources[4]).check('get').allowed()
      message: "spec.secrets[4]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 5 || variables.secrets.name(variables.sources[5]).check('get').allowed()
      message: "spec.secrets[5]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 6 || variables.secrets.name(variables.sources[6]).check('get').allowed()
      message: "spec.secrets[6]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 7 || variables.secrets.name(variables.sources[7]).check('get').allowed()
      message: "spec.secrets[7]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 8 || variables.secrets.name(variables.sources[8]).check('get').allowed()
      message: "spec.secrets[8]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 9 || variables.secrets.name(variables.sources[9]).check('get').allowed()
      message: "spec.secrets[9]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 10 || variables.secrets.name(variables.sources[10]).check('get').allowed()
      message: "spec.secrets[10]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 11 || variables.secrets.name(variables.sources[11]).check('get').allowed()
      message: "spec.secrets[11]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 12 || variables.secrets.name(variables.sources[12]).check('get').allowed()
      message: "spec.secrets[12]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 13 || variables.secrets.name(variables.sources[13]).check('get').allowed()
      message: "spec.secrets[13]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 14 || variables.secrets.name(variables.sources[14]).check('get').allowed()
      message: "spec.secrets[14]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 15 || variables.secrets.name(variables.sources[15]).check('get').allowed()
      message: "spec.secrets[15]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 16 || variables.secrets.name(variables.sources[16]).check('get').allowed()
      message: "spec.secrets[16]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 17 || variables.secrets.name(variables.sources[17]).check('get').allowed()
      message: "spec.secrets[17]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 18 || variables.secrets.name(variables.sources[18]).check('get').allowed()
      message: "spec.secrets[18]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 19 || variables.secrets.name(variables.sources[19]).check('get').allowed()
      message: "spec.secrets[19]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 20 || variables.secrets.name(variables.sources[20]).check('get').allowed()
      message: "spec.secrets[20]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 21 || variables.secrets.name(variables.sources[21]).check('get').allowed()
      message: "spec.secrets[21]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 22 || variables.secrets.name(variables.sources[22]).check('get').allowed()
      message: "spec.secrets[22]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    - expression: size(variables.sources) <= 23 || variables.secrets.name(variables.sources[23]).check('get').allowed()
      message: "spec.secrets[23]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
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

---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: chandler-joined-clusters
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: chandler-joined-clusters
  validationActions: [Deny]

---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: chandler-request-secrets
  labels:
    app.kubernetes.io/name: chandler
    app.kubernetes.io/instance: "chandler"
    app.kubernetes.io/version: "0.2.0"
    chandler.dev/policy: request-secrets
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: chandler-request-secrets
  validationActions: [Deny]
