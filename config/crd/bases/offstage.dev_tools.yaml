---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: tools.offstage.dev
spec:
  group: offstage.dev
  names:
    categories:
    - offstage
    kind: Tool
    listKind: ToolList
    plural: tools
    singular: tool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.runner
      name: Runner
      type: string
    - jsonPath: .spec.background.enabled
      name: Background
      type: boolean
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
        description: Tool is something that agents can call, in the foreground or
          as a background task.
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
            description: ToolSpec says what a tool takes, where it runs, and whether
              it runs in the background.
            properties:
              answeredBy:
                description: |-
                  AnsweredBy says who sees and answers the tool's questions and approvals: Staff, or with EndUser the
                  conversation's end user too. Default: Staff.
                enum:
                - Staff
                - EndUser
                type: string
              background:
                anyOf:
                - enum:
                  - 'an object such as {enabled: true}'
                - not:
                    maxProperties: 0
                    minProperties: 1
                description: Background opts the tool in to running as a background
                  task, and sets its limits.
                properties:
                  concurrency:
                    description: Concurrency limits how many of this tool's background
                      tasks run at once, across all agents.
                    format: int32
                    minimum: 1
                    type: integer
                  enabled:
                    description: |-
                      Enabled runs calls as background tasks. Omitted: the next layer decides,
                      in the order of the agent's entry, allTools, the tool, and foreground.
                    type: boolean
                  maxRetries:
                    description: MaxRetries is the number of further attempts after
                      a failure, in the foreground too.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  onCancelled:
                    anyOf:
                    - enum:
                      - 'an object such as {url: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: OnCancelled is told when a task of this tool is cancelled.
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
                  onComplete:
                    anyOf:
                    - enum:
                      - 'an object such as {url: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: OnComplete is told when a task of this tool completes.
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
                  onFailed:
                    anyOf:
                    - enum:
                      - 'an object such as {url: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: OnFailed is told when a task of this tool fails for
                      good.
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
                  onSuspended:
                    anyOf:
                    - enum:
                      - 'an object such as {url: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: OnSuspended is told each time a task of this tool
                      suspends.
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
                  suspendTimeout:
                    description: 'SuspendTimeout fails a task whose suspension nobody
                      answers in this time. Omitted: it waits for ever.'
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a duration with a unit (ms, s, m or h), such
                        as 90s, 10m or 1h30m
                      rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                        || '%s'.format([self]).endsWith('h')) && duration(self) >=
                        duration('0s')
                  timeout:
                    description: |-
                      Timeout bounds each attempt, in the foreground too. Time spent queued or
                      suspended does not count. 0s means no limit.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a duration with a unit (ms, s, m or h), such
                        as 90s, 10m or 1h30m
                      rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                        || '%s'.format([self]).endsWith('h')) && duration(self) >=
                        duration('0s')
                type: object
              description:
                description: Description tells the model what the tool does and when
                  to use it.
                maxLength: 16384
                type: string
              function:
                anyOf:
                - enum:
                  - 'an object such as {name: ...}'
                - not:
                    maxProperties: 0
                    minProperties: 1
                description: Function runs a Go function registered in your own build
                  of the manager.
                properties:
                  name:
                    description: Name that the function was registered under.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              http:
                anyOf:
                - enum:
                  - 'an object such as {url: ...}'
                - not:
                    maxProperties: 0
                    minProperties: 1
                description: HTTP runs the tool as a POST to a URL.
                properties:
                  caBundleRef:
                    anyOf:
                    - enum:
                      - 'an object such as {key: ..., name: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: CABundleRef holds PEM certificates of authorities
                      to trust for this tool, besides the system's.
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
                  job:
                    description: Job describes a service whose jobs do not start with
                      202 and Location, or turns jobs off.
                    properties:
                      cancel:
                        anyOf:
                        - enum:
                          - 'an object such as {url: ...}'
                        - not:
                            maxProperties: 0
                            minProperties: 1
                        description: 'Cancel is the request that stops a job. Default:
                          DELETE of the status URL.'
                        properties:
                          method:
                            description: 'Method of the request. Default: DELETE.'
                            enum:
                            - DELETE
                            - POST
                            - PUT
                            - PATCH
                            type: string
                          url:
                            description: 'URL gives the address, from statusURL and
                              the first response. Default: statusURL.'
                            maxLength: 4096
                            type: string
                        type: object
                      disabled:
                        description: Disabled takes every 2xx response for the result,
                          even a 202 with Location.
                        type: boolean
                      done:
                        description: 'Done says whether a poll shows that the job
                          has ended. Default: status != 202.'
                        maxLength: 4096
                        type: string
                      error:
                        description: Error gives the message of a job that has failed,
                          and otherwise an empty string.
                        maxLength: 4096
                        type: string
                      interval:
                        description: |-
                          Interval is the time between polls, unless a response has Retry-After.
                          Default: a tenth of the job's age, from 1s to 30s.
                        maxLength: 32
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a duration with a unit (ms, s, m or h),
                            such as 90s, 10m or 1h30m
                          rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                            || '%s'.format([self]).endsWith('h')) && duration(self)
                            >= duration('0s')
                      progress:
                        description: 'Progress gives the output of a job that is not
                          done, which is published when it changes. Default: body.'
                        maxLength: 4096
                        type: string
                      result:
                        description: 'Result gives the result of a job that is done.
                          Default: body.'
                        maxLength: 4096
                        type: string
                      statusURL:
                        description: |-
                          StatusURL gives the address to poll, from the first response. An empty string makes that one the result.
                          It may name another origin, which gets none of the Tool's headers. Default: the Location of a 202 or,
                          if done is set, of any 2xx.
                        maxLength: 4096
                        type: string
                    type: object
                  url:
                    description: URL to POST to.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an absolute http or https URL
                      rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                        && url(self).getHostname().size() > 0
                required:
                - url
                type: object
              idempotent:
                description: |-
                  Idempotent says that the tool is safe to run again when an attempt was
                  interrupted and its effect is unknown.
                type: boolean
              inputSchema:
                description: |-
                  InputSchema is the JSON Schema of the arguments, which are an object.
                  Arguments that break it never reach the tool. The property _background is reserved. Omitted: any object.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              mcp:
                anyOf:
                - enum:
                  - 'an object such as {url: ...}'
                - not:
                    maxProperties: 0
                    minProperties: 1
                description: MCP offers the tools of a Model Context Protocol server.
                properties:
                  caBundleRef:
                    anyOf:
                    - enum:
                      - 'an object such as {key: ..., name: ...}'
                    - not:
                        maxProperties: 0
                        minProperties: 1
                    description: CABundleRef holds PEM certificates of authorities
                      to trust for this server, besides the system's.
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
                  include:
                    description: 'Include names the server''s tools to offer. Omitted:
                      all of them.'
                    items:
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                  session:
                    description: |-
                      Session says which calls share a session, and so the state that the server
                      keeps in it: those of one Thread, or none, with Call. Omitted: Thread.
                    enum:
                    - Thread
                    - Call
                    type: string
                  url:
                    description: URL of the server's endpoint.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an absolute http or https URL
                      rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                        && url(self).getHostname().size() > 0
                required:
                - url
                type: object
              outputSchema:
                description: OutputSchema is the JSON Schema of the result. A result
                  that breaks it fails the call, with no retry.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              pod:
                anyOf:
                - enum:
                  - 'an object such as {command: ..., image: ...}'
                - not:
                    maxProperties: 0
                    minProperties: 1
                description: Pod runs each attempt as a pod.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to put on the pod. Keys under offstage.dev/
                      are reserved.
                    type: object
                  args:
                    description: |-
                      Args are appended to the command. A call's arguments never are: they come
                      on standard input and in the file $OFFSTAGE_ARGS.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  command:
                    description: Command to run. No shell is involved, and the image's
                      entry point is not used.
                    items:
                      type: string
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  env:
                    description: Env sets environment variables. Names that start
                      with OFFSTAGE_ are reserved.
                    items:
                      description: EnvVar represents an environment variable present
                        in a Container.
                      properties:
                        name:
                          description: |-
                            Name of the environment variable.
                            May consist of any printable ASCII characters except '='.
                          type: string
                        value:
                          description: |-
                            Variable references $(VAR_NAME) are expanded
                            using the previously defined environment variables in the container and
                            any service environment variables. If a variable cannot be resolved,
                            the reference in the input string will be unchanged. Double $$ are reduced
                            to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                            "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                            Escaped references will never be expanded, regardless of whether the variable
                            exists or not.
                            Defaults to "".
                          type: string
                        valueFrom:
                          description: Source for the environment variable's value.
                            Cannot be used if value is not empty.
                          properties:
                            configMapKeyRef:
                              description: Selects a key of a ConfigMap.
                              properties:
                                key:
                                  description: |-
                                    The key to select from the ConfigMap's Data field.
                                    Keys in the BinaryData field are not currently propagated to container env vars.
                                  type: string
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap or its
                                    key must be defined
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                            fieldRef:
                              description: |-
                                Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                              properties:
                                apiVersion:
                                  description: Version of the schema the FieldPath
                                    is written in terms of, defaults to "v1".
                                  type: string
                                fieldPath:
                                  description: Path of the field to select in the
                                    specified API version.
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              x-kubernetes-map-type: atomic
                            fileKeyRef:
                              description: |-
                                FileKeyRef selects a key of the env file.
                                Requires the EnvFiles feature gate to be enabled.
                              properties:
                                key:
                                  description: |-
                                    The key within the env file. An invalid key will prevent the pod from starting.
                                    The keys defined within a source may consist of any printable ASCII characters except '='.
                                    During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                  type: string
                                optional:
                                  default: false
                                  description: |-
                                    Specify whether the file or its key must be defined. If the file or key
                                    does not exist, then the env var is not published.
                                    If optional is set to true and the specified key does not exist,
                                    the environment variable will not be set in the Pod's containers.

                                    If optional is set to false and the specified key does not exist,
                                    an error will be returned during Pod creation.
                                  type: boolean
                                path:
                                  description: |-
                                    The path within the volume from which to select the file.
                                    Must be relative and may not contain the '..' path or start with '..'.
                                  type: string
                                volumeName:
                                  description: The name of the volume mount containing
                                    the env file.
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                              x-kubernetes-map-type: atomic
                            resourceFieldRef:
                              description: |-
                                Selects a resource of the container: only resources limits and requests
                                (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                              properties:
                                containerName:
                                  description: 'Container name: required for volumes,
                                    optional for env vars'
                                  type: string
                                divisor:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: Specifies the output format of the
                                    exposed resources, defaults to "1"
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: 'Required: resource to select'
                                  type: string
                              required:
                              - resource
                              type: object
                              x-kubernetes-map-type: atomic
                            secretKeyRef:
                              description: Selects a key of a secret in the pod's
                                namespace
                              properties:
                                key:
                                  description: The key of the secret to select from.  Must
                                    be a valid secret key.
                                  type: string
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the Secret or its key
                                    must be defined
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  envFrom:
                    description: EnvFrom sets a variable for each key of a ConfigMap
                      or Secret.
                    items:
                      description: EnvFromSource represents the source of a set of
                        ConfigMaps or Secrets
                      properties:
                        configMapRef:
                          description: The ConfigMap to select from
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the ConfigMap must be defined
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                        prefix:
                          description: |-
                            Optional text to prepend to the name of each environment variable.
                            May consist of any printable ASCII characters except '='.
                          type: string
                        secretRef:
                          description: The Secret to select from
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the Secret must be defined
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  image:
                    description: Image to run. It needs no shell and no SDK.
                    minLength: 1
                    type: string
                  imagePullPolicy:
                    description: ImagePullPolicy says when the image is pulled.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imagePullSecrets:
                    description: ImagePullSecrets hold the credentials of private
                      registries.
                    items:
                      description: |-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                    x-kubernetes-list-type: atomic
                  keepFinished:
                    description: |-
                      KeepFinished leaves a pod, and so its logs, for this long after its command
                      has ended. Omitted: the pod is removed as soon as the outcome is stored.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a duration with a unit (ms, s, m or h), such
                        as 90s, 10m or 1h30m
                      rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                        || '%s'.format([self]).endsWith('h')) && duration(self) >=
                        duration('0s')
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to put on the pod. Keys under offstage.dev/
                      are reserved.
                    type: object
                  resources:
                    description: Resources that the command needs and may use.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: Limits are the most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: Requests are set aside for the container.
                        type: object
                    type: object
                  scheduling:
                    description: Scheduling says where the pod may run.
                    properties:
                      nodeAffinity:
                        description: NodeAffinity requires or prefers nodes by their
                          labels.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node matches the corresponding matchExpressions; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: |-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with
                                    the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  description: Weight associated with matching the
                                    corresponding nodeSelectorTerm, in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to an update), the system
                              may or may not try to eventually evict the pod from its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms.
                                  The terms are ORed.
                                items:
                                  description: |-
                                    A null or empty node selector term matches no objects. The requirements of
                                    them are ANDed.
                                    The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: NodeSelector lists the labels that the node must
                          have.
                        type: object
                      priorityClassName:
                        description: PriorityClassName sets the pod's priority.
                        type: string
                      runtimeClassName:
                        description: RuntimeClassName picks a container runtime, such
                          as a sandbox.
                        type: string
                      schedulerName:
                        description: SchedulerName picks a scheduler other than the
                          default.
                        type: string
                      tolerations:
                        description: Tolerations let the pod run on tainted nodes.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  securityContext:
                    description: SecurityContext overrides defaults, field by field,
                      that meet the restricted Pod Security Standard.
                    properties:
                      allowPrivilegeEscalation:
                        description: |-
                          AllowPrivilegeEscalation controls whether a process can gain more
                          privileges than its parent process. This bool directly controls if
                          the no_new_privs flag will be set on the container process.
                          AllowPrivilegeEscalation is true always when the container is:
                          1) run as Privileged
                          2) has CAP_SYS_ADMIN
                          Note that this field cannot be set when spec.os.name is windows.
                        type: boolean
                      appArmorProfile:
                        description: |-
                          appArmorProfile is the AppArmor options to use by this container. If set, this profile
                          overrides the pod's appArmorProfile.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: |-
                              localhostProfile indicates a profile loaded on the node that should be used.
                              The profile must be preconfigured on the node to work.
                              Must match the loaded name of the profile.
                              Must be set if and only if type is "Localhost".
                            type: string
                          type:
                            description: |-
                              type indicates which kind of AppArmor profile will be applied.
                              Valid options are:
                                Localhost - a profile pre-loaded on the node.
                                RuntimeDefault - the container runtime's default profile.
                                Unconfined - no AppArmor enforcement.
                            type: string
                        required:
                        - type
                        type: object
                      capabilities:
                        description: |-
                          The capabilities to add/drop when running containers.
                          Defaults to the default set of capabilities granted by the container runtime.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          add:
                            description: Added capabilities
                            items:
                              description: Capability represent POSIX capabilities
                                type
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          drop:
                            description: Removed capabilities
                            items:
                              description: Capability represent POSIX capabilities
                                type
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      fsGroup:
                        description: FSGroup is the group that owns the pod's volumes.
                        format: int64
                        type: integer
                      privileged:
                        description: |-
                          Run container in privileged mode.
                          Processes in privileged containers are essentially equivalent to root on the host.
                          Defaults to false.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: boolean
                      procMount:
                        description: |-
                          procMount denotes the type of proc mount to use for the containers.
                          The default value is Default which uses the container runtime defaults for
                          readonly paths and masked paths.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: string
                      readOnlyRootFilesystem:
                        description: |-
                          Whether this container has a read-only root filesystem.
                          Default is false.
                          Note that this field cannot be set when spec.os.name is windows.
                        type: boolean
                      runAsGroup:
                        description: |-
                          The GID to run the entrypoint of the container process.
                          Uses runtime default if unset.
                          May also be set in PodSecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      runAsNonRoot:
                        description: |-
                          Indicates that the container must run as a non-root user.
                          If true, the Kubelet will validate the image at runtime to ensure that it
                          does not run as UID 0 (root) and fail to start the container if it does.
                          If unset or false, no such validation will be performed.
                          May also be set in PodSecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence.
                        type: boolean
                      runAsUser:
                        description: |-
                          The UID to run the entrypoint of the container process.
                          Defaults to user specified in image metadata if unspecified.
                          May also be set in PodSecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      seLinuxOptions:
                        description: |-
                          The SELinux context to be applied to the container.
                          If unspecified, the container runtime will allocate a random SELinux context for each
                          container.  May also be set in PodSecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          level:
                            description: Level is SELinux level label that applies
                              to the container.
                            type: string
                          role:
                            description: Role is a SELinux role label that applies
                              to the container.
                            type: string
                          type:
                            description: Type is a SELinux type label that applies
                              to the container.
                            type: string
                          user:
                            description: User is a SELinux user label that applies
                              to the container.
                            type: string
                        type: object
                      seccompProfile:
                        description: |-
                          The seccomp options to use by this container. If seccomp options are
                          provided at both the pod & container level, the container options
                          override the pod options.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: |-
                              localhostProfile indicates a profile defined in a file on the node should be used.
                              The profile must be preconfigured on the node to work.
                              Must be a descending path, relative to the kubelet's configured seccomp profile location.
                              Must be set if type is "Localhost". Must NOT be set for any other type.
                            type: string
                          type:
                            description: |-
                              type indicates which kind of seccomp profile will be applied.
                              Valid options are:

                              Localhost - a profile defined in a file on the node should be used.
                              RuntimeDefault - the container runtime default profile should be used.
                              Unconfined - no profile should be applied.
                            type: string
                        required:
                        - type
                        type: object
                      supplementalGroups:
                        description: SupplementalGroups are further groups of the
                          command's user.
                        items:
                          format: int64
                          type: integer
                        type: array
                        x-kubernetes-list-type: atomic
                      windowsOptions:
                        description: |-
                          The Windows specific settings applied to all containers.
                          If unspecified, the options from the PodSecurityContext will be used.
                          If set in both SecurityContext and PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is linux.
                        properties:
                          gmsaCredentialSpec:
                            description: |-
                              GMSACredentialSpec is where the GMSA admission webhook
                              (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the
                              GMSA credential spec named by the GMSACredentialSpecName field.
                            type: string
                          gmsaCredentialSpecName:
                            description: GMSACredentialSpecName is the name of the
                              GMSA credential spec to use.
                            type: string
                          hostProcess:
                            description: |-
                              HostProcess determines if a container should be run as a 'Host Process' container.
                              All of a Pod's containers must have the same effective HostProcess value
                              (it is not allowed to have a mix of HostProcess containers and non-HostProcess containers).
                              In addition, if HostProcess is true then HostNetwork must also be set to true.
                            type: boolean
                          runAsUserName:
                            description: |-
                              The UserName in Windows to run the entrypoint of the container process.
                              Defaults to the user specified in image metadata if unspecified.
                              May also be set in PodSecurityContext. If set in both SecurityContext and
                              PodSecurityContext, the value specified in SecurityContext takes precedence.
                            type: string
                        type: object
                    type: object
                  serviceAccountName:
                    description: 'ServiceAccountName is the pod''s account. Omitted:
                      no token is mounted.'
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of an object in this namespace: lowercase
                        letters, digits, ''-'' and ''.'', such as get-order'
                      rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  startTimeout:
                    description: |-
                      StartTimeout is how long a pod may be held up, such as by quota, scheduling
                      or a failing image pull, before the attempt fails. A slow pull does not
                      count. Default: 3m. 0s leaves it to the attempt's timeout.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a duration with a unit (ms, s, m or h), such
                        as 90s, 10m or 1h30m
                      rule: ('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m')
                        || '%s'.format([self]).endsWith('h')) && duration(self) >=
                        duration('0s')
                  terminationGracePeriodSeconds:
                    description: 'TerminationGracePeriodSeconds is the time from SIGTERM
                      to SIGKILL on cancel and timeout. Default: 30.'
                    format: int64
                    maximum: 86400
                    minimum: 0
                    type: integer
                  volumeMounts:
                    description: VolumeMounts place volumes in the container. The
                      path /offstage is reserved.
                    items:
                      description: VolumeMount describes a mounting of a Volume within
                        a container.
                      properties:
                        bindMountOptions:
                          description: |-
                            bindMountOptions is the list of additional bind mount options to apply when
                            mounting this volume into the container. Allowed values are noexec,
                            nodev, and nosuid. These are Linux mount options and have no effect on
                            Windows nodes.
                            This field is not supported with image volumes.
                            This is an alpha field and requires enabling the VolumeBindMountOptions feature gate.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: set
                        mountPath:
                          description: Path within the container at which the volume
                            should be mounted.
                          type: string
                        mountPropagation:
                          description: |-
                            mountPropagation determines how mounts are propagated from the host
                            to container and the other way around.
                            When not set, MountPropagationNone is used.
                            This field is beta in 1.10.
                            When RecursiveReadOnly is set to IfPossible or to Enabled, MountPropagation must be None or unspecified
                            (which defaults to None).
                          type: string
                        name:
                          description: This must match the Name of a Volume.
                          type: string
                        readOnly:
                          description: |-
                            Mounted read-only if true, read-write otherwise (false or unspecified).
                            Defaults to false.
                          type: boolean
                        recursiveReadOnly:
                          description: |-
                            RecursiveReadOnly specifies whether read-only mounts should be handled
                            recursively.

                            If ReadOnly is false, this field has no meaning and must be unspecified.

                            If ReadOnly is true, and this field is set to Disabled, the mount is not made
                            recursively read-only.  If this field is set to IfPossible, the mount is made
                            recursively read-only, if it is supported by the container runtime.  If this
                            field is set to Enabled, the mount is made recursively read-only if it is
                            supported by the container runtime, otherwise the pod will not be started and
                            an error will be generated to indicate the reason.

                            If this field is set to IfPossible or Enabled, MountPropagation must be set to
                            None (or be unspecified, which defaults to None).

                            If this field is not specified, it is treated as an equivalent of Disabled.
                          type: string
                        subPath:
                          description: |-
                            Path within the volume from which the container's volume should be mounted.
                            Defaults to "" (volume's root).
                          type: string
                        subPathExpr:
                          description: |-
                            Expanded path within the volume from which the container's volume should be mounted.
                            Behaves similarly to SubPath but environment variable references $(VAR_NAME) are expanded using the container's environment.
                            Defaults to "" (volume's root).
                            SubPathExpr and SubPath are mutually exclusive.
                          type: string
                      required:
                      - mountPath
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  volumes:
                    description: Volumes that volumeMounts may name. The name offstage
                      is reserved.
                    items:
                      description: PodVolume is a volume of one of the kinds that
                        the restricted Pod Security Standard allows.
                      properties:
                        configMap:
                          description: ConfigMap makes a file of each key.
                          properties:
                            defaultMode:
                              description: |-
                                defaultMode is optional: mode bits used to set permissions on created files by default.
                                Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                Defaults to 0644.
                                Directories within the path are not affected by this setting.
                                This might be in conflict with other options that affect the file
                                mode, like fsGroup, and the result can be other mode bits set.
                              format: int32
                              type: integer
                            defaultUser:
                              description: |-
                                defaultUser is Optional: The owner UID of the created files by default.
                                The defaultUser field is only used as a fallback when the item-level user field is unset.
                                (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                              format: int64
                              type: integer
                            items:
                              description: |-
                                items if unspecified, each key-value pair in the Data field of the referenced
                                ConfigMap will be projected into the volume as a file whose name is the
                                key and content is the value. If specified, the listed keys will be
                                projected into the specified paths, and unlisted keys will not be
                                present. If a key is specified which is not present in the ConfigMap,
                                the volume setup will error unless it is marked optional. Paths must be
                                relative and may not contain the '..' path or start with '..'.
                              items:
                                description: Maps a string key to a path within a
                                  volume.
                                properties:
                                  key:
                                    description: key is the key to project.
                                    type: string
                                  mode:
                                    description: |-
                                      mode is Optional: mode bits used to set permissions on this file.
                                      Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                      YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                      If not specified, the volume defaultMode will be used.
                                      This might be in conflict with other options that affect the file
                                      mode, like fsGroup, and the result can be other mode bits set.
                                    format: int32
                                    type: integer
                                  path:
                                    description: |-
                                      path is the relative path of the file to map the key to.
                                      May not be an absolute path.
                                      May not contain the path element '..'.
                                      May not start with the string '..'.
                                    type: string
                                  user:
                                    description: |-
                                      user is Optional: The owner UID of the created file.
                                      If specified, the item-level user field takes precedence over defaultUser.
                                      (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                    format: int64
                                    type: integer
                                required:
                                - key
                                - path
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: optional specify whether the ConfigMap
                                or its keys must be defined
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                        csi:
                          description: CSI is an inline volume of a storage driver.
                          properties:
                            driver:
                              description: |-
                                driver is the name of the CSI driver that handles this volume.
                                Consult with your admin for the correct name as registered in the cluster.
                              type: string
                            fsType:
                              description: |-
                                fsType to mount. Ex. "ext4", "xfs", "ntfs".
                                If not provided, the empty value is passed to the associated CSI driver
                                which will determine the default filesystem to apply.
                              type: string
                            nodePublishSecretRef:
                              description: |-
                                nodePublishSecretRef is a reference to the secret object containing
                                sensitive information to pass to the CSI driver to complete the CSI
                                NodePublishVolume and NodeUnpublishVolume calls.
                                This field is optional, and  may be empty if no secret is required. If the
                                secret object contains more than one secret, all secret references are passed.
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            readOnly:
                              description: |-
                                readOnly specifies a read-only configuration for the volume.
                                Defaults to false (read/write).
                              type: boolean
                            volumeAttributes:
                              additionalProperties:
                                type: string
                              description: |-
                                volumeAttributes stores driver-specific properties that are passed to the CSI
                                driver. Consult your driver's documentation for supported values.
                              type: object
                          required:
                          - driver
                          type: object
                        emptyDir:
                          description: EmptyDir is scratch space that goes with the
                            pod.
                          properties:
                            medium:
                              description: |-
                                medium represents what type of storage medium should back this directory.
                                The default is "" which means to use the node's default medium.
                                Must be an empty string (default) or Memory.
                                More info: https://kubernetes.io/docs/concepts/storage/volumes#emptydir
                              type: string
                            mode:
                              description: |-
                                mode specifies the permission bits for the emptyDir directory, in numeric
                                notation (e.g., 0755, 01777). Must be a value between 0000 and 01777.
                                If not specified, defaults to 0777.
                                This might be in conflict with other options that affect the file
                                mode, like fsGroup. If fsGroup is specified, the fsGroup permissions
                                will override the mode specified here.
                                This field has no effect on Windows.
                                This field is alpha and requires EmptyDirVolumeMode featuregate to be enabled.
                              format: int32
                              type: integer
                            sizeLimit:
                              anyOf:
                              - type: integer
                              - type: string
                              description: |-
                                sizeLimit is the total amount of local storage required for this EmptyDir volume.
                                The size limit is also applicable for memory medium.
                                The maximum usage on memory medium EmptyDir would be the minimum value between
                                the SizeLimit specified here and the sum of memory limits of all containers in a pod.
                                The default is nil which means that the limit is undefined.
                                More info: https://kubernetes.io/docs/concepts/storage/volumes#emptydir
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                          type: object
                        name:
                          description: Name by which a mount refers to the volume.
                          maxLength: 63
                          type: string
                        persistentVolumeClaim:
                          description: PersistentVolumeClaim is storage that outlives
                            the pod.
                          properties:
                            claimName:
                              description: |-
                                claimName is the name of a PersistentVolumeClaim in the same namespace as the pod using this volume.
                                More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#persistentvolumeclaims
                              type: string
                            readOnly:
                              description: |-
                                readOnly Will force the ReadOnly setting in VolumeMounts.
                                Default false.
                              type: boolean
                          required:
                          - claimName
                          type: object
                        projected:
                          description: Projected joins several sources, such as a
                            token for another audience.
                          properties:
                            defaultMode:
                              description: |-
                                defaultMode are the mode bits used to set permissions on created files by default.
                                Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                Directories within the path are not affected by this setting.
                                This might be in conflict with other options that affect the file
                                mode, like fsGroup, and the result can be other mode bits set.
                              format: int32
                              type: integer
                            defaultUser:
                              description: |-
                                defaultUser is Optional: The owner UID of the created files by default.
                                The defaultUser field is only used as a fallback when the item-level user field is unset.
                                (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                              format: int64
                              type: integer
                            sources:
                              description: |-
                                sources is the list of volume projections. Each entry in this list
                                handles one source.
                              items:
                                description: |-
                                  Projection that may be projected along with other supported volume types.
                                  Exactly one of these fields must be set.
                                properties:
                                  clusterTrustBundle:
                                    description: |-
                                      ClusterTrustBundle allows a pod to access the `.spec.trustBundle` field
                                      of ClusterTrustBundle objects in an auto-updating file.

                                      Alpha, gated by the ClusterTrustBundleProjection feature gate.

                                      ClusterTrustBundle objects can either be selected by name, or by the
                                      combination of signer name and a label selector.

                                      Kubelet performs aggressive normalization of the PEM contents written
                                      into the pod filesystem.  Esoteric PEM features such as inter-block
                                      comments and block headers are stripped.  Certificates are deduplicated.
                                      The ordering of certificates within the file is arbitrary, and Kubelet
                                      may change the order over time.
                                    properties:
                                      labelSelector:
                                        description: |-
                                          Select all ClusterTrustBundles that match this label selector.  Only has
                                          effect if signerName is set.  Mutually-exclusive with name.  If unset,
                                          interpreted as "match nothing".  If set but empty, interpreted as "match
                                          everything".
                                        properties:
                                          matchExpressions:
                                            description: matchExpressions is a list
                                              of label selector requirements. The
                                              requirements are ANDed.
                                            items:
                                              description: |-
                                                A label selector requirement is a selector that contains values, a key, and an operator that
                                                relates the key and values.
                                              properties:
                                                key:
                                                  description: key is the label key
                                                    that the selector applies to.
                                                  type: string
                                                operator:
                                                  description: |-
                                                    operator represents a key's relationship to a set of values.
                                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                                  type: string
                                                values:
                                                  description: |-
                                                    values is an array of string values. If the operator is In or NotIn,
                                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                    the values array must be empty. This array is replaced during a strategic
                                                    merge patch.
                                                  items:
                                                    type: string
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            description: |-
                                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                                            type: object
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      name:
                                        description: |-
                                          Select a single ClusterTrustBundle by object name.  Mutually-exclusive
                                          with signerName and labelSelector.
                                        type: string
                                      optional:
                                        description: |-
                                          If true, don't block pod startup if the referenced ClusterTrustBundle(s)
                                          aren't available.  If using name, then the named ClusterTrustBundle is
                                          allowed not to exist.  If using signerName, then the combination of
                                          signerName and labelSelector is allowed to match zero
                                          ClusterTrustBundles.
                                        type: boolean
                                      path:
                                        description: Relative path from the volume
                                          root to write the bundle.
                                        type: string
                                      signerName:
                                        description: |-
                                          Select all ClusterTrustBundles that match this signer name.
                                          Mutually-exclusive with name.  The contents of all selected
                                          ClusterTrustBundles will be unified and deduplicated.
                                        type: string
                                      user:
                                        description: |-
                                          user is Optional: The owner UID of the created file.
                                          If specified, the item-level user field takes precedence over defaultUser.
                                          (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                  configMap:
                                    description: configMap information about the configMap
                                      data to project
                                    properties:
                                      items:
                                        description: |-
                                          items if unspecified, each key-value pair in the Data field of the referenced
                                          ConfigMap will be projected into the volume as a file whose name is the
                                          key and content is the value. If specified, the listed keys will be
                                          projected into the specified paths, and unlisted keys will not be
                                          present. If a key is specified which is not present in the ConfigMap,
                                          the volume setup will error unless it is marked optional. Paths must be
                                          relative and may not contain the '..' path or start with '..'.
                                        items:
                                          description: Maps a string key to a path
                                            within a volume.
                                          properties:
                                            key:
                                              description: key is the key to project.
                                              type: string
                                            mode:
                                              description: |-
                                                mode is Optional: mode bits used to set permissions on this file.
                                                Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                                YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                                If not specified, the volume defaultMode will be used.
                                                This might be in conflict with other options that affect the file
                                                mode, like fsGroup, and the result can be other mode bits set.
                                              format: int32
                                              type: integer
                                            path:
                                              description: |-
                                                path is the relative path of the file to map the key to.
                                                May not be an absolute path.
                                                May not contain the path element '..'.
                                                May not start with the string '..'.
                                              type: string
                                            user:
                                              description: |-
                                                user is Optional: The owner UID of the created file.
                                                If specified, the item-level user field takes precedence over defaultUser.
                                                (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                              format: int64
                                              type: integer
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: optional specify whether the
                                          ConfigMap or its keys must be defined
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  downwardAPI:
                                    description: downwardAPI information about the
                                      downwardAPI data to project
                                    properties:
                                      items:
                                        description: Items is a list of DownwardAPIVolume
                                          file
                                        items:
                                          description: DownwardAPIVolumeFile represents
                                            information to create the file containing
                                            the pod field
                                          properties:
                                            fieldRef:
                                              description: 'Required: Selects a field
                                                of the pod: only annotations, labels,
                                                name, namespace and uid are supported.'
                                              properties:
                                                apiVersion:
                                                  description: Version of the schema
                                                    the FieldPath is written in terms
                                                    of, defaults to "v1".
                                                  type: string
                                                fieldPath:
                                                  description: Path of the field to
                                                    select in the specified API version.
                                                  type: string
                                              required:
                                              - fieldPath
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            mode:
                                              description: |-
                                                Optional: mode bits used to set permissions on this file, must be an octal value
                                                between 0000 and 0777 or a decimal value between 0 and 511.
                                                YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                                If not specified, the volume defaultMode will be used.
                                                This might be in conflict with other options that affect the file
                                                mode, like fsGroup, and the result can be other mode bits set.
                                              format: int32
                                              type: integer
                                            path:
                                              description: 'Required: Path is  the
                                                relative path name of the file to
                                                be created. Must not be absolute or
                                                contain the ''..'' path. Must be utf-8
                                                encoded. The first item of the relative
                                                path must not start with ''..'''
                                              type: string
                                            resourceFieldRef:
                                              description: |-
                                                Selects a resource of the container: only resources limits and requests
                                                (limits.cpu, limits.memory, requests.cpu and requests.memory) are currently supported.
                                              properties:
                                                containerName:
                                                  description: 'Container name: required
                                                    for volumes, optional for env
                                                    vars'
                                                  type: string
                                                divisor:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  description: Specifies the output
                                                    format of the exposed resources,
                                                    defaults to "1"
                                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                  x-kubernetes-int-or-string: true
                                                resource:
                                                  description: 'Required: resource
                                                    to select'
                                                  type: string
                                              required:
                                              - resource
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            user:
                                              description: |-
                                                user is Optional: The owner UID of the created file.
                                                If specified, the item-level user field takes precedence over defaultUser.
                                                (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                              format: int64
                                              type: integer
                                          required:
                                          - path
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                  podCertificate:
                                    description: |-
                                      Projects an auto-rotating credential bundle (private key and certificate
                                      chain) that the pod can use either as a TLS client or server.

                                      Kubelet generates a private key and uses it to send a
                                      PodCertificateRequest to the named signer.  Once the signer approves the
                                      request and issues a certificate chain, Kubelet writes the key and
                                      certificate chain to the pod filesystem.  The pod does not start until
                                      certificates have been issued for each podCertificate projected volume
                                      source in its spec.

                                      Kubelet will begin trying to rotate the certificate at the time indicated
                                      by the signer using the PodCertificateRequest.Status.BeginRefreshAt
                                      timestamp.

                                      Kubelet can write a single file, indicated by the credentialBundlePath
                                      field, or separate files, indicated by the keyPath and
                                      certificateChainPath fields.

                                      The credential bundle is a single file in PEM format.  The first PEM
                                      entry is the private key (in PKCS#8 format), and the remaining PEM
                                      entries are the certificate chain issued by the signer (typically,
                                      signers will return their certificate chain in leaf-to-root order).

                                      Prefer using the credential bundle format, since your application code
                                      can read it atomically.  If you use keyPath and certificateChainPath,
                                      your application must make two separate file reads. If these coincide
                                      with a certificate rotation, it is possible that the private key and leaf
                                      certificate you read may not correspond to each other.  Your application
                                      will need to check for this condition, and re-read until they are
                                      consistent.

                                      The named signer controls chooses the format of the certificate it
                                      issues; consult the signer implementation's documentation to learn how to
                                      use the certificates it issues.
                                    properties:
                                      certificateChainPath:
                                        description: |-
                                          Write the certificate chain at this path in the projected volume.

                                          Most applications should use credentialBundlePath.  When using keyPath
                                          and certificateChainPath, your application needs to check that the key
                                          and leaf certificate are consistent, because it is possible to read the
                                          files mid-rotation.
                                        type: string
                                      credentialBundlePath:
                                        description: |-
                                          Write the credential bundle at this path in the projected volume.

                                          The credential bundle is a single file that contains multiple PEM blocks.
                                          The first PEM block is a PRIVATE KEY block, containing a PKCS#8 private
                                          key.

                                          The remaining blocks are CERTIFICATE blocks, containing the issued
                                          certificate chain from the signer (leaf and any intermediates).

                                          Using credentialBundlePath lets your Pod's application code make a single
                                          atomic read that retrieves a consistent key and certificate chain.  If you
                                          project them to separate files, your application code will need to
                                          additionally check that the leaf certificate was issued to the key.
                                        type: string
                                      keyPath:
                                        description: |-
                                          Write the key at this path in the projected volume.

                                          Most applications should use credentialBundlePath.  When using keyPath
                                          and certificateChainPath, your application needs to check that the key
                                          and leaf certificate are consistent, because it is possible to read the
                                          files mid-rotation.
                                        type: string
                                      keyType:
                                        description: |-
                                          The type of keypair Kubelet will generate for the pod.

                                          Valid values are "RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384",
                                          "ECDSAP521", and "ED25519".
                                        type: string
                                      maxExpirationSeconds:
                                        description: |-
                                          maxExpirationSeconds is the maximum lifetime permitted for the
                                          certificate.

                                          Kubelet copies this value verbatim into the PodCertificateRequests it
                                          generates for this projection.

                                          If omitted, kube-apiserver will set it to 86400(24 hours). kube-apiserver
                                          will reject values shorter than 3600 (1 hour).  The maximum allowable
                                          value is 7862400 (91 days).

                                          The signer implementation is then free to issue a certificate with any
                                          lifetime *shorter* than MaxExpirationSeconds, but no shorter than 3600
                                          seconds (1 hour).  This constraint is enforced by kube-apiserver.
                                          `kubernetes.io` signers will never issue certificates with a lifetime
                                          longer than 24 hours.
                                        format: int32
                                        type: integer
                                      signerName:
                                        description: Kubelet's generated CSRs will
                                          be addressed to this signer.
                                        type: string
                                      user:
                                        description: |-
                                          user is Optional: The owner UID of the created file.
                                          If specified, the item-level user field takes precedence over defaultUser.
                                          (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                        format: int64
                                        type: integer
                                      userAnnotations:
                                        additionalProperties:
                                          type: string
                                        description: |-
                                          userAnnotations allow pod authors to pass additional information to
                                          the signer implementation.  Kubernetes does not restrict or validate this
                                          metadata in any way.

                                          These values are copied verbatim into the `spec.unverifiedUserAnnotations` field of
                                          the PodCertificateRequest objects that Kubelet creates.

                                          Entries are subject to the same validation as object metadata annotations,
                                          with the addition that all keys must be domain-prefixed. No restrictions
                                          are placed on values, except an overall size limitation on the entire field.

                                          Signers should document the keys and values they support. Signers should
                                          deny requests that contain keys they do not recognize.
                                        type: object
                                    required:
                                    - keyType
                                    - signerName
                                    type: object
                                  secret:
                                    description: secret information about the secret
                                      data to project
                                    properties:
                                      items:
                                        description: |-
                                          items if unspecified, each key-value pair in the Data field of the referenced
                                          Secret will be projected into the volume as a file whose name is the
                                          key and content is the value. If specified, the listed keys will be
                                          projected into the specified paths, and unlisted keys will not be
                                          present. If a key is specified which is not present in the Secret,
                                          the volume setup will error unless it is marked optional. Paths must be
                                          relative and may not contain the '..' path or start with '..'.
                                        items:
                                          description: Maps a string key to a path
                                            within a volume.
                                          properties:
                                            key:
                                              description: key is the key to project.
                                              type: string
                                            mode:
                                              description: |-
                                                mode is Optional: mode bits used to set permissions on this file.
                                                Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                                YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                                If not specified, the volume defaultMode will be used.
                                                This might be in conflict with other options that affect the file
                                                mode, like fsGroup, and the result can be other mode bits set.
                                              format: int32
                                              type: integer
                                            path:
                                              description: |-
                                                path is the relative path of the file to map the key to.
                                                May not be an absolute path.
                                                May not contain the path element '..'.
                                                May not start with the string '..'.
                                              type: string
                                            user:
                                              description: |-
                                                user is Optional: The owner UID of the created file.
                                                If specified, the item-level user field takes precedence over defaultUser.
                                                (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                              format: int64
                                              type: integer
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: optional field specify whether
                                          the Secret or its key must be defined
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  serviceAccountToken:
                                    description: serviceAccountToken is information
                                      about the serviceAccountToken data to project
                                    properties:
                                      audience:
                                        description: |-
                                          audience is the intended audience of the token. A recipient of a token
                                          must identify itself with an identifier specified in the audience of the
                                          token, and otherwise should reject the token. The audience defaults to the
                                          identifier of the apiserver.
                                        type: string
                                      expirationSeconds:
                                        description: |-
                                          expirationSeconds is the requested duration of validity of the service
                                          account token. As the token approaches expiration, the kubelet volume
                                          plugin will proactively rotate the service account token. The kubelet will
                                          start trying to rotate the token if the token is older than 80 percent of
                                          its time to live or if the token is older than 24 hours.Defaults to 1 hour
                                          and must be at least 10 minutes.
                                        format: int64
                                        type: integer
                                      path:
                                        description: |-
                                          path is the path relative to the mount point of the file to project the
                                          token into.
                                        type: string
                                      user:
                                        description: |-
                                          user is Optional: The owner UID of the created file.
                                          If specified, the item-level user field takes precedence over defaultUser.
                                          (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        secret:
                          description: Secret makes a file of each key.
                          properties:
                            defaultMode:
                              description: |-
                                defaultMode is Optional: mode bits used to set permissions on created files by default.
                                Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                YAML accepts both octal and decimal values, JSON requires decimal values
                                for mode bits. Defaults to 0644.
                                Directories within the path are not affected by this setting.
                                This might be in conflict with other options that affect the file
                                mode, like fsGroup, and the result can be other mode bits set.
                              format: int32
                              type: integer
                            defaultUser:
                              description: |-
                                defaultUser is Optional: The owner UID of the created files by default.
                                The defaultUser field is only used as a fallback when the item-level user field is unset.
                                (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                              format: int64
                              type: integer
                            items:
                              description: |-
                                items If unspecified, each key-value pair in the Data field of the referenced
                                Secret will be projected into the volume as a file whose name is the
                                key and content is the value. If specified, the listed keys will be
                                projected into the specified paths, and unlisted keys will not be
                                present. If a key is specified which is not present in the Secret,
                                the volume setup will error unless it is marked optional. Paths must be
                                relative and may not contain the '..' path or start with '..'.
                              items:
                                description: Maps a string key to a path within a
                                  volume.
                                properties:
                                  key:
                                    description: key is the key to project.
                                    type: string
                                  mode:
                                    description: |-
                                      mode is Optional: mode bits used to set permissions on this file.
                                      Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                      YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                      If not specified, the volume defaultMode will be used.
                                      This might be in conflict with other options that affect the file
                                      mode, like fsGroup, and the result can be other mode bits set.
                                    format: int32
                                    type: integer
                                  path:
                                    description: |-
                                      path is the relative path of the file to map the key to.
                                      May not be an absolute path.
                                      May not contain the path element '..'.
                                      May not start with the string '..'.
                                    type: string
                                  user:
                                    description: |-
                                      user is Optional: The owner UID of the created file.
                                      If specified, the item-level user field takes precedence over defaultUser.
                                      (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                    format: int64
                                    type: integer
                                required:
                                - key
                                - path
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            optional:
                              description: optional field specify whether the Secret
                                or its keys must be defined
                              type: boolean
                            secretName:
                              description: |-
                                secretName is the name of the secret in the pod's namespace to use.
                                More info: https://kubernetes.io/docs/concepts/storage/volumes#secret
                              type: string
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of configMap, secret, emptyDir, persistentVolumeClaim,
                          projected and csi
                        rule: '[has(self.configMap), has(self.secret), has(self.emptyDir),
                          has(self.persistentVolumeClaim), has(self.projected), has(self.csi)].filter(x,
                          x).size() == 1'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  warm:
                    description: Warm is the number of started pods kept waiting.
                      Each serves one attempt.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  workingDir:
                    description: 'WorkingDir is where the command runs. Default: the
                      image''s.'
                    type: string
                required:
                - command
                - image
                type: object
              requireApproval:
                description: RequireApproval suspends each call before the tool runs,
                  until someone approves or denies it.
                type: boolean
              requireApprovalWhen:
                description: |-
                  RequireApprovalWhen asks for approval only of the calls that match. It is CEL over args, context and tool.
                  An error means that approval is needed.
                maxLength: 4096
                type: string
              toolName:
                description: 'ToolName is what the model calls the tool. Agents and
                  tasks still use the object''s name. Default: that name.'
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be letters, digits, '_' and '-', and start with a
                    letter or '_', such as get_order
                  rule: self.matches(r'^[a-zA-Z_][-a-zA-Z0-9_]*$')
            type: object
            x-kubernetes-validations:
            - message: set exactly one of http, pod, mcp and function
              rule: '[has(self.http), has(self.pod), has(self.mcp), has(self.__function__)].filter(x,
                x).size() == 1'
            - message: 'an MCP server supplies its own schemas: remove inputSchema
                and outputSchema'
              rule: '!has(self.mcp) || !(has(self.inputSchema) || has(self.outputSchema))'
            - message: 'an MCP server names its own tools: remove toolName'
              rule: '!has(self.mcp) || !has(self.toolName)'
          status:
            description: ToolStatus is what the manager found out about a tool.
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
              runner:
                description: Runner is http, pod, mcp or function.
                type: string
              skippedTools:
                description: SkippedTools lists the MCP server's tools that cannot
                  be offered.
                items:
                  description: SkippedTool is a tool of an MCP server that is left
                    out.
                  properties:
                    message:
                      description: Message says what is wrong with it.
                      type: string
                    name:
                      description: Name of the tool on its server.
                      type: string
                  required:
                  - message
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              tools:
                description: Tools lists what the MCP server or Go function offers.
                items:
                  description: ToolDefinition describes a tool that an MCP server
                    or a Go function offers.
                  properties:
                    description:
                      description: Description that the model is given.
                      type: string
                    inputSchema:
                      description: InputSchema is the JSON Schema of the arguments.
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Name of the tool on its MCP server, or of the Go
                        function.
                      type: string
                    outputSchema:
                      description: OutputSchema is the JSON Schema of the result.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              warnings:
                description: Warnings names the keywords of the Tool's schemas that
                  seem misspelt. They have no effect.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: name the Tool in lowercase with hyphens, such as get-order, and
            set spec.toolName if the model should see another name, such as get_order
          rule: self.metadata.name.matches('^[-a-z0-9.]*$')
    served: true
    storage: true
    subresources:
      status: {}
