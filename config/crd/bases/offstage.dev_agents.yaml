---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: agents.offstage.dev
spec:
  group: offstage.dev
  names:
    categories:
    - offstage
    kind: Agent
    listKind: AgentList
    plural: agents
    singular: agent
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.model.name
      name: Model
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Agent is a model with instructions and tools. An AgentRun sets
          it to work.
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
            description: AgentSpec is a model with instructions, tools and subagents.
            properties:
              agents:
                description: Agents names the Agents, in this namespace, that the
                  model may delegate to.
                items:
                  description: ObjectName is the name of an object in the same namespace.
                  maxLength: 253
                  minLength: 1
                  type: string
                  x-kubernetes-validations:
                  - message: 'must be the name of an object in this namespace: lowercase
                      letters, digits, ''-'' and ''.'', such as get-order'
                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              backgroundTasks:
                description: BackgroundTasks overrides the tools' own background settings
                  for this agent.
                properties:
                  allTools:
                    description: AllTools runs every tool and subagent in the background,
                      unless its entry in tools says otherwise.
                    type: boolean
                  concurrency:
                    description: |-
                      Concurrency limits how many of this agent's background tasks run at once.
                      It can lower the manager's limit for each agent, but not raise it.
                    format: int32
                    minimum: 1
                    type: integer
                  disabled:
                    description: Disabled runs every tool in the foreground, whatever
                      else is set.
                    type: boolean
                  onTaskCancelled:
                    anyOf:
                    - enum:
                      - 'an object such as {url: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: OnTaskCancelled is told when one of this agent's
                      tasks is cancelled.
                    properties:
                      body:
                        description: 'Body is CEL over event, and gives the JSON to
                          send, such as a chat service''s message. Default: the event
                          itself.'
                        maxLength: 4096
                        type: string
                      function:
                        anyOf:
                        - enum:
                          - 'an object such as {name: ...}'
                        - not:
                            maxProperties: 0
                            minProperties: 1
                        description: Function is a Go callback registered in your
                          own build of the manager.
                        properties:
                          name:
                            description: Name that the function was registered under.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      signingSecretRef:
                        anyOf:
                        - enum:
                          - 'an object such as {key: ..., name: ...}'
                        - not:
                            maxProperties: 0
                            minProperties: 1
                        description: |-
                          SigningSecretRef holds the key that signs each POST: whsec_ followed by
                          base64, or any other text, which is used as it is.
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
                                lowercase letters, digits, ''-'' and ''.'', such as
                                get-order'
                              rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        required:
                        - key
                        - name
                        type: object
                      url:
                        description: URL receives a POST in the Standard Webhooks
                          format.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an absolute http or https URL
                          rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                            && url(self).getHostname().size() > 0
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of url and function
                      rule: has(self.url) != has(self.__function__)
                    - message: signingSecretRef goes with url
                      rule: has(self.url) || !has(self.signingSecretRef)
                    - message: body goes with url
                      rule: has(self.url) || !has(self.body)
                  onTaskComplete:
                    anyOf:
                    - enum:
                      - 'an object such as {url: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: OnTaskComplete is told when one of this agent's tasks
                      completes.
                    properties:
                      body:
                        description: 'Body is CEL over event, and gives the JSON to
                          send, such as a chat service''s message. Default: the event
                          itself.'
                        maxLength: 4096
                        type: string
                      function:
                        anyOf:
                        - enum:
                          - 'an object such as {name: ...}'
                        - not:
                            maxProperties: 0
                            minProperties: 1
                        description: Function is a Go callback registered in your
                          own build of the manager.
                        properties:
                          name:
                            description: Name that the function was registered under.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      signingSecretRef:
                        anyOf:
                        - enum:
                          - 'an object such as {key: ..., name: ...}'
                        - not:
                            maxProperties: 0
                            minProperties: 1
                        description: |-
                          SigningSecretRef holds the key that signs each POST: whsec_ followed by
                          base64, or any other text, which is used as it is.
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
                                lowercase letters, digits, ''-'' and ''.'', such as
                                get-order'
                              rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        required:
                        - key
                        - name
                        type: object
                      url:
                        description: URL receives a POST in the Standard Webhooks
                          format.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an absolute http or https URL
                          rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                            && url(self).getHostname().size() > 0
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of url and function
                      rule: has(self.url) != has(self.__function__)
                    - message: signingSecretRef goes with url
                      rule: has(self.url) || !has(self.signingSecretRef)
                    - message: body goes with url
                      rule: has(self.url) || !has(self.body)
                  onTaskFailed:
                    anyOf:
                    - enum:
                      - 'an object such as {url: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: OnTaskFailed is told when one of this agent's tasks
                      fails for good.
                    properties:
                      body:
                        description: 'Body is CEL over event, and gives the JSON to
                          send, such as a chat service''s message. Default: the event
                          itself.'
                        maxLength: 4096
                        type: string
                      function:
                        anyOf:
                        - enum:
                          - 'an object such as {name: ...}'
                        - not:
                            maxProperties: 0
                            minProperties: 1
                        description: Function is a Go callback registered in your
                          own build of the manager.
                        properties:
                          name:
                            description: Name that the function was registered under.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      signingSecretRef:
                        anyOf:
                        - enum:
                          - 'an object such as {key: ..., name: ...}'
                        - not:
                            maxProperties: 0
                            minProperties: 1
                        description: |-
                          SigningSecretRef holds the key that signs each POST: whsec_ followed by
                          base64, or any other text, which is used as it is.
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
                                lowercase letters, digits, ''-'' and ''.'', such as
                                get-order'
                              rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        required:
                        - key
                        - name
                        type: object
                      url:
                        description: URL receives a POST in the Standard Webhooks
                          format.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an absolute http or https URL
                          rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                            && url(self).getHostname().size() > 0
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of url and function
                      rule: has(self.url) != has(self.__function__)
                    - message: signingSecretRef goes with url
                      rule: has(self.url) || !has(self.signingSecretRef)
                    - message: body goes with url
                      rule: has(self.url) || !has(self.body)
                  onTaskSuspended:
                    anyOf:
                    - enum:
                      - 'an object such as {url: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: OnTaskSuspended is told each time one of this agent's
                      tasks suspends.
                    properties:
                      body:
                        description: 'Body is CEL over event, and gives the JSON to
                          send, such as a chat service''s message. Default: the event
                          itself.'
                        maxLength: 4096
                        type: string
                      function:
                        anyOf:
                        - enum:
                          - 'an object such as {name: ...}'
                        - not:
                            maxProperties: 0
                            minProperties: 1
                        description: Function is a Go callback registered in your
                          own build of the manager.
                        properties:
                          name:
                            description: Name that the function was registered under.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      signingSecretRef:
                        anyOf:
                        - enum:
                          - 'an object such as {key: ..., name: ...}'
                        - not:
                            maxProperties: 0
                            minProperties: 1
                        description: |-
                          SigningSecretRef holds the key that signs each POST: whsec_ followed by
                          base64, or any other text, which is used as it is.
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
                                lowercase letters, digits, ''-'' and ''.'', such as
                                get-order'
                              rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        required:
                        - key
                        - name
                        type: object
                      url:
                        description: URL receives a POST in the Standard Webhooks
                          format.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: must be an absolute http or https URL
                          rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                            && url(self).getHostname().size() > 0
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of url and function
                      rule: has(self.url) != has(self.__function__)
                    - message: signingSecretRef goes with url
                      rule: has(self.url) || !has(self.signingSecretRef)
                    - message: body goes with url
                      rule: has(self.url) || !has(self.body)
                  taskTools:
                    description: |-
                      TaskTools gives an agent that has background tools the tools task_status and cancel_task,
                      for the tasks of its own thread. Default: true.
                    type: boolean
                  tools:
                    additionalProperties:
                      anyOf:
                      - enum:
                        - 'an object such as {enabled: true}'
                      - not:
                          maxProperties: 0
                          minProperties: 1
                      description: Execution decides where a call runs and how long
                        and how often it may try.
                      properties:
                        enabled:
                          description: |-
                            Enabled runs calls as background tasks. Omitted: the next layer decides,
                            in the order of the agent's entry, allTools, the tool, and foreground.
                          type: boolean
                        maxRetries:
                          description: MaxRetries is the number of further attempts
                            after a failure, in the foreground too.
                          format: int32
                          maximum: 100
                          minimum: 0
                          type: integer
                        suspendTimeout:
                          description: 'SuspendTimeout fails a task whose suspension
                            nobody answers in this time. Omitted: it waits for ever.'
                          maxLength: 32
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be a duration with a unit (ms, s, m or h),
                              such as 90s, 10m or 1h30m
                            rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                              || '%s'.format([self]).endsWith('h')) && duration(self)
                              >= duration('0s')
                        timeout:
                          description: |-
                            Timeout bounds each attempt, in the foreground too. Time spent queued or
                            suspended does not count. 0s means no limit.
                          maxLength: 32
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be a duration with a unit (ms, s, m or h),
                              such as 90s, 10m or 1h30m
                            rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                              || '%s'.format([self]).endsWith('h')) && duration(self)
                              >= duration('0s')
                      type: object
                    description: |-
                      Tools holds settings by the name of a tool or subagent, or by
                      tool/name for one tool of an MCP server. They win over the tool's own.
                    maxProperties: 256
                    type: object
                  waitTimeout:
                    description: WaitTimeout bounds this agent's work as a subagent,
                      unless its supervisor sets a timeout.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a duration with a unit (ms, s, m or h), such
                        as 90s, 10m or 1h30m
                      rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                        || '%s'.format([self]).endsWith('h')) && duration(self) >=
                        duration('0s')
                type: object
              budget:
                description: Budget bounds the tokens that the agent uses.
                properties:
                  tokensPerDay:
                    description: TokensPerDay bounds all runs of the last 24 hours.
                      Past it new requests are refused, and other runs wait.
                    format: int64
                    minimum: 1
                    type: integer
                  tokensPerResourcePerDay:
                    description: TokensPerResourcePerDay is tokensPerDay for the runs
                      of each resource. It does not bound runs that have none.
                    format: int64
                    minimum: 1
                    type: integer
                  tokensPerRun:
                    description: TokensPerRun fails a run that needs another step
                      after it has used this many.
                    format: int64
                    minimum: 1
                    type: integer
                type: object
              description:
                description: Description tells a supervisor's model what this agent
                  is good for.
                maxLength: 16384
                type: string
              endUsers:
                anyOf:
                - enum:
                  - 'an object such as {audience: ..., issuer: ...}'
                - not:
                    maxProperties: 0
                    minProperties: 1
                description: EndUsers lets a browser call this agent with a token
                  from your own OpenID Connect issuer.
                properties:
                  allowedOrigins:
                    description: |-
                      AllowedOrigins are the sites whose pages may call this agent, such as https://shop.example.com
                      or https://*.example.com.
                    items:
                      maxLength: 256
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  audience:
                    description: Audience is a value that a token must have in aud.
                    maxLength: 512
                    minLength: 1
                    type: string
                  caBundleRef:
                    anyOf:
                    - enum:
                      - 'an object such as {key: ..., name: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: CABundleRef holds PEM certificates of authorities
                      to trust for the issuer, besides the system's.
                    properties:
                      key:
                        description: Key within the ConfigMap.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: Name of the ConfigMap.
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
                  contextClaims:
                    description: ContextClaims name the claims that reach tools as
                      context. One that a token lacks is left out.
                    items:
                      maxLength: 256
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  issuer:
                    description: |-
                      Issuer is the URL of an OpenID Connect issuer, as its tokens have it in iss. It must be https,
                      unless it is on loopback and the manager allows that.
                    maxLength: 250
                    type: string
                    x-kubernetes-validations:
                    - message: must be a URL with no query, such as https://login.example.com
                      rule: self.matches('^https?://[^/?#@ ]+(/[^?# ]*)?$')
                  resourceClaim:
                    description: 'ResourceClaim names the claim that becomes the resource
                      of the user''s threads and runs. Default: sub.'
                    maxLength: 256
                    type: string
                required:
                - audience
                - issuer
                type: object
              fallbackModels:
                description: FallbackModels take over, in order, when the model keeps
                  failing. Each is a whole model.
                items:
                  anyOf:
                  - enum:
                    - 'an object such as {name: ...}'
                  - not:
                      maxProperties: 0
                      minProperties: 1
                  description: Model names a language model and says how to reach
                    it.
                  properties:
                    alternateRoles:
                      description: |-
                        AlternateRoles is for an openai-compatible server whose chat template
                        wants user and assistant to take turns. By default it is on for the
                        Mistral and Gemma families.
                      type: boolean
                    api:
                      description: |-
                        API chooses between OpenAI's two APIs, for openai, azure and
                        openai-compatible. By default the model's name and baseURL decide.
                      enum:
                      - ChatCompletions
                      - Responses
                      type: string
                    apiKeySecretRef:
                      anyOf:
                      - enum:
                        - 'an object such as {key: ..., name: ...}'
                      - not:
                          maxProperties: 0
                          minProperties: 1
                      description: APIKeySecretRef holds the API key.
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
                              lowercase letters, digits, ''-'' and ''.'', such as
                              get-order'
                            rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      required:
                      - key
                      - name
                      type: object
                    apiVersion:
                      description: APIVersion selects a dated version of Azure's API
                        in place of v1.
                      maxLength: 32
                      type: string
                    baseURL:
                      description: BaseURL replaces the provider's own endpoint.
                      maxLength: 2048
                      type: string
                      x-kubernetes-validations:
                      - message: must be an absolute http or https URL
                        rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                          && url(self).getHostname().size() > 0
                    caBundleRef:
                      anyOf:
                      - enum:
                        - 'an object such as {key: ..., name: ...}'
                      - not:
                          maxProperties: 0
                          minProperties: 1
                      description: CABundleRef holds PEM certificates of authorities
                        to trust for this model, besides the system's.
                      properties:
                        key:
                          description: Key within the ConfigMap.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: Name of the ConfigMap.
                          maxLength: 253
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be the name of an object in this namespace:
                              lowercase letters, digits, ''-'' and ''.'', such as
                              get-order'
                            rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      required:
                      - key
                      - name
                      type: object
                    contextTokens:
                      description: 'ContextTokens is the size of the model''s context.
                        Omitted: it is learnt from the provider''s first refusal.'
                      format: int64
                      minimum: 1
                      type: integer
                    extraBody:
                      description: ExtraBody is merged into each request, for options
                        that only one provider has.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    frequencyPenalty:
                      description: FrequencyPenalty discourages tokens by how often
                        they have appeared.
                      maximum: 2
                      minimum: -2
                      type: number
                    headers:
                      description: Headers to add to each request.
                      items:
                        anyOf:
                        - enum:
                          - 'an object such as {name: ...}'
                        - not:
                            maxProperties: 0
                            minProperties: 1
                        description: Header is an HTTP header whose value is given
                          in place or kept in a Secret.
                        properties:
                          name:
                            description: Name of the header.
                            maxLength: 256
                            type: string
                            x-kubernetes-validations:
                            - message: must be a header's name without a colon, such
                                as X-Api-Key
                              rule: self.matches(r'^[-A-Za-z0-9_.]+$')
                          value:
                            description: Value of the header.
                            maxLength: 8192
                            type: string
                            x-kubernetes-validations:
                            - message: must be one line
                              rule: self.matches(r'^[^\r\n]*\s*$')
                          valueFrom:
                            anyOf:
                            - enum:
                              - 'an object such as {secretKeyRef: ...}'
                            - not:
                                maxProperties: 0
                                minProperties: 1
                            description: ValueFrom reads the value each time it is
                              needed.
                            properties:
                              secretKeyRef:
                                anyOf:
                                - enum:
                                  - 'an object such as {key: ..., name: ...}'
                                - not:
                                    maxProperties: 0
                                    minProperties: 1
                                description: SecretKeyRef selects a key of a Secret
                                  in the same namespace.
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
                                    - message: 'must be the name of an object in this
                                        namespace: lowercase letters, digits, ''-''
                                        and ''.'', such as get-order'
                                      rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - secretKeyRef
                            type: object
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of value and valueFrom
                          rule: has(self.value) != has(self.valueFrom)
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    maxOutputTokens:
                      description: MaxOutputTokens bounds the length of one step's
                        reply.
                      format: int64
                      minimum: 1
                      type: integer
                    name:
                      description: Name is provider/model, such as openai/gpt-5 or
                        openai-compatible/qwen3.
                      maxLength: 256
                      type: string
                      x-kubernetes-validations:
                      - message: must be provider/model, where provider is openai,
                          anthropic, google, azure, bedrock, openrouter or openai-compatible
                        rule: self.matches('^(openai|anthropic|google|azure|bedrock|openrouter|openai-compatible)/[^[:space:]]+$')
                    omitFields:
                      description: |-
                        OmitFields are left out of each request, for a server that refuses them.
                        Each is a path with dots, such as stream_options or reasoning.summary.
                      items:
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: must be a field's name or a path with dots, such
                            as reasoning.summary
                          rule: self.matches(r'^\w+(\.\w+)*$')
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    presencePenalty:
                      description: PresencePenalty discourages tokens that have appeared
                        at all.
                      maximum: 2
                      minimum: -2
                      type: number
                    project:
                      description: Project is a Google Cloud project. With it, a google
                        model is reached through Vertex AI.
                      maxLength: 128
                      type: string
                      x-kubernetes-validations:
                      - message: must be a project's id or number, such as my-project-123
                        rule: self.matches(r'^[a-z0-9][-a-z0-9.:]*$')
                    promptCache:
                      description: |-
                        PromptCache marks requests for the prompt cache, where a provider needs marks:
                        for Claude at Anthropic, on Bedrock and through OpenRouter. Omitted: true.
                      type: boolean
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
                          description: Effort is a level. Which levels there are depends
                            on the model.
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
                    region:
                      description: Region is the AWS region for bedrock, or the Vertex
                        AI location for google.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must be a region's id, such as us-east-1 or europe-west4
                        rule: self.matches(r'^[a-z][-a-z0-9]*$')
                    seed:
                      description: Seed makes sampling repeatable, as far as the provider
                        can.
                      format: int64
                      type: integer
                    stopSequences:
                      description: StopSequences end the reply where one of them would
                        appear.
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
                      description: TopK samples from that many of the likeliest tokens.
                      format: int64
                      minimum: 0
                      type: integer
                    topP:
                      description: TopP samples from the likeliest tokens whose probabilities
                        add up to it.
                      maximum: 1
                      minimum: 0
                      type: number
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: an openai-compatible model needs a baseURL
                    rule: '!self.name.startsWith(''openai-compatible/'') || has(self.baseURL)'
                  - message: an azure model needs a baseURL, such as https://NAME.openai.azure.com
                    rule: '!self.name.startsWith(''azure/'') || has(self.baseURL)'
                  - message: a bedrock model needs a region
                    rule: '!self.name.startsWith(''bedrock/'') || has(self.region)
                      || has(self.baseURL)'
                maxItems: 4
                type: array
                x-kubernetes-list-type: atomic
              instructions:
                description: Instructions are the system prompt.
                type: string
              maxSteps:
                description: 'MaxSteps bounds the model calls of one turn. Default:
                  20.'
                format: int32
                minimum: 1
                type: integer
              memory:
                description: Memory says how much of a thread the model is shown,
                  and how long threads are kept.
                properties:
                  lastMessages:
                    description: |-
                      LastMessages is the most messages of other runs that the model is shown. From 10 up, a full window
                      drops its older half at once, which suits prompt caches. A call is never split from its result.
                      Omitted: the window moves between 40 and 80 messages.
                    format: int32
                    minimum: 0
                    type: integer
                  maxResultBytes:
                    description: |-
                      MaxResultBytes is the most of one result that the model is shown at once. It gets the start and the end
                      of a larger one, and the tool read_result for the rest. Default: 262144.
                    format: int32
                    minimum: 1024
                    type: integer
                  summarize:
                    description: Summarize has the model keep a running summary of
                      the messages that leave the window.
                    type: boolean
                  ttl:
                    description: |-
                      TTL erases a thread that began with this agent, with its runs and tasks, once it has not changed for this
                      long. A thread with open work stays. Default: 0s, which keeps threads until they are deleted.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a duration with a unit (ms, s, m or h), such
                        as 90s, 10m or 1h30m
                      rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                        || '%s'.format([self]).endsWith('h')) && duration(self) >=
                        duration('0s')
                type: object
              model:
                anyOf:
                - enum:
                  - 'an object such as {name: ...}'
                - not:
                    maxProperties: 0
                    minProperties: 1
                description: Model is the language model that the agent runs on.
                properties:
                  alternateRoles:
                    description: |-
                      AlternateRoles is for an openai-compatible server whose chat template
                      wants user and assistant to take turns. By default it is on for the
                      Mistral and Gemma families.
                    type: boolean
                  api:
                    description: |-
                      API chooses between OpenAI's two APIs, for openai, azure and
                      openai-compatible. By default the model's name and baseURL decide.
                    enum:
                    - ChatCompletions
                    - Responses
                    type: string
                  apiKeySecretRef:
                    anyOf:
                    - enum:
                      - 'an object such as {key: ..., name: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: APIKeySecretRef holds the API key.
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
                  apiVersion:
                    description: APIVersion selects a dated version of Azure's API
                      in place of v1.
                    maxLength: 32
                    type: string
                  baseURL:
                    description: BaseURL replaces the provider's own endpoint.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an absolute http or https URL
                      rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                        && url(self).getHostname().size() > 0
                  caBundleRef:
                    anyOf:
                    - enum:
                      - 'an object such as {key: ..., name: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: CABundleRef holds PEM certificates of authorities
                      to trust for this model, besides the system's.
                    properties:
                      key:
                        description: Key within the ConfigMap.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: Name of the ConfigMap.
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
                  contextTokens:
                    description: 'ContextTokens is the size of the model''s context.
                      Omitted: it is learnt from the provider''s first refusal.'
                    format: int64
                    minimum: 1
                    type: integer
                  extraBody:
                    description: ExtraBody is merged into each request, for options
                      that only one provider has.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  frequencyPenalty:
                    description: FrequencyPenalty discourages tokens by how often
                      they have appeared.
                    maximum: 2
                    minimum: -2
                    type: number
                  headers:
                    description: Headers to add to each request.
                    items:
                      anyOf:
                      - enum:
                        - 'an object such as {name: ...}'
                      - not:
                          maxProperties: 0
                          minProperties: 1
                      description: Header is an HTTP header whose value is given in
                        place or kept in a Secret.
                      properties:
                        name:
                          description: Name of the header.
                          maxLength: 256
                          type: string
                          x-kubernetes-validations:
                          - message: must be a header's name without a colon, such
                              as X-Api-Key
                            rule: self.matches(r'^[-A-Za-z0-9_.]+$')
                        value:
                          description: Value of the header.
                          maxLength: 8192
                          type: string
                          x-kubernetes-validations:
                          - message: must be one line
                            rule: self.matches(r'^[^\r\n]*\s*$')
                        valueFrom:
                          anyOf:
                          - enum:
                            - 'an object such as {secretKeyRef: ...}'
                          - not:
                              maxProperties: 0
                              minProperties: 1
                          description: ValueFrom reads the value each time it is needed.
                          properties:
                            secretKeyRef:
                              anyOf:
                              - enum:
                                - 'an object such as {key: ..., name: ...}'
                              - not:
                                  maxProperties: 0
                                  minProperties: 1
                              description: SecretKeyRef selects a key of a Secret
                                in the same namespace.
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
                                  - message: 'must be the name of an object in this
                                      namespace: lowercase letters, digits, ''-''
                                      and ''.'', such as get-order'
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of value and valueFrom
                        rule: has(self.value) != has(self.valueFrom)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  maxOutputTokens:
                    description: MaxOutputTokens bounds the length of one step's reply.
                    format: int64
                    minimum: 1
                    type: integer
                  name:
                    description: Name is provider/model, such as openai/gpt-5 or openai-compatible/qwen3.
                    maxLength: 256
                    type: string
                    x-kubernetes-validations:
                    - message: must be provider/model, where provider is openai, anthropic,
                        google, azure, bedrock, openrouter or openai-compatible
                      rule: self.matches('^(openai|anthropic|google|azure|bedrock|openrouter|openai-compatible)/[^[:space:]]+$')
                  omitFields:
                    description: |-
                      OmitFields are left out of each request, for a server that refuses them.
                      Each is a path with dots, such as stream_options or reasoning.summary.
                    items:
                      maxLength: 128
                      type: string
                      x-kubernetes-validations:
                      - message: must be a field's name or a path with dots, such
                          as reasoning.summary
                        rule: self.matches(r'^\w+(\.\w+)*$')
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  presencePenalty:
                    description: PresencePenalty discourages tokens that have appeared
                      at all.
                    maximum: 2
                    minimum: -2
                    type: number
                  project:
                    description: Project is a Google Cloud project. With it, a google
                      model is reached through Vertex AI.
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: must be a project's id or number, such as my-project-123
                      rule: self.matches(r'^[a-z0-9][-a-z0-9.:]*$')
                  promptCache:
                    description: |-
                      PromptCache marks requests for the prompt cache, where a provider needs marks:
                      for Claude at Anthropic, on Bedrock and through OpenRouter. Omitted: true.
                    type: boolean
                  reasoning:
                    anyOf:
                    - enum:
                      - 'an object such as {effort: low}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: Reasoning says how much the model thinks before it
                      replies.
                    properties:
                      budgetTokens:
                        description: BudgetTokens bounds the thinking of one step.
                        format: int64
                        minimum: 1
                        type: integer
                      effort:
                        description: Effort is a level. Which levels there are depends
                          on the model.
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
                  region:
                    description: Region is the AWS region for bedrock, or the Vertex
                      AI location for google.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be a region's id, such as us-east-1 or europe-west4
                      rule: self.matches(r'^[a-z][-a-z0-9]*$')
                  seed:
                    description: Seed makes sampling repeatable, as far as the provider
                      can.
                    format: int64
                    type: integer
                  stopSequences:
                    description: StopSequences end the reply where one of them would
                      appear.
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
                    description: TopK samples from that many of the likeliest tokens.
                    format: int64
                    minimum: 0
                    type: integer
                  topP:
                    description: TopP samples from the likeliest tokens whose probabilities
                      add up to it.
                    maximum: 1
                    minimum: 0
                    type: number
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: an openai-compatible model needs a baseURL
                  rule: '!self.name.startsWith(''openai-compatible/'') || has(self.baseURL)'
                - message: an azure model needs a baseURL, such as https://NAME.openai.azure.com
                  rule: '!self.name.startsWith(''azure/'') || has(self.baseURL)'
                - message: a bedrock model needs a region
                  rule: '!self.name.startsWith(''bedrock/'') || has(self.region) ||
                    has(self.baseURL)'
              objectDelay:
                description: |-
                  ObjectDelay is how long a run that the gateway or a trigger started, and each of its tasks, may go without
                  an object. One that lasts longer, suspends, fails or needs a pod gets its object then. Work that ends
                  sooner never reaches the API server, and so escapes quotas and admission rules. The manager's
                  --max-object-delay bounds it. Default: 0s, which gives every run and task its object from the start.
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a duration with a unit (ms, s, m or h), such as
                    90s, 10m or 1h30m
                  rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                    || '%s'.format([self]).endsWith('h')) && duration(self) >= duration('0s')
              onRunFinished:
                anyOf:
                - enum:
                  - 'an object such as {url: ...}'
                - not:
                    maxProperties: 0
                    minProperties: 1
                description: OnRunFinished is told when a run reaches a final phase.
                properties:
                  body:
                    description: 'Body is CEL over event, and gives the JSON to send,
                      such as a chat service''s message. Default: the event itself.'
                    maxLength: 4096
                    type: string
                  function:
                    anyOf:
                    - enum:
                      - 'an object such as {name: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: Function is a Go callback registered in your own
                      build of the manager.
                    properties:
                      name:
                        description: Name that the function was registered under.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  signingSecretRef:
                    anyOf:
                    - enum:
                      - 'an object such as {key: ..., name: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: |-
                      SigningSecretRef holds the key that signs each POST: whsec_ followed by
                      base64, or any other text, which is used as it is.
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
                  url:
                    description: URL receives a POST in the Standard Webhooks format.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an absolute http or https URL
                      rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                        && url(self).getHostname().size() > 0
                type: object
                x-kubernetes-validations:
                - message: set exactly one of url and function
                  rule: has(self.url) != has(self.__function__)
                - message: signingSecretRef goes with url
                  rule: has(self.url) || !has(self.signingSecretRef)
                - message: body goes with url
                  rule: has(self.url) || !has(self.body)
              onTurnFinished:
                anyOf:
                - enum:
                  - 'an object such as {url: ...}'
                - not:
                    maxProperties: 0
                    minProperties: 1
                description: OnTurnFinished is told the reply of each turn, whether
                  or not a stream is open.
                properties:
                  body:
                    description: 'Body is CEL over event, and gives the JSON to send,
                      such as a chat service''s message. Default: the event itself.'
                    maxLength: 4096
                    type: string
                  function:
                    anyOf:
                    - enum:
                      - 'an object such as {name: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: Function is a Go callback registered in your own
                      build of the manager.
                    properties:
                      name:
                        description: Name that the function was registered under.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  signingSecretRef:
                    anyOf:
                    - enum:
                      - 'an object such as {key: ..., name: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: |-
                      SigningSecretRef holds the key that signs each POST: whsec_ followed by
                      base64, or any other text, which is used as it is.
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
                  url:
                    description: URL receives a POST in the Standard Webhooks format.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an absolute http or https URL
                      rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                        && url(self).getHostname().size() > 0
                type: object
                x-kubernetes-validations:
                - message: set exactly one of url and function
                  rule: has(self.url) != has(self.__function__)
                - message: signingSecretRef goes with url
                  rule: has(self.url) || !has(self.signingSecretRef)
                - message: body goes with url
                  rule: has(self.url) || !has(self.body)
              outputProcessors:
                description: |-
                  OutputProcessors names Go functions, registered in your own build of the
                  manager, that change or block the model's text before it is streamed or stored.
                items:
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              recordRequests:
                description: RecordRequests keeps each request to the model, with
                  its reply, for as long as its run.
                type: boolean
              tools:
                description: Tools names the Tools, in this namespace, that the model
                  may call. tool/name offers one tool of an MCP server.
                items:
                  maxLength: 512
                  minLength: 1
                  type: string
                  x-kubernetes-validations:
                  - message: must be the name of a Tool, such as get-order, or tool/name
                      for one tool of an MCP server, such as files/read_file
                    rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?(/.+)?$')
                maxItems: 128
                type: array
                x-kubernetes-list-type: set
            required:
            - model
            type: object
          status:
            description: AgentStatus says whether an agent can run.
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
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
