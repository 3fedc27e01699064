apiVersion: offstage.dev/v1alpha1
kind: Agent
metadata:
  name: on-call
spec:
  instructions: You are on call. Read a service's logs before you change anything, and report in one sentence.
  model:
    name: openai-compatible/standin
    baseURL: http://127.0.0.1:8093/v1
  tools: [cluster]
  budget:
    tokensPerRun: 200000
    tokensPerDay: 2000000
  memory:
    ttl: 720h # an alert's thread is erased after 30 quiet days
  onRunFinished:
    url: http://127.0.0.1:8093/chat
    body: |
      {"text": event.data.status == "completed" ? event.data.text.replace("<", "&lt;") :
        "Run " + event.data.runId + " ended as " + event.data.reason}
