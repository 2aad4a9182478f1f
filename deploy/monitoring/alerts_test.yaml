# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'redeliver_figures_complete{instance="a"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: RedeliverAbsent, eval_time: 14m, exp_alerts: []}
      - alertname: RedeliverAbsent
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No sidecar is scraped
              description: Failures wait in the intake until one runs.

  - interval: 1m
    input_series:
      - {series: 'up{job="r",instance="a"}', values: 1x9 0x30}
      - {series: 'up{job="other",instance="b"}', values: 0x40}
      - {series: 'redeliver_figures_complete{job="r",instance="a"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: RedeliverDown, eval_time: 14m, exp_alerts: []}
      - alertname: RedeliverDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: r, instance: a, severity: warning}
            exp_annotations:
              summary: Sidecar a does not answer
              description: Read its log. If it is the only one, failures wait in the intake.

  - interval: 1m
    input_series:
      - {series: 'redeliver_connection_up{instance="a",link="redis"}', values: 1x9 0x30}
    alert_rule_test:
      - {alertname: RedeliverDisconnected, eval_time: 11m, exp_alerts: []}
      - alertname: RedeliverDisconnected
        eval_time: 13m
        exp_alerts:
          - exp_labels: {instance: a, link: redis, severity: critical}
            exp_annotations:
              summary: The redis link of a fails
              description: Retries are held up. Run redeliver doctor.

  - interval: 1m
    input_series:
      - {series: 'redeliver_figures_complete{instance="a"}', values: 1x9 0x30}
    alert_rule_test:
      - {alertname: RedeliverFiguresMissing, eval_time: 19m, exp_alerts: []}
      - alertname: RedeliverFiguresMissing
        eval_time: 21m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a cannot read Redis or management
              description: Alerts on queues are blind meanwhile. Run redeliver status.

  - interval: 1m
    input_series:
      - {series: 'redeliver_schedule_losses_total{instance="a"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: RedeliverScheduleLost, eval_time: 9m, exp_alerts: []}
      - alertname: RedeliverScheduleLost
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Redis has lost retries that it had confirmed
              description: Restore it from a backup, and check its durability.

  - interval: 1m
    input_series:
      - {series: 'redeliver_dead_lettered_total{instance="a",queue="orders",reason="exhausted"}', values: 0x19 3x20}
    alert_rule_test:
      - {alertname: RedeliverDeadLetters, eval_time: 19m, exp_alerts: []}
      - alertname: RedeliverDeadLetters
        eval_time: 21m
        exp_alerts:
          - exp_labels: {queue: orders, reason: exhausted, severity: warning}
            exp_annotations:
              summary: Messages of orders were dead-lettered as exhausted
              description: See their causes in the console, or with redeliver dlq list.
      - {alertname: RedeliverDeadLetters, eval_time: 38m, exp_alerts: []}

  - interval: 1m
    input_series:
      - {series: 'redeliver_problems{instance="a",kind="unsent",queue="orders"}', values: _x10 1x5 stale}
      - {series: 'redeliver_problems{instance="b",kind="unsent",queue="orders"}', values: _x10 1x5 stale}
      - {series: 'redeliver_problems{instance="a",kind="unlisted",queue="mail"}', values: _x10 1x5 stale}
      - {series: 'redeliver_problems{instance="a",kind="stalled",queue="orders"}', values: 1x20}
      - {series: 'redeliver_problems{instance="a",kind="unreachable"}', values: 0x20}
    alert_rule_test:
      - {alertname: RedeliverProblem, eval_time: 10m, exp_alerts: []}
      - alertname: RedeliverProblem
        eval_time: 11m
        exp_alerts:
          - exp_labels: {kind: unsent, queue: orders, severity: critical}
            exp_annotations:
              summary: orders has the problem unsent
              description: redeliver status and the console say what it is, and what to do.
          - exp_labels: {kind: unlisted, queue: mail, severity: warning}
            exp_annotations:
              summary: mail has the problem unlisted
              description: redeliver status and the console say what it is, and what to do.
      - {alertname: RedeliverProblem, eval_time: 17m, exp_alerts: []}

  - interval: 1m
    input_series:
      - {series: 'redeliver_uncounted_retries_total{instance="a",queue="orders"}', values: 0x9 1x90}
      - {series: 'redeliver_uncounted_retries_total{instance="a",queue="mail.new"}', values: _x10 1x90}
    alert_rule_test:
      - {alertname: RedeliverUncountedRetries, eval_time: 9m, exp_alerts: []}
      - alertname: RedeliverUncountedRetries
        eval_time: 11m
        exp_alerts:
          - exp_labels: {queue: orders, severity: warning}
            exp_annotations:
              summary: Retries of orders come back without their count, and so never end
              description: Have the consumer keep the headers of what it sends to the intake.
          - exp_labels: {queue: mail.new, severity: warning}
            exp_annotations:
              summary: Retries of mail.new come back without their count, and so never end
              description: Have the consumer keep the headers of what it sends to the intake.
      - {alertname: RedeliverUncountedRetries, eval_time: 75m, exp_alerts: []}

  # A series that starts above zero.
  - interval: 1m
    input_series:
      - {series: 'redeliver_dead_lettered_total{instance="a",queue="orders",reason="exhausted"}', values: _x20 1x20}
    alert_rule_test:
      - alertname: RedeliverDeadLetters
        eval_time: 21m
        exp_alerts:
          - exp_labels: {queue: orders, reason: exhausted, severity: warning}
            exp_annotations:
              summary: Messages of orders were dead-lettered as exhausted
              description: See their causes in the console, or with redeliver dlq list.
      - {alertname: RedeliverDeadLetters, eval_time: 38m, exp_alerts: []}

  - interval: 1m
    input_series:
      - {series: 'redeliver_overdue_seconds{instance="a",queue="orders"}', values: 0+60x40}
      - {series: 'redeliver_paused{instance="a",queue="orders"}', values: 0x40}
      - {series: 'redeliver_outage{instance="a",queue="orders"}', values: 0x40}
      - {series: 'redeliver_overdue_seconds{instance="a",queue="paused"}', values: 0+60x40}
      - {series: 'redeliver_paused{instance="a",queue="paused"}', values: 1x40}
      - {series: 'redeliver_outage{instance="a",queue="paused"}', values: 0x40}
      - {series: 'redeliver_overdue_seconds{instance="a",queue="held"}', values: 0+60x40}
      - {series: 'redeliver_paused{instance="a",queue="held"}', values: 0x40}
      - {series: 'redeliver_outage{instance="a",queue="held"}', values: 1x40}
    alert_rule_test:
      - {alertname: RedeliverRetriesOverdue, eval_time: 10m, exp_alerts: []}
      - alertname: RedeliverRetriesOverdue
        eval_time: 12m
        exp_alerts:
          - exp_labels: {queue: orders, severity: critical}
            exp_annotations:
              summary: Retries of orders are over five minutes late
              description: Its rate may be too low for its failures. Run redeliver status.

  - interval: 1m
    input_series:
      - {series: 'redeliver_stalled{instance="a",queue="orders"}', values: 0x9 1x90}
      - {series: 'redeliver_stalled{instance="b",queue="orders"}', values: 0x9 1x90}
    alert_rule_test:
      - {alertname: RedeliverQueueStalled, eval_time: 14m, exp_alerts: []}
      - alertname: RedeliverQueueStalled
        eval_time: 16m
        exp_alerts:
          - exp_labels: {queue: orders, severity: critical}
            exp_annotations:
              summary: The consumers of orders hold messages and complete none
              description: If they sleep in a back-off, run redeliver requeue --release-held.

  - interval: 1m
    input_series:
      - {series: 'redeliver_outage{instance="a",queue="orders"}', values: 0x9 1x90}
      - {series: 'redeliver_outage{instance="b",queue="orders"}', values: 0x9 1x90}
    alert_rule_test:
      - {alertname: RedeliverOutage, eval_time: 19m, exp_alerts: []}
      - alertname: RedeliverOutage
        eval_time: 21m
        exp_alerts:
          - exp_labels: {queue: orders, severity: warning}
            exp_annotations:
              summary: Nearly every retry of orders fails
              description: Retries are held until a probe succeeds. Look at what its consumers depend on.

  - interval: 1m
    input_series:
      - {series: 'redeliver_left_on_broker_messages{instance="a",queue="orders"}', values: 0x9 1x90}
      - {series: 'redeliver_left_on_broker_messages{instance="b",queue="orders"}', values: 0x9 1x90}
    alert_rule_test:
      - {alertname: RedeliverLeftOnBroker, eval_time: 19m, exp_alerts: []}
      - alertname: RedeliverLeftOnBroker
        eval_time: 21m
        exp_alerts:
          - exp_labels: {queue: orders, severity: warning}
            exp_annotations:
              summary: Failures of orders cannot be carried, and are not retried
              description: They are intact in the intake. redeliver status says why.

  - interval: 1m
    input_series:
      - {series: 'redeliver_unreadable_records{instance="a",queue="orders"}', values: 0x9 1x90}
      - {series: 'redeliver_unreadable_records{instance="b",queue="orders"}', values: 0x9 1x90}
    alert_rule_test:
      - {alertname: RedeliverUnreadableRecords, eval_time: 19m, exp_alerts: []}
      - alertname: RedeliverUnreadableRecords
        eval_time: 21m
        exp_alerts:
          - exp_labels: {queue: orders, severity: warning}
            exp_annotations:
              summary: Redis has records of orders that cannot be read or sent
              description: The sidecar's log says why. If they cannot be read, run the newest redeliver that has used this Redis.

  - interval: 1m
    input_series:
      - {series: 'redeliver_paused{instance="a",queue="orders"}', values: 0x9 1x90}
      - {series: 'redeliver_paused{instance="b",queue="orders"}', values: 0x9 1x90}
    alert_rule_test:
      - {alertname: RedeliverPausedLong, eval_time: 69m, exp_alerts: []}
      - alertname: RedeliverPausedLong
        eval_time: 71m
        exp_alerts:
          - exp_labels: {queue: orders, severity: warning}
            exp_annotations:
              summary: Retries of orders have been paused for an hour
              description: max_age keeps counting. Run redeliver resume.
