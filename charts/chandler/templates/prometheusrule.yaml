{{- if .Values.prometheusRule.enabled }}
{{- $job := printf "job=%q" (include "chandler.name" .) }}
{{- $manual := printf "%s/operations/monitoring.md" (trimSuffix "/" .Values.prometheusRule.manualURL) }}
{{- $cluster := "{{ $labels.platform }}.{{ $labels.cluster }}" }}
{{- /* What may change while an alert lasts is looked up for its text, since a label that changed would begin it anew. */}}
{{- $failed := `{{ range query (printf "chandler_rollout_halted{platform=%q,owner=%q,cluster!=''}" $labels.platform $labels.owner) }} after a failure on {{ .Labels.cluster }}{{ end }}` }}
{{- $halt := printf "The rollout of {{ $labels.owner }} is {{ $labels.phase }}%s." $failed | quote }}
{{- $stale := `{{ range query (printf "chandler_owner_waiting{platform=%q,cluster=%q,reason='CopyStale'}" $labels.platform $labels.cluster) }} of {{ .Labels.owner }}{{ end }}` }}
{{- $why := "Run `chandler rollout status {{ $labels.owner }}` for the cause." }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "chandler.name" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | fromYaml | merge (deepCopy .Values.prometheusRule.labels) | toYaml | nindent 4 }}
spec:
  groups:
    - name: chandler
      rules:
        - alert: ChandlerTokenExpiring
          expr: >-
            min by (platform, cluster) (chandler_token_expiry_timestamp_seconds{ {{- $job -}} }) - time()
            < {{ int .Values.prometheusRule.tokenExpirySeconds }}
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: A token on {{ $cluster }} is not being renewed.
            runbook_url: {{ $manual }}#chandlertokenexpiring
        - alert: ChandlerNoLeader
          expr: absent(chandler_leader{ {{- $job -}} } == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica of Chandler leads, so no token is renewed.
            runbook_url: {{ $manual }}#chandlernoleader
        - alert: ChandlerClusterUnreachable
          expr: max by (platform, cluster) (chandler_cluster_reachable{ {{- $job -}} }) == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Chandler cannot reach {{ $cluster }}.
            runbook_url: {{ $manual }}#chandlerclusterunreachable
        - alert: ChandlerSecretsNotSyncing
          expr: max by (platform, cluster) (chandler_secrets_synced{ {{- $job -}} }) == 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A store, ExternalSecret or Certificate of {{ $cluster }} is failing.
            runbook_url: {{ $manual }}#chandlersecretsnotsyncing
        - alert: ChandlerCopyStale
          expr: max by (platform, cluster) (chandler_stale_copy_age_seconds{ {{- $job -}} }) > 300
          labels: {severity: warning}
          annotations:
            summary: {{ printf "A Secret%s on %s has not followed its source for five minutes." $stale $cluster | quote }}
            runbook_url: {{ $manual }}#chandlercopystale
        - alert: ChandlerApprovalWaiting
          expr: max by (platform) (chandler_approvals_waiting{ {{- $job -}} }) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Platform {{ "{{ $labels.platform }}" }} waits for approval.
            runbook_url: {{ $manual }}#chandlerapprovalwaiting
        - alert: ChandlerStageWaiting
          expr: max by (platform, owner) (chandler_owner_waiting{ {{- $job }}, reason="ApprovalWaiting"}) > 0
          for: 1h
          labels: {severity: info}
          annotations:
            summary: A stage of {{ "{{ $labels.owner }}" }} has waited an hour for approval.
            runbook_url: {{ $manual }}#chandlerstagewaiting
        - alert: ChandlerRolloutHalted
          expr: max by (platform, owner, phase) (chandler_rollout_halted{ {{- $job }}, owner!~"secret/.*"}) > 0
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: {{ $halt }}
            description: {{ $why }}
            runbook_url: {{ $manual }}#chandlerrollouthalted
        - alert: ChandlerRotationHalted
          expr: max by (platform, owner, phase) (chandler_rollout_halted{ {{- $job }}, owner=~"secret/.*"}) > 0
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: {{ $halt }}
            description: {{ $why }}
            runbook_url: {{ $manual }}#chandlerrotationhalted
        - alert: ChandlerRotationOverdue
          expr: >-
            time() - min by (platform, owner) (chandler_secret_rotation_unfinished_timestamp_seconds{ {{- $job -}} })
            > {{ int (.Values.prometheusRule.rotationOverdueSeconds | default 86400) }}
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: A new value of {{ "{{ $labels.owner }}" }} has not reached every member.
            description: {{ $why }}
            runbook_url: {{ $manual }}#chandlerrotationoverdue
        - alert: ChandlerGenerationOverdue
          expr: max by (platform, owner) (chandler_owner_waiting{ {{- $job }}, reason="GenerationOverdue"}) > 0
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: A generated secret of {{ "{{ $labels.owner }}" }} is an hour late for its rotation.
            runbook_url: {{ $manual }}#chandlergenerationoverdue
        - alert: ChandlerReceiverFailing
          expr: max by (platform, receiver) (chandler_receiver_failing{ {{- $job -}} }) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The receiver {{ "{{ $labels.receiver }}" }} of Platform {{ "{{ $labels.platform }}" }} does not take a notification.
            runbook_url: {{ $manual }}#chandlerreceiverfailing
        - alert: ChandlerCredentialExpiring
          expr: >-
            min by (platform, cluster) (chandler_credential_expiry_timestamp_seconds{ {{- $job -}} }) - time()
            < {{ int .Values.prometheusRule.credentialExpirySeconds }}
            and on (platform, cluster) changes(chandler_credential_expiry_timestamp_seconds{ {{- $job -}} }[1h]) == 0
            unless on (platform, cluster) chandler_credential_renewal_timestamp_seconds{ {{- $job -}} } > time()
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: The kubeconfig of {{ $cluster }} expires soon.
            runbook_url: {{ $manual }}#chandlercredentialexpiring
{{- end }}
