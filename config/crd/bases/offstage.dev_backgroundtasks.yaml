---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: backgroundtasks.offstage.dev
spec:
  group: offstage.dev
  names:
    categories:
    - offstage
    kind: BackgroundTask
    listKind: BackgroundTaskList
    plural: backgroundtasks
    shortNames:
    - task
    - tasks
    - bgt
    singular: backgroundtask
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.tool
      name: Tool
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.attempt
      name: Attempt
      type: integer
    - jsonPath: .spec.origin.run
      name: Run
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.origin.agent
      name: Agent
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: BackgroundTask is one durable call of a tool. Runs create them;
          one that you write runs without an agent.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: BackgroundTaskSpec is one call of a tool. It cannot be changed.
            properties:
              args:
                description: Args are the tool's arguments.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              context:
                description: Context is JSON that reaches the tool beside its arguments.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              maxRetries:
                description: 'MaxRetries is the number of further attempts after a
                  failure. Default: the tool''s, or else the manager''s.'
                format: int32
                maximum: 100
                minimum: 0
                type: integer
              origin:
                description: |-
                  Origin is the model's call that this task carries out. Offstage sets it;
                  leave it out of a task that you write.
                properties:
                  agent:
                    description: Agent names that run's Agent.
                    type: string
                  argsPreview:
                    description: ArgsPreview stands in for arguments too large to
                      keep in args.
                    properties:
                      bytes:
                        description: Bytes is the size of the whole value.
                        format: int64
                        type: integer
                      start:
                        description: Start is the beginning of the value.
                        type: string
                    required:
                    - bytes
                    - start
                    type: object
                  run:
                    description: Run names the AgentRun that made the call.
                    type: string
                  toolCallId:
                    description: ToolCallID is the model's id for the call.
                    type: string
                required:
                - agent
                - run
                - toolCallId
                type: object
              retryOf:
                description: |-
                  RetryOf names the failed task whose call this one makes again. Offstage sets it, on a request to retry.
                  A task that you apply with it fails.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: 'must be the name of an object in this namespace: lowercase
                    letters, digits, ''-'' and ''.'', such as get-order'
                  rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
              suspendTimeout:
                description: 'SuspendTimeout fails the task if nobody answers a suspension
                  in this time. Default: the tool''s.'
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a duration with a unit (ms, s, m or h), such as
                    90s, 10m or 1h30m
                  rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                    || '%s'.format([self]).endsWith('h')) && duration(self) >= duration('0s')
              timeout:
                description: 'Timeout bounds each attempt. Default: the tool''s, or
                  else the manager''s. 0s means no limit.'
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a duration with a unit (ms, s, m or h), such as
                    90s, 10m or 1h30m
                  rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                    || '%s'.format([self]).endsWith('h')) && duration(self) >= duration('0s')
              tool:
                description: |-
                  Tool names the Tool, in this namespace, to call; tool/name for one tool of
                  an MCP server. In a task that a run created it may name a subagent.
                maxLength: 512
                minLength: 1
                type: string
              ttlAfterFinished:
                description: |-
                  TTLAfterFinished deletes the task this long after it has finished.
                  Leave it unset on a task kept in Git: a task that is created again runs again.
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a duration with a unit (ms, s, m or h), such as
                    90s, 10m or 1h30m
                  rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                    || '%s'.format([self]).endsWith('h')) && duration(self) >= duration('0s')
            required:
            - tool
            type: object
            x-kubernetes-validations:
            - message: 'the spec of a task cannot be changed: create a task with a
                new name'
              rule: self == oldSelf
          status:
            default:
              phase: Pending
            description: BackgroundTaskStatus is how far a task has come.
            properties:
              attempt:
                description: Attempt counts the times that the tool was started, retries
                  and resumes included.
                format: int32
                type: integer
              conditions:
                description: Conditions holds the current phase as a true condition,
                  Finished, Ready, and Reconciling or Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              error:
                description: Error is why the latest attempt, or the task, failed.
                properties:
                  message:
                    description: Message describes the failure.
                    type: string
                  reason:
                    description: Reason is the kind of failure, in one word.
                    type: string
                required:
                - message
                - reason
                type: object
              finishedAt:
                description: FinishedAt is when the final phase was reached.
                format: date-time
                type: string
              history:
                description: History holds the latest changes of phase, oldest first.
                items:
                  description: Transition is one change of a task's phase.
                  properties:
                    at:
                      description: At is when it did.
                      format: date-time
                      type: string
                    number:
                      description: Number counts the task's transitions from 1.
                      format: int32
                      type: integer
                    phase:
                      description: Phase that the task entered.
                      enum:
                      - Pending
                      - Running
                      - Suspended
                      - Completed
                      - Failed
                      - Cancelled
                      type: string
                    reason:
                      description: Reason why it did.
                      type: string
                  required:
                  - at
                  - number
                  - phase
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              message:
                description: Message says what the object waits for, or why it ended.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              phase:
                description: Phase is Pending, Running or Suspended, and then for
                  good Completed, Failed or Cancelled.
                enum:
                - Pending
                - Running
                - Suspended
                - Completed
                - Failed
                - Cancelled
                type: string
              reason:
                description: Reason says in one word why the object is in its phase.
                type: string
              refusedAnswer:
                description: RefusedAnswer says why the latest resume annotation was
                  refused and removed.
                type: string
              result:
                description: Result is what the tool returned, if it is 16 KiB or
                  less.
                x-kubernetes-preserve-unknown-fields: true
              resultPreview:
                description: ResultPreview stands in for a larger result.
                properties:
                  bytes:
                    description: Bytes is the size of the whole value.
                    format: int64
                    type: integer
                  start:
                    description: Start is the beginning of the value.
                    type: string
                required:
                - bytes
                - start
                type: object
              retriedAs:
                description: RetriedAs names the task that made this one's call again
                  after it failed.
                type: string
              startedAt:
                description: StartedAt is when the work first began.
                format: date-time
                type: string
              subagentRun:
                description: SubagentRun names the AgentRun that does a subagent's
                  work.
                type: string
              suspension:
                description: Suspension is the latest suspension. It is open while
                  the phase is Suspended.
                properties:
                  answeredBy:
                    description: AnsweredBy is the user who answered through the gateway.
                    type: string
                  approval:
                    description: Approval is true if the answer must approve or deny
                      a call.
                    type: boolean
                  number:
                    description: Number counts the task's suspensions from 1. The
                      annotation offstage.dev/resume.N answers number N.
                    format: int32
                    type: integer
                  payload:
                    description: Payload is what the tool asks, or the call to approve.
                    x-kubernetes-preserve-unknown-fields: true
                  payloadPreview:
                    description: PayloadPreview stands in for a payload over 16 KiB.
                    properties:
                      bytes:
                        description: Bytes is the size of the whole value.
                        format: int64
                        type: integer
                      start:
                        description: Start is the beginning of the value.
                        type: string
                    required:
                    - bytes
                    - start
                    type: object
                  suspendedAt:
                    description: SuspendedAt is when the task suspended.
                    format: date-time
                    type: string
                required:
                - number
                - suspendedAt
                type: object
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.tool
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
