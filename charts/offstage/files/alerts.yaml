groups:
  - name: offstage
    rules:
      - alert: OffstageNoLeader
        expr: sum(offstage_leader) < 1 or absent(offstage_leader)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Offstage leads, so no status, callback, pod or queued task moves.
      - alert: OffstageDatabaseFailing
        expr: offstage_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Offstage's database is down or its disk is full. Outcomes wait in the replicas' memory, so do not restart them.
      - alert: OffstageTasksWaitLong
        expr: histogram_quantile(0.9, sum by (le) (rate(offstage_queue_wait_seconds_bucket[15m]))) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A tenth of tasks wait over 5 minutes to start. kubectl get backgroundtasks -o wide names the limit.
      - alert: OffstageSlotsExhausted
        expr: offstage_slots_used >= offstage_slots_limit
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Every {{ $labels.pool }} slot has been in use for 30 minutes.
      - alert: OffstageToolFailing
        expr: |
          sum by (namespace, tool) (increase(offstage_calls_total{phase="Failed", reason!="Denied"}[15m]))
            > 0.5 * sum by (namespace, tool) (increase(offstage_calls_total[15m]))
          and sum by (namespace, tool) (increase(offstage_calls_total[15m])) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over half the calls of tool {{ $labels.namespace }}/{{ $labels.tool }} fail.
      - alert: OffstageModelFailing
        expr: |
          sum by (namespace, agent) (increase(offstage_model_step_duration_seconds_count{result="error"}[15m]))
            > 0.2 * sum by (namespace, agent) (increase(offstage_model_step_duration_seconds_count[15m]))
          and sum by (namespace, agent) (increase(offstage_model_step_duration_seconds_count[15m])) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the model calls of agent {{ $labels.namespace }}/{{ $labels.agent }} fail.
      - alert: OffstageCallbacksFailing
        expr: sum by (namespace) (increase(offstage_callback_tries_total{result!="delivered"}[20m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Callbacks from namespace {{ $labels.namespace }} have failed for an hour. Each is given up after 24 hours.
      - alert: OffstageBudgetNearlySpent
        expr: |
          max by (namespace, agent) (offstage_budget_used_tokens)
            / max by (namespace, agent) (offstage_budget_limit_tokens) >= 0.8
        labels: {severity: warning}
        annotations:
          summary: Agent {{ $labels.namespace }}/{{ $labels.agent }} has used {{ $value | humanizePercentage }} of its tokensPerDay. kubectl offstage usage says on what.
