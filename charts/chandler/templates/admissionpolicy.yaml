{{- if .Values.admissionPolicy.enabled }}
# Whoever may create Secrets could ask for a token that never expires, for any account in the namespace.
# The eso-writer accounts outlive an uninstall, so this policy does too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "chandler.name" . }}-writer-secrets
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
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
  name: {{ include "chandler.name" . }}-writer-secrets
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: {{ include "chandler.name" . }}-writer-secrets
  validationActions: [Deny]
{{- end }}
