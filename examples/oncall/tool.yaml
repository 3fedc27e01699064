apiVersion: offstage.dev/v1alpha1
kind: Tool
metadata:
  name: cluster
spec:
  mcp:
    url: http://127.0.0.1:8093/mcp
  # An alert is text from outside, so all that does more than read waits for a person.
  requireApprovalWhen: tool != "read_logs"
  background:
    suspendTimeout: 2h
    onSuspended:
      url: http://127.0.0.1:8093/chat
      # To Slack, a < begins a link or a mention.
      body: |
        {"text": "May I call " + event.data.toolName + " with " + json.encode(event.data.args).replace("<", "&lt;") +
          "? kubectl offstage approve -n " + event.data["namespace"] + " " + event.data.id}
