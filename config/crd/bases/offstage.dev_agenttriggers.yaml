---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: agenttriggers.offstage.dev
spec:
  group: offstage.dev
  names:
    categories:
    - offstage
    kind: AgentTrigger
    listKind: AgentTriggerList
    plural: agenttriggers
    shortNames:
    - trigger
    - triggers
    singular: agenttrigger
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.run.agent
      name: Agent
      type: string
    - jsonPath: .spec.schedule.cron
      name: Schedule
      type: string
    - jsonPath: .spec.suspend
      name: Suspend
      type: boolean
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.nextTime
      name: Next
      type: string
    - jsonPath: .status.lastTime
      name: Last
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .spec.schedule.timeZone
      name: Time zone
      priority: 1
      type: string
    - jsonPath: .status.lastRun
      name: Last run
      priority: 1
      type: string
    - jsonPath: .status.lastSkipped.reason
      name: Last skipped
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AgentTrigger starts runs of an agent on a schedule, or for the
          deliveries of a webhook.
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
            description: AgentTriggerSpec says when to start a run, and which.
            properties:
              concurrencyPolicy:
                description: |-
                  ConcurrencyPolicy says what to do while an earlier run of this trigger is open: Allow another, Forbid it, or
                  Replace the earlier one. Default: Forbid for a schedule, Allow for a webhook.
                enum:
                - Allow
                - Forbid
                - Replace
                type: string
              run:
                anyOf:
                - enum:
                  - 'an object such as {agent: ...}'
                - not:
                    maxProperties: 0
                    minProperties: 1
                description: Run is the spec of each AgentRun. A webhook's body follows
                  its prompt or messages, marked as data.
                properties:
                  agent:
                    description: Agent names the Agent, in this namespace, to run.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lowercase
                        letters, digits, ''-'' and ''.'', such as get-order'
                      rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  context:
                    description: Context is JSON that reaches every tool and never
                      the model, such as the signed-in customer.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  failOnTaskFailure:
                    description: FailOnTaskFailure fails the run as soon as one of
                      its tasks fails. Its other tasks continue.
                    type: boolean
                  followTask:
                    description: |-
                      FollowTask starts the run with no message: it takes over this open task, on
                      that task's thread, and replies to its outcome. Offstage sets it.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lowercase
                        letters, digits, ''-'' and ''.'', such as get-order'
                      rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  ifBusy:
                    description: |-
                      IfBusy says what to do if another run has its turn on the thread: Wait for it, or Interrupt it.
                      An interrupted turn keeps its text so far, and its foreground calls go on as tasks. Default: Wait.
                    enum:
                    - Wait
                    - Interrupt
                    type: string
                  instructions:
                    description: Instructions replace the agent's own.
                    type: string
                  maxSteps:
                    description: MaxSteps replaces the agent's bound on the model
                      calls of one turn.
                    format: int32
                    minimum: 1
                    type: integer
                  maxTurns:
                    description: |-
                      MaxTurns bounds the turns that may start background tasks. The run fails
                      if the model tries to start more. Default: 25.
                    format: int32
                    minimum: 1
                    type: integer
                  memory:
                    anyOf:
                    - enum:
                      - 'an object such as {thread: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: 'Memory puts the run on a named thread, which outlives
                      it. Omitted: a private thread.'
                    properties:
                      resource:
                        description: |-
                          Resource is whom the thread belongs to, such as a user's id. A run that
                          names another resource than the thread's is refused.
                        maxLength: 512
                        type: string
                      thread:
                        description: Thread is the conversation's id within this namespace.
                          It is created on first use.
                        maxLength: 512
                        minLength: 1
                        type: string
                    required:
                    - thread
                    type: object
                  messages:
                    description: Messages are added to the thread in place of a single
                      prompt. The last one must be the user's.
                    items:
                      anyOf:
                      - enum:
                        - 'an object such as {content: ...}'
                      - not:
                          maxProperties: 0
                          minProperties: 1
                      description: Message is one message of a conversation.
                      properties:
                        content:
                          description: Content is what they say.
                          minLength: 1
                          type: string
                        role:
                          default: user
                          description: Role is who speaks.
                          enum:
                          - user
                          - assistant
                          - system
                          type: string
                      required:
                      - content
                      type: object
                    maxItems: 4096
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: the last message must have the role user
                      rule: self.size() == 0 || self[self.size() - 1].role == 'user'
                  modelSettings:
                    description: ModelSettings replace those of the agent's model,
                      one by one.
                    properties:
                      frequencyPenalty:
                        description: FrequencyPenalty discourages tokens by how often
                          they have appeared.
                        maximum: 2
                        minimum: -2
                        type: number
                      maxOutputTokens:
                        description: MaxOutputTokens bounds the length of one step's
                          reply.
                        format: int64
                        minimum: 1
                        type: integer
                      presencePenalty:
                        description: PresencePenalty discourages tokens that have
                          appeared at all.
                        maximum: 2
                        minimum: -2
                        type: number
                      reasoning:
                        anyOf:
                        - enum:
                          - 'an object such as {effort: low}'
                        - not:
                            maxProperties: 0
                            minProperties: 1
                        description: Reasoning says how much the model thinks before
                          it replies.
                        properties:
                          budgetTokens:
                            description: BudgetTokens bounds the thinking of one step.
                            format: int64
                            minimum: 1
                            type: integer
                          effort:
                            description: Effort is a level. Which levels there are
                              depends on the model.
                            enum:
                            - none
                            - minimal
                            - low
                            - medium
                            - high
                            - xhigh
                            - max
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of effort and budgetTokens
                          rule: has(self.effort) != has(self.budgetTokens)
                      seed:
                        description: Seed makes sampling repeatable, as far as the
                          provider can.
                        format: int64
                        type: integer
                      stopSequences:
                        description: StopSequences end the reply where one of them
                          would appear.
                        items:
                          maxLength: 256
                          minLength: 1
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      temperature:
                        description: Temperature makes replies more varied as it rises.
                        maximum: 2
                        minimum: 0
                        type: number
                      topK:
                        description: TopK samples from that many of the likeliest
                          tokens.
                        format: int64
                        minimum: 0
                        type: integer
                      topP:
                        description: TopP samples from the likeliest tokens whose
                          probabilities add up to it.
                        maximum: 1
                        minimum: 0
                        type: number
                    type: object
                  outputProcessors:
                    description: OutputProcessors run after the agent's own.
                    items:
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  outputSchema:
                    description: OutputSchema is a JSON Schema that the run's last
                      reply must satisfy. status.text is then bare JSON.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  prompt:
                    description: Prompt is the user's message.
                    type: string
                    x-kubernetes-validations:
                    - message: must not be blank
                      rule: self.trim().size() > 0
                  resource:
                    description: Resource is whom a run with no memory belongs to.
                      Offstage sets it, for an end user.
                    maxLength: 512
                    type: string
                  retryOf:
                    description: |-
                      RetryOf names the failed run that this one takes up. Offstage sets it, on a request to retry.
                      A run that you apply with it fails.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lowercase
                        letters, digits, ''-'' and ''.'', such as get-order'
                      rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  runId:
                    description: 'RunID is what streams and tools call this run. Default:
                      the object''s name.'
                    maxLength: 512
                    type: string
                  storedInput:
                    description: |-
                      StoredInput stands in for messages that the database holds, because they
                      are large or more than text. Offstage sets it.
                    properties:
                      bytes:
                        description: Bytes is the size of the whole value.
                        format: int64
                        type: integer
                      digest:
                        description: Digest is the SHA-256 of the messages.
                        type: string
                      start:
                        description: Start is the beginning of the value.
                        type: string
                    required:
                    - bytes
                    - digest
                    - start
                    type: object
                  timeout:
                    description: Timeout fails the run, and cancels its tasks, this
                      long after the manager first saw it.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a duration with a unit (ms, s, m or h), such
                        as 90s, 10m or 1h30m
                      rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                        || '%s'.format([self]).endsWith('h')) && duration(self) >=
                        duration('0s')
                  toolChoice:
                    description: 'ToolChoice binds the run''s first step: auto, none,
                      required, or the name of the tool to call. Default: auto.'
                    maxLength: 512
                    type: string
                  ttlAfterFinished:
                    description: |-
                      TTLAfterFinished deletes the run this long after it and its tasks have finished.
                      Leave it unset on a run kept in Git: a run that is created again runs again.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a duration with a unit (ms, s, m or h), such
                        as 90s, 10m or 1h30m
                      rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                        || '%s'.format([self]).endsWith('h')) && duration(self) >=
                        duration('0s')
                  untilIdle:
                    default: true
                    description: |-
                      UntilIdle keeps the run going until its background tasks have ended and the
                      agent has replied to their outcomes. If false, the run ends with its first turn.
                    type: boolean
                required:
                - agent
                type: object
                x-kubernetes-validations:
                - message: a trigger cannot set runId, resource, storedInput, followTask
                    or retryOf
                  rule: '!(has(self.runId) || has(self.resource) || has(self.storedInput)
                    || has(self.followTask) || has(self.retryOf))'
                - message: set exactly one of prompt and messages
                  rule: '[has(self.prompt), has(self.messages), has(self.storedInput),
                    has(self.followTask), has(self.retryOf)].filter(x, x).size() ==
                    1'
                - message: with memory, put the resource in memory.resource
                  rule: '!(has(self.resource) && has(self.memory))'
              schedule:
                anyOf:
                - enum:
                  - 'an object such as {cron: ...}'
                - not:
                    maxProperties: 0
                    minProperties: 1
                description: Schedule starts a run at set times.
                properties:
                  cron:
                    description: Cron is minute, hour, day of month, month and day
                      of week, such as "0 7 * * 1-5", or a name such as @daily.
                    maxLength: 256
                    minLength: 1
                    type: string
                  startingDeadline:
                    description: 'StartingDeadline skips a time whose run could not
                      start within this long. Omitted: no deadline.'
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                    - message: must be a duration with a unit (ms, s, m or h), such
                        as 90s, 10m or 1h30m
                      rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                        || '%s'.format([self]).endsWith('h')) && duration(self) >=
                        duration('0s')
                  timeZone:
                    description: 'TimeZone is a name in the tz database, such as Europe/Oslo.
                      Default: UTC.'
                    maxLength: 64
                    type: string
                required:
                - cron
                type: object
              suspend:
                description: Suspend stops the schedule or the webhook from starting
                  runs. Those that have started go on.
                type: boolean
              webhook:
                description: Webhook starts a run for each POST to /namespaces/NAMESPACE/api/triggers/NAME
                  on the gateway.
                properties:
                  key:
                    description: 'Key gives a string, and deliveries with the same
                      one start one run a day. Default: the sender''s delivery id.'
                    maxLength: 4096
                    type: string
                  signingSecretRef:
                    anyOf:
                    - enum:
                      - 'an object such as {key: ..., name: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: SigningSecretRef holds the key with which the sender
                      signs each body, as GitHub or Standard Webhooks does.
                    properties:
                      key:
                        description: Key within the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: Name of the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be the name of an object in this namespace:
                            lowercase letters, digits, ''-'' and ''.'', such as get-order'
                          rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    required:
                    - key
                    - name
                    type: object
                  thread:
                    description: 'Thread gives a string, and puts the run on the thread
                      trigger:NAME:STRING. Omitted: as run.memory says.'
                    maxLength: 4096
                    type: string
                  tokenSecretRef:
                    anyOf:
                    - enum:
                      - 'an object such as {key: ..., name: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: TokenSecretRef holds the bearer token that the sender
                      puts in the header Authorization.
                    properties:
                      key:
                        description: Key within the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: Name of the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be the name of an object in this namespace:
                            lowercase letters, digits, ''-'' and ''.'', such as get-order'
                          rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    required:
                    - key
                    - name
                    type: object
                  when:
                    description: 'When says whether a delivery starts a run. Omitted:
                      each one does.'
                    maxLength: 4096
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of tokenSecretRef and signingSecretRef
                  rule: has(self.tokenSecretRef) != has(self.signingSecretRef)
            required:
            - run
            type: object
            x-kubernetes-validations:
            - message: set exactly one of schedule and webhook
              rule: has(self.schedule) != has(self.webhook)
            - message: set at most one of webhook.thread and run.memory
              rule: '!(has(self.webhook) && has(self.webhook.thread) && has(self.run.memory))'
          status:
            description: AgentTriggerStatus is what a trigger last did, and when it
              is next due.
            properties:
              conditions:
                description: Conditions holds Ready. When it is false, its message
                  says what is missing or wrong.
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
              lastHandledRunNow:
                description: LastHandledRunNow is the latest value of the annotation
                  offstage.dev/run-now that has had its run.
                type: string
              lastRun:
                description: LastRun names the run that it then started.
                type: string
              lastScheduleTime:
                description: LastScheduleTime is the latest time of the schedule that
                  has had its run, or was skipped for good.
                format: date-time
                type: string
              lastSkipped:
                description: |-
                  LastSkipped is the latest time or delivery that started no run, other than a repeat or one that
                  webhook.when filtered out.
                properties:
                  message:
                    description: Message says why in a sentence.
                    type: string
                  reason:
                    description: Reason says why in one word.
                    type: string
                  time:
                    description: Time is when the run was due.
                    format: date-time
                    type: string
                required:
                - message
                - reason
                - time
                type: object
              lastTime:
                description: LastTime is when the trigger last started a run.
                format: date-time
                type: string
              nextTime:
                description: NextTime is when the schedule is next due. It is absent
                  while the trigger is suspended.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              warnings:
                description: Warnings names the keywords of run.outputSchema that
                  seem misspelt. They have no effect.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.run.agent
    served: true
    storage: true
    subresources:
      status: {}
