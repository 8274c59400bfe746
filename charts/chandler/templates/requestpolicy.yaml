{{- if .Values.admissionPolicy.enabled }}
{{- /* The API server's cost limit has room for two authorizer checks in an expression, and for 28 in a policy. */}}
{{- $most := 24 }}
# A NamespaceRequest has Secrets copied to where its team can read them, so its author must be allowed to read them here.
# The operator finds this policy by its label, and without it grants a request no new Secret.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "chandler.name" . }}-request-secrets
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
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
    - expression: size(variables.sources) <= {{ $most }}
      message: "spec.secrets: only someone who may get every Secret of the namespace can name more than {{ $most }}"
      reason: Forbidden
    {{- range $at := until $most }}
    - expression: size(variables.sources) <= {{ $at }} || variables.secrets.name(variables.sources[{{ $at }}]).check('get').allowed()
      message: "spec.secrets[{{ $at }}]: you may not get that Secret, so you cannot have it copied: ask for that right, or remove the entry"
      reason: Forbidden
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "chandler.name" . }}-request-secrets
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
    chandler.dev/policy: request-secrets
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: {{ include "chandler.name" . }}-request-secrets
  validationActions: [Deny]
{{- end }}
