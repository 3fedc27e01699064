# Health checks and actions for Argo CD. Paste the entries under data into argocd-cm, or:
#
#   kubectl patch configmap argocd-cm -n argocd --patch-file argocd-cm.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.offstage.dev_Agent: &readiness |
    -- What an object waits for may come later in the same sync, which Degraded would fail.
    local temporary = {
      AgentNotFound = true, ToolNotFound = true, ToolNotReady = true, SecretNotFound = true, ConfigMapNotFound = true,
    }
    local os = require("os")
    local fiveMinutesAgo = os.date("%Y-%m-%dT%H:%M:%SZ", os.time(os.date("!*t")) - 300)

    local status = obj.status or {}
    for _, ready in ipairs(status.conditions or {}) do
      if ready.type == "Ready" and status.observedGeneration == obj.metadata.generation then
        if ready.status == "True" then
          if obj.spec.suspend then
            return {status = "Suspended", message = "The trigger is suspended"}
          end
          return {status = "Healthy", message = "Ready"}
        end
        return {
          status = temporary[ready.reason] and ready.lastTransitionTime > fiveMinutesAgo and "Progressing" or "Degraded",
          message = ready.reason .. ": " .. ready.message,
        }
      end
    end
    return {status = "Progressing", message = "Waiting for the Offstage manager"}

  resource.customizations.health.offstage.dev_Tool: *readiness

  resource.customizations.health.offstage.dev_AgentTrigger: *readiness

  resource.customizations.health.offstage.dev_AgentRun: &progress |
    local health = {Completed = "Healthy", Suspended = "Suspended", Failed = "Degraded", Cancelled = "Degraded"}

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the Offstage manager"}
    end
    local message = status.reason or status.phase
    if status.message then
      message = message .. ": " .. status.message
    end
    return {status = health[status.phase] or "Progressing", message = message}

  resource.customizations.health.offstage.dev_BackgroundTask: *progress

  resource.customizations.actions.offstage.dev_AgentRun: |
    discovery.lua: |
      local status = obj.status or {}
      local tasks = status.tasks or {}
      -- A run without untilIdle can end before its tasks, and cancelling it still stops them.
      local over = status.finishedAt ~= nil and not tasks.active and not tasks.suspended
      return {cancel = {disabled = over, iconClass = "fa fa-fw fa-stop"}}
    definitions:
      - name: cancel
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["offstage.dev/cancel"] = "true"
          return obj

  resource.customizations.actions.offstage.dev_AgentTrigger: |
    discovery.lua: |
      return {["run-now"] = {displayName = "Run now", iconClass = "fa fa-fw fa-play"}}
    definitions:
      - name: run-now
        action.lua: |
          local os = require("os")
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["offstage.dev/run-now"] = os.date("%Y-%m-%dT%H:%M:%SZ", os.time(os.date("!*t")))
          return obj

  # Argo CD runs an action even if it is disabled, so each one checks again.
  # It patches with no lock, so each answer names its suspension.
  resource.customizations.actions.offstage.dev_BackgroundTask: |
    discovery.lua: |
      local status = obj.status or {}
      local suspended = status.phase == "Suspended"
      local approval = suspended and status.suspension.approval
      return {
        approve = {disabled = not approval, iconClass = "fa fa-fw fa-check"},
        deny = {disabled = not approval, iconClass = "fa fa-fw fa-ban"},
        resume = {disabled = not suspended, iconClass = "fa fa-fw fa-play", params = {{name = "data"}}},
        cancel = {disabled = status.finishedAt ~= nil, iconClass = "fa fa-fw fa-stop"},
      }
    definitions:
      - name: approve
        action.lua: |
          assert(obj.status.phase == "Suspended" and obj.status.suspension.approval, "the task does not wait for an approval")
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["offstage.dev/resume." .. obj.status.suspension.number] = "true"
          return obj
      - name: deny
        action.lua: |
          assert(obj.status.phase == "Suspended" and obj.status.suspension.approval, "the task does not wait for an approval")
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["offstage.dev/resume." .. obj.status.suspension.number] = "false"
          return obj
      - name: resume
        action.lua: |
          assert(obj.status.phase == "Suspended", "the task is not suspended")
          local data = actionParams and actionParams.data or ""
          assert(data ~= "", "data: give the answer as JSON or as a word; to answer with no data, write null")
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["offstage.dev/resume." .. obj.status.suspension.number] = data
          return obj
      - name: cancel
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["offstage.dev/cancel"] = "true"
          return obj
