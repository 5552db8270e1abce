# Prometheus's alert rules for allot. They take one Prometheus to watch one installation.
groups:
  - name: allot
    rules:
      - alert: AllotNotScheduling
        expr: absent(allot_scheduling * allot_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No copy of allot leads and is in contact with the cluster, so its pods wait.
      - alert: AllotPolicyInvalid
        expr: min(allot_policy_valid) == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            The policy is invalid or missing, so allot goes on with the last good one, or else schedules nothing. The
            event PolicyInvalid has the file and line.
      - alert: AllotBindingsRefused
        expr: sum(rate(allot_bindings_total{result="refused"}[10m])) > 0.1 * sum(rate(allot_bindings_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The API server refuses over a tenth of allot's bindings. The pods' conditions say why.
      - alert: AllotPlansSpoiled
        expr: |
          sum(increase(allot_plans_total{outcome="spoiled"}[30m]))
          > 3 + 0.2 * sum(increase(allot_plans_total{outcome!="dryRun"}[30m]))
        labels: {severity: warning}
        annotations:
          summary: >-
            Many preemptions are cancelled, so their victims were evicted in vain. The dashboard's Preemptions page says
            why.
      # A queue waits rightly if it is paused, has spent its budget, or has its guarantee of another resource that its
      # pods need.
      - alert: AllotQueueBelowGuarantee
        expr: |
          max by (queue, resource) (allot_queue_used) < 0.5 * max by (queue, resource) (allot_queue_guarantee)
          and max by (queue, resource) (allot_queue_waiting) > 0
          unless on (queue) allot_queue_paused == 1
          unless on (queue) allot_queue_budget_spent_hours >= allot_queue_budget_hours
          unless on (queue) (allot_queue_used >= (allot_queue_guarantee > 0) and allot_queue_waiting > 0)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            Queue {{ $labels.queue }} has under half its guarantee of {{ $labels.resource }} while its pods wait. allot
            explain says why.
      - alert: AllotPodsCannotStart
        expr: |
          max by (reason) (
            allot_waiting_pods{reason=~"NoQueue|NoPool|TooLargeForQueue|NotAccepted|InvalidGang|LifetimeOver"}
          ) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Pods with the reason {{ $labels.reason }} will wait until they or the policy are changed."
      # The threshold is a bound of the histogram. Between its bounds a quantile is only a guess.
      - alert: AllotDecisionsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(allot_decision_seconds_bucket[10m]))) > 0.65536
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One step of the engine in a hundred takes over 0.65 seconds.
      - alert: AllotBudgetNearlySpent
        expr: max by (queue, resource) (allot_queue_budget_spent_hours / allot_queue_budget_hours) >= 0.8
        labels: {severity: warning}
        annotations:
          summary: >-
            Queue {{ $labels.queue }} has spent {{ $value | humanizePercentage }} of its budget of
            {{ $labels.resource }}. At 100% its new work waits.
      - alert: AllotUserBudgetNearlySpent
        expr: max by (queue, resource) (allot_queue_user_budget_spent_ratio) >= 0.8
        labels: {severity: info}
        annotations:
          summary: >-
            A user has spent {{ $value | humanizePercentage }} of their budget of {{ $labels.resource }} in queue
            {{ $labels.queue }}. allot queues says who.
      - alert: AllotUsageNotSaved
        expr: min(allot_usage_saved) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: allot cannot read or write its records of usage, so a restart would forget usage. Its log says why.
      - alert: AllotUsageRecordDamaged
        expr: max(allot_usage_records_set_aside) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            A record of a day's usage cannot be read, so reports and budgets lack it. kubectl get usagerecords shows
            which.
