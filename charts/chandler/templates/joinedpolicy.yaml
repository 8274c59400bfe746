{{- if .Values.admissionPolicy.enabled }}
# A cluster that has joined stays a member when `kubectl apply` takes its entry out of the Platform. The operator cannot tell
# that from an edit by hand, which would then revoke nothing, so such an edit is refused.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "chandler.name" . }}-joined-clusters
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "chandler.name" . }}-joined-clusters
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
spec:
  policyName: {{ include "chandler.name" . }}-joined-clusters
  validationActions: [Deny]
{{- end }}
