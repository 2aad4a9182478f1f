# Sidecars that share a Redis report the same figures for a queue, so its rules drop instance and pod.
groups:
  - name: redeliver
    rules:
      - alert: RedeliverAbsent
        expr: absent(redeliver_figures_complete)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No sidecar is scraped"
          description: Failures wait in the intake until one runs.

      - alert: RedeliverDown
        expr: up == 0 and on (job, instance) last_over_time(redeliver_figures_complete[1d]) >= 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Sidecar {{ $labels.instance }} does not answer"
          description: Read its log. If it is the only one, failures wait in the intake.

      - alert: RedeliverDisconnected
        expr: redeliver_connection_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.link }} link of {{ $labels.instance }} fails"
          description: Retries are held up. Run redeliver doctor.

      - alert: RedeliverFiguresMissing
        expr: redeliver_figures_complete == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read Redis or management"
          description: Alerts on queues are blind meanwhile. Run redeliver status.

      - alert: RedeliverScheduleLost
        expr: sum without (instance, pod) (increase(redeliver_schedule_losses_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Redis has lost retries that it had confirmed"
          description: Restore it from a backup, and check its durability.

      # The kinds that are left out have a more patient alert of their own.
      - alert: RedeliverProblem
        expr: |
          max without (instance, pod) (redeliver_problems{kind!~"unreachable|stalled|left-on-broker|unreadable"}) > 0
        for: 30s
        labels:
          severity: '{{ if match "^(no-consumer|unlisted)$" $labels.kind }}warning{{ else }}critical{{ end }}'
        annotations:
          summary: "{{ $labels.queue }} has the problem {{ $labels.kind }}"
          description: redeliver status and the console say what it is, and what to do.

      - alert: RedeliverUncountedRetries
        expr: |
          sum without (instance, pod) (
            increase(redeliver_uncounted_retries_total[1h]) > 0
            or
            (redeliver_uncounted_retries_total > 0 unless last_over_time(redeliver_uncounted_retries_total[1d] offset 1h))
          )
        labels: {severity: warning}
        annotations:
          summary: "Retries of {{ $labels.queue }} come back without their count, and so never end"
          description: Have the consumer keep the headers of what it sends to the intake.

      - alert: RedeliverDeadLetters
        expr: |
          sum without (instance, pod) (
            increase(redeliver_dead_lettered_total[15m]) > 0
            or
            # A queue under a wildcard has no series until its first dead letter.
            (redeliver_dead_lettered_total > 0 unless last_over_time(redeliver_dead_lettered_total[1d] offset 15m))
          )
        labels: {severity: warning}
        annotations:
          summary: "Messages of {{ $labels.queue }} were dead-lettered as {{ $labels.reason }}"
          description: See their causes in the console, or with redeliver dlq list.

      - alert: RedeliverRetriesOverdue
        expr: |
          max without (instance, pod) (redeliver_overdue_seconds) > 300
          unless max without (instance, pod) (redeliver_paused + redeliver_outage) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Retries of {{ $labels.queue }} are over five minutes late"
          description: Its rate may be too low for its failures. Run redeliver status.

      - alert: RedeliverQueueStalled
        expr: max without (instance, pod) (redeliver_stalled) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The consumers of {{ $labels.queue }} hold messages and complete none"
          description: If they sleep in a back-off, run redeliver requeue --release-held.

      - alert: RedeliverOutage
        expr: max without (instance, pod) (redeliver_outage) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Nearly every retry of {{ $labels.queue }} fails"
          description: Retries are held until a probe succeeds. Look at what its consumers depend on.

      - alert: RedeliverLeftOnBroker
        expr: max without (instance, pod) (redeliver_left_on_broker_messages) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Failures of {{ $labels.queue }} cannot be carried, and are not retried"
          description: They are intact in the intake. redeliver status says why.

      - alert: RedeliverUnreadableRecords
        expr: max without (instance, pod) (redeliver_unreadable_records) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Redis has records of {{ $labels.queue }} that cannot be read or sent"
          description: The sidecar's log says why. If they cannot be read, run the newest redeliver that has used this Redis.

      - alert: RedeliverPausedLong
        expr: max without (instance, pod) (redeliver_paused) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Retries of {{ $labels.queue }} have been paused for an hour"
          description: max_age keeps counting. Run redeliver resume.
