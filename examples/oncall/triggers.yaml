apiVersion: offstage.dev/v1alpha1
kind: AgentTrigger
metadata:
  name: morning
spec:
  schedule:
    cron: 0 7 * * 1-5
    timeZone: Europe/Oslo
    startingDeadline: 1h
  run:
    agent: on-call
    prompt: Check the services, and report on the night.
    timeout: 3h
    ttlAfterFinished: 168h
---
apiVersion: offstage.dev/v1alpha1
kind: AgentTrigger
metadata:
  name: alerts
spec:
  webhook:
    tokenSecretRef: {name: alerts, key: token}
    when: body.status == "firing"
    key: body.groupKey + body.alerts[0].startsAt # Alertmanager repeats an alert while it fires
    thread: body.commonLabels.alertname # so the agent remembers the last time
  run:
    agent: on-call
    prompt: Find the cause of this alert, and mend it if you can.
    timeout: 3h
    ttlAfterFinished: 168h
