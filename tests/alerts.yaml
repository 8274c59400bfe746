# For `promtool test rules`; tests/it/monitoring.rs renders rules.yaml from the chart. Time starts at 0.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a token that is not renewed alerts almost three hours before it expires, and a renewed one never does
    interval: 1m
    input_series:
      - {series: 'chandler_token_expiry_timestamp_seconds{job="chandler",platform="acme",cluster="stuck"}', values: 43200+0x720}
      - {series: 'chandler_token_expiry_timestamp_seconds{job="chandler",platform="acme",cluster="fine"}', values: 43200+0x479 72000+0x240}
    alert_rule_test:
      - {eval_time: 9h, alertname: ChandlerTokenExpiring, exp_alerts: []}
      - eval_time: 9h10m
        alertname: ChandlerTokenExpiring
        exp_alerts:
          - exp_labels: {severity: critical, platform: acme, cluster: stuck}
            exp_annotations:
              summary: A token on acme.stuck is not being renewed.
              runbook_url: docs/operations/monitoring.md#chandlertokenexpiring

  - name: a failover does not alert, but standbys alone and no replica at all do
    interval: 1m
    input_series:
      - {series: 'chandler_leader{job="chandler",pod="a"}', values: 1+0x9 stale}
      - {series: 'chandler_leader{job="chandler",pod="b"}', values: 0+0x10 1+0x9 0+0x19 stale}
    alert_rule_test:
      - {eval_time: 18m, alertname: ChandlerNoLeader, exp_alerts: []}
      - eval_time: 30m
        alertname: ChandlerNoLeader
        exp_alerts: &no-leader
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of Chandler leads, so no token is renewed.
              runbook_url: docs/operations/monitoring.md#chandlernoleader
      - {eval_time: 60m, alertname: ChandlerNoLeader, exp_alerts: *no-leader}

  - name: lasting trouble alerts, and a blip does not
    interval: 1m
    input_series:
      - {series: 'chandler_cluster_reachable{job="chandler",platform="acme",cluster="down"}', values: 0+0x30}
      - {series: 'chandler_cluster_reachable{job="chandler",platform="acme",cluster="blip"}', values: 1+0x15 0+0x14}
      - {series: 'chandler_secrets_synced{job="chandler",platform="acme",cluster="down"}', values: 0+0x30}
      - {series: 'chandler_secrets_synced{job="chandler",platform="acme",cluster="blip"}', values: 1+0x15 0+0x14}
      - {series: 'chandler_approvals_waiting{job="chandler",platform="acme"}', values: 6+0x30}
      - {series: 'chandler_approvals_waiting{job="chandler",platform="calm"}', values: 0+0x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: ChandlerClusterUnreachable
        exp_alerts:
          - exp_labels: {severity: warning, platform: acme, cluster: down}
            exp_annotations:
              summary: Chandler cannot reach acme.down.
              runbook_url: docs/operations/monitoring.md#chandlerclusterunreachable
      - eval_time: 20m
        alertname: ChandlerSecretsNotSyncing
        exp_alerts:
          - exp_labels: {severity: warning, platform: acme, cluster: down}
            exp_annotations:
              summary: A store, ExternalSecret or Certificate of acme.down is failing.
              runbook_url: docs/operations/monitoring.md#chandlersecretsnotsyncing
      - eval_time: 20m
        alertname: ChandlerApprovalWaiting
        exp_alerts:
          - exp_labels: {severity: warning, platform: acme}
            exp_annotations:
              summary: Platform acme waits for approval.
              runbook_url: docs/operations/monitoring.md#chandlerapprovalwaiting

  - name: a second halt during the first raises its own alert, and so does a receiver that keeps failing
    interval: 1m
    input_series:
      - {series: 'chandler_rollout_halted{job="chandler",platform="acme",owner="service/web",phase="Halted",cluster="edge0"}', values: 1+0x4 stale}
      - {series: 'chandler_rollout_halted{job="chandler",platform="acme",owner="service/web",phase="Halted",cluster="edge1"}', values: _x5 1+0x25}
      - {series: 'chandler_rollout_halted{job="chandler",platform="acme",owner="class/team",phase="RolledBack"}', values: _x10 1+0x20}
      - {series: 'chandler_rollout_halted{job="chandler",platform="acme",owner="secret/shop/db",phase="Halted",cluster="edge1"}', values: 1+0x30}
      - {series: 'chandler_receiver_failing{job="chandler",platform="acme",receiver="ops"}', values: 1+0x30}
      - {series: 'chandler_receiver_failing{job="chandler",platform="acme",receiver="blip"}', values: 0+0x15 1+0x14}
    alert_rule_test:
      - eval_time: 5m
        alertname: ChandlerRolloutHalted
        exp_alerts:
          - &first-halt
            exp_labels: {severity: warning, platform: acme, owner: service/web, phase: Halted}
            exp_annotations:
              summary: The rollout of service/web is Halted after a failure on edge1.
              description: Run `chandler rollout status service/web` for the cause.
              runbook_url: docs/operations/monitoring.md#chandlerrollouthalted
      - eval_time: 20m
        alertname: ChandlerRolloutHalted
        exp_alerts:
          - *first-halt
          - exp_labels: {severity: warning, platform: acme, owner: class/team, phase: RolledBack}
            exp_annotations:
              summary: The rollout of class/team is RolledBack.
              description: Run `chandler rollout status class/team` for the cause.
              runbook_url: docs/operations/monitoring.md#chandlerrollouthalted
      - eval_time: 20m
        alertname: ChandlerReceiverFailing
        exp_alerts:
          - exp_labels: {severity: warning, platform: acme, receiver: ops}
            exp_annotations:
              summary: The receiver ops of Platform acme does not take a notification.
              runbook_url: docs/operations/monitoring.md#chandlerreceiverfailing

  - name: a generated secret and a stage each alert once they have waited for an hour
    interval: 1m
    input_series:
      - {series: 'chandler_owner_waiting{job="chandler",platform="acme",owner="namespace/shop",reason="GenerationOverdue"}', values: 1+0x70}
      - {series: 'chandler_owner_waiting{job="chandler",platform="acme",owner="service/web",reason="ApprovalWaiting"}', values: 1+0x70}
      - {series: 'chandler_owner_waiting{job="chandler",platform="acme",owner="namespace/caught-up",reason="GenerationOverdue"}', values: 1+0x30 stale}
    alert_rule_test:
      - {eval_time: 59m, alertname: ChandlerGenerationOverdue, exp_alerts: []}
      - eval_time: 61m
        alertname: ChandlerGenerationOverdue
        exp_alerts:
          - exp_labels: {severity: warning, platform: acme, owner: namespace/shop}
            exp_annotations:
              summary: A generated secret of namespace/shop is an hour late for its rotation.
              runbook_url: docs/operations/monitoring.md#chandlergenerationoverdue
      - eval_time: 61m
        alertname: ChandlerStageWaiting
        exp_alerts:
          - exp_labels: {severity: info, platform: acme, owner: service/web}
            exp_annotations:
              summary: A stage of service/web has waited an hour for approval.
              runbook_url: docs/operations/monitoring.md#chandlerstagewaiting

  - name: a kubeconfig near its end alerts, unless something keeps rewriting it or its renewal is not yet due
    interval: 1m
    input_series:
      - {series: 'chandler_credential_expiry_timestamp_seconds{job="chandler",platform="acme",cluster="old"}', values: 86400+0x120}
      - {series: 'chandler_credential_expiry_timestamp_seconds{job="chandler",platform="acme",cluster="rewritten"}', values: 900+60x120}
      - {series: 'chandler_credential_expiry_timestamp_seconds{job="chandler",platform="acme",cluster="joined"}', values: 2592000+0x120}
      - {series: 'chandler_credential_expiry_timestamp_seconds{job="chandler",platform="acme",cluster="capped"}', values: 86400+0x120}
      - {series: 'chandler_credential_renewal_timestamp_seconds{job="chandler",platform="acme",cluster="capped"}', values: 28800+0x120}
      - {series: 'chandler_credential_renewal_timestamp_seconds{job="chandler",platform="acme",cluster="old"}', values: 60+0x120}
    alert_rule_test:
      - eval_time: 90m
        alertname: ChandlerCredentialExpiring
        exp_alerts:
          - exp_labels: {severity: warning, platform: acme, cluster: old}
            exp_annotations:
              summary: The kubeconfig of acme.old expires soon.
              runbook_url: docs/operations/monitoring.md#chandlercredentialexpiring

  - name: a copy that stays stale alerts, and one that is stale for a moment does not
    interval: 1m
    input_series:
      - {series: 'chandler_stale_copy_age_seconds{job="chandler",platform="acme",cluster="stuck"}', values: 0+60x10}
      - {series: 'chandler_stale_copy_age_seconds{job="chandler",platform="acme",cluster="busy"}', values: 1+0x10}
      - {series: 'chandler_owner_waiting{job="chandler",platform="acme",owner="namespace/shop",reason="CopyStale",cluster="stuck"}', values: 1+0x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: ChandlerCopyStale, exp_alerts: []}
      - eval_time: 6m
        alertname: ChandlerCopyStale
        exp_alerts:
          - exp_labels: {severity: warning, platform: acme, cluster: stuck}
            exp_annotations:
              summary: A Secret of namespace/shop on acme.stuck has not followed its source for five minutes.
              runbook_url: docs/operations/monitoring.md#chandlercopystale

  - name: a rotation alerts when it halts or is unfinished after a day, and not while it goes through its stages
    interval: 1m
    input_series:
      - {series: 'chandler_rollout_halted{job="chandler",platform="acme",owner="secret/shop/db",phase="Halted",cluster="edge1"}', values: _x11 1+0x20}
      - {series: 'chandler_rollout_halted{job="chandler",platform="acme",owner="service/web",phase="Halted",cluster="edge1"}', values: 1+0x30}
      - {series: 'chandler_secret_rotation_unfinished_timestamp_seconds{job="chandler",platform="acme",owner="secret/shop/db"}', values: 0+0x1500}
      - {series: 'chandler_secret_rotation_unfinished_timestamp_seconds{job="chandler",platform="acme",owner="secret/shop/api"}', values: 7200+0x1500}
    alert_rule_test:
      - {eval_time: 10m, alertname: ChandlerRotationHalted, exp_alerts: []}
      - eval_time: 15m
        alertname: ChandlerRotationHalted
        exp_alerts:
          - exp_labels: {severity: warning, platform: acme, owner: secret/shop/db, phase: Halted}
            exp_annotations:
              summary: The rollout of secret/shop/db is Halted after a failure on edge1.
              description: Run `chandler rollout status secret/shop/db` for the cause.
              runbook_url: docs/operations/monitoring.md#chandlerrotationhalted
      - {eval_time: 24h, alertname: ChandlerRotationOverdue, exp_alerts: []}
      - eval_time: 24h10m
        alertname: ChandlerRotationOverdue
        exp_alerts:
          - exp_labels: {severity: warning, platform: acme, owner: secret/shop/db}
            exp_annotations:
              summary: A new value of secret/shop/db has not reached every member.
              description: Run `chandler rollout status secret/shop/db` for the cause.
              runbook_url: docs/operations/monitoring.md#chandlerrotationoverdue
