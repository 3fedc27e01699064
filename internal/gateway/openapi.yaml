openapi: 3.1.0
info:
  title: Offstage gateway
  version: v1alpha1
  description: >-
    Runs, background tasks and threads, in the shapes that Mastra's clients know.
    x-permissions lists the RBAC verbs on offstage.dev resources that an operation asks for.
    With x-end-users, an end user may call it for what is their own.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: /api
    description: The manager's default namespace.
  - url: /namespaces/{namespace}/api
    variables:
      namespace:
        default: default
        description: A namespace, or - for all of them where an operation has x-all-namespaces.
security:
  - bearer: []

paths:
  /openapi.json:
    get:
      operationId: getOpenAPI
      x-end-users: true
      summary: This document.
      x-permissions: []
      responses:
        "200":
          description: An OpenAPI document.
          content: {application/json: {schema: {type: object}}}
        default: &problem {$ref: "#/components/responses/Problem"}

  /agents:
    get:
      operationId: listAgents
      x-end-users: true
      summary: List agents by name, or by namespace/name for all namespaces.
      x-permissions: [list agents]
      x-all-namespaces: true
      responses:
        "200":
          description: The agents.
          content: {application/json: {schema: {type: object, additionalProperties: {$ref: "#/components/schemas/Agent"}}}}
        default: *problem
  /agents/{agent}:
    parameters:
      - &agent {name: agent, in: path, required: true, schema: {type: string}}
    get:
      operationId: getAgent
      x-end-users: true
      summary: Describe an agent.
      x-permissions: [get agents]
      responses:
        "200":
          description: The agent.
          content: {application/json: {schema: {$ref: "#/components/schemas/Agent"}}}
        default: *problem
  /agents/{agent}/stream:
    parameters: [*agent]
    post:
      operationId: streamRun
      x-end-users: true
      summary: Start a run and stream it. A runId that exists attaches to its run, which needs get agentruns.
      x-permissions: [create agentruns]
      parameters: &cursor
        - &lastEventHeader {name: Last-Event-ID, in: header, description: Resume after this id., schema: {type: integer, minimum: 0}}
        - &lastEventQuery {name: lastEventId, in: query, description: The same as the header., schema: {type: integer, minimum: 0}}
      requestBody: &runRequest
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RunRequest"}}}
      responses: &stream
        "200": {$ref: "#/components/responses/Stream"}
        default: *problem
  /agents/{agent}/stream-until-idle:
    parameters: [*agent]
    post:
      operationId: streamRunUntilIdle
      x-end-users: true
      summary: As stream, with untilIdle on by default.
      x-permissions: [create agentruns]
      parameters: *cursor
      requestBody: *runRequest
      responses: *stream
  /agents/{agent}/generate:
    parameters: [*agent]
    post:
      operationId: generate
      x-end-users: true
      summary: Start a run and reply when its stream would end. A run that fails is a 424.
      x-permissions: [create agentruns]
      requestBody: *runRequest
      responses:
        "200":
          description: Every turn of the run.
          content: {application/json: {schema: {$ref: "#/components/schemas/Generation"}}}
        default: *problem
  /agents/{agent}/resume-stream:
    parameters: [*agent]
    post:
      operationId: resumeStream
      x-end-users: true
      summary: Answer a run's suspended task and stream what follows. With untilIdle, a finished run needs create agentruns too.
      x-permissions: [get agentruns, patch backgroundtasks]
      requestBody: &resumeRequest
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ResumeRequest"}}}
      responses: *stream
  /agents/{agent}/resume-stream-until-idle:
    parameters: [*agent]
    post:
      operationId: resumeStreamUntilIdle
      x-end-users: true
      summary: As resume-stream, with untilIdle on by default.
      x-permissions: [get agentruns, patch backgroundtasks]
      requestBody: *resumeRequest
      responses: *stream
  /agents/{agent}/approve-tool-call:
    parameters: [*agent]
    post:
      operationId: approveToolCall
      x-end-users: true
      summary: Approve a run's call, and stream what follows until idle. A finished run needs create agentruns too.
      x-permissions: [get agentruns, patch backgroundtasks]
      requestBody: &decisionRequest
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [runId]
              properties:
                runId: {type: string}
                toolCallId: {type: string, description: Chooses among several suspended tasks.}
                reason: {type: string, description: What the model is told of a denial.}
      responses: *stream
  /agents/{agent}/decline-tool-call:
    parameters: [*agent]
    post:
      operationId: declineToolCall
      x-end-users: true
      summary: As approve-tool-call, but the tool does not run.
      x-permissions: [get agentruns, patch backgroundtasks]
      requestBody: *decisionRequest
      responses: *stream
  /agents/{agent}/observe:
    parameters: [*agent]
    post:
      operationId: observeRun
      x-end-users: true
      summary: Replay a run's whole stream, and follow it to its end.
      x-permissions: [get agentruns]
      parameters: *cursor
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ObserveRequest"}}}
      responses: *stream
  /agents/{agent}/runs/{run}/abort:
    parameters:
      - *agent
      - &run {name: run, in: path, required: true, description: The run's id., schema: {type: string}}
    post:
      operationId: abortRun
      x-end-users: true
      summary: Cancel a run and its tasks.
      x-permissions: [patch agentruns]
      responses:
        "200":
          description: aborted is false if there was nothing to cancel, or no such run.
          content:
            application/json:
              schema: {type: object, required: [aborted], additionalProperties: false, properties: {aborted: {type: boolean}}}
        default: *problem

  /agents/{agent}/chat:
    parameters: [*agent]
    post:
      operationId: chat
      x-end-users: true
      summary: >-
        Take what is new in the history of the AI SDK's useChat, and stream the agent's message until idle.
        A repeated or continued message needs get agentruns, an answer patch backgroundtasks, and regenerating or
        editing patch threads.
      x-permissions: [create agentruns]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              description: It may also have the options of a RunRequest that do not choose the thread, the run or its end.
              type: object
              required: [id, messages]
              properties:
                id: {type: string, maxLength: 512, description: The chat's thread.}
                messages: &uiMessages
                  type: array
                  items:
                    type: object
                    required: [id, role, parts]
                    properties: {id: {type: string}, role: {enum: [user, assistant]}, parts: {type: array}}
                trigger: {enum: [submit-message, regenerate-message]}
                messageId: {type: string}
                resourceId: {type: string, maxLength: 512}
      responses:
        "200": &uiStream
          description: The AI SDK's stream of UI message chunks.
          content: {text/event-stream: {schema: {type: object, required: [type]}}}
        default: *problem
  /agents/{agent}/chat/{thread}/stream:
    parameters: &chat
      - *agent
      - {name: thread, in: path, required: true, description: The chat's id., schema: {type: string}}
    get:
      operationId: resumeChat
      x-end-users: true
      summary: Stream the chat's latest and unfinished messages from their starts. Their runs need get agentruns.
      x-permissions: [get threads]
      responses:
        "200": *uiStream
        "204": {description: The chat has no run that is still kept.}
        default: *problem
  /agents/{agent}/chat/{thread}/messages:
    parameters: *chat
    get:
      operationId: listChatMessages
      x-end-users: true
      summary: Give a chat as UI messages.
      x-permissions: [get threads]
      responses:
        "200":
          description: The messages, oldest first. A chat that has yet to begin has none.
          content: {application/json: {schema: {type: object, required: [messages], properties: {messages: *uiMessages}}}}
        default: *problem
  /agents/{agent}/chat/{thread}/cancel:
    parameters: *chat
    post:
      operationId: cancelChat
      x-end-users: true
      summary: Cancel the chat's runs and tasks. Its runs need patch agentruns.
      x-permissions: [get threads]
      responses:
        "200":
          description: aborted is false if there was nothing to cancel.
          content: {application/json: {schema: {type: object, required: [aborted], properties: {aborted: {type: boolean}}}}}
        default: *problem

  /v1/models:
    get:
      operationId: listModels
      summary: List, as OpenAI's models, the agents that the caller may run and may list or get.
      x-permissions: [create agentruns]
      x-end-users: true
      responses: &openAI
        "200":
          description: As in OpenAI's API.
          content: {application/json: {schema: {type: object}}}
        default: &openAIError
          description: Why the request failed.
          content: {application/json: {schema: {$ref: "#/components/schemas/OpenAIError"}}}
  /v1/models/{agent}:
    parameters: [*agent]
    get:
      operationId: getModel
      summary: Describe an agent as one of OpenAI's models.
      x-permissions: [get agents]
      x-end-users: true
      responses: *openAI
  /v1/chat/completions:
    post:
      operationId: createChatCompletion
      summary: Run the agent that model names until it is idle. A repeated request needs get agentruns too.
      x-permissions: [create agentruns]
      x-end-users: true
      parameters:
        - {name: Idempotency-Key, in: header, description: The run's id., schema: {type: string, maxLength: 512}}
        - {name: Offstage-Thread, in: header, description: The thread to go on with., schema: {type: string, maxLength: 512}}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [model, messages]}}}
      responses:
        "200":
          description: A completion, or its chunks, as in OpenAI's API.
          content: {application/json: {schema: {type: object}}, text/event-stream: {schema: {type: object}}}
        default: *openAIError
  /mcp:
    post:
      operationId: serveMCP
      summary: MCP over streamable HTTP, with a tool for each agent. To cancel a call needs patch agentruns too.
      x-permissions: [create agentruns]
      x-end-users: true
      requestBody: &jsonRPC
        required: true
        content: {application/json: {schema: {type: object, required: [jsonrpc, method]}}}
      responses:
        "200": &jsonRPCReply
          description: JSON-RPC messages.
          content: {application/json: {schema: {type: object}}, text/event-stream: {schema: {type: object}}}
        "202": {description: The notification was taken.}
        default: *problem
    get:
      operationId: openMCPStream
      summary: Always a 405, which tells an MCP client that there is no stream beside those of its calls.
      x-permissions: []
      x-end-users: true
      responses: {"405": *problem, default: *problem}
    delete:
      operationId: endMCPSession
      summary: Always a 405, since no session is kept.
      x-permissions: []
      x-end-users: true
      responses: {"405": *problem, default: *problem}
  /agents/{agent}/a2a:
    parameters: [*agent]
    post:
      operationId: serveA2A
      summary: A2A 1.0 over JSON-RPC.
      description: >-
        Each method asks for its own verb on agentruns, and is refused with a JSON-RPC error. A new message needs
        create, ListTasks list, and all else get. CancelTask needs patch too, and an answer patch backgroundtasks.
      x-permissions: []
      x-end-users: true
      requestBody: *jsonRPC
      responses: {"200": *jsonRPCReply, default: *problem}
    get:
      operationId: getAgentCardAtEndpoint
      summary: The agent's A2A card, for clients that take any URL with a path to be the card's.
      x-permissions: [get agents]
      x-end-users: true
      responses: &agentCard
        "200":
          description: An A2A agent card.
          content: {application/json: {schema: {type: object, required: [name, supportedInterfaces]}}}
        default: *problem
  /agents/{agent}/a2a/.well-known/agent-card.json:
    parameters: [*agent]
    get:
      operationId: getAgentCard
      summary: The agent's A2A card.
      x-permissions: [get agents]
      x-end-users: true
      responses: *agentCard

  /runs:
    get:
      operationId: listRuns
      x-end-users: true
      summary: List runs by age.
      x-permissions: [list agentruns]
      x-all-namespaces: true
      parameters:
        - {name: search, in: query, description: "Part of the run's id or name, in any case.", schema: {type: string}}
        - {name: fromDate, in: query, description: The earliest time of creation., schema: {type: string, format: date-time}}
        - {name: toDate, in: query, description: The runs were created before it., schema: {type: string, format: date-time}}
        - &agentId {name: agentId, in: query, schema: {type: string}}
        - &threadId {name: threadId, in: query, schema: {type: string}}
        - &resourceId {name: resourceId, in: query, schema: {type: string}}
        - &issuer {name: issuer, in: query, description: Says that the resource is an end user of this issuer., schema: {type: string}}
        - {name: status, in: query, explode: false, schema: {type: array, items: {$ref: "#/components/schemas/RunStatus"}}}
        - &orderDirection {name: orderDirection, in: query, schema: {enum: [asc, desc], default: asc}}
        - &page {name: page, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - &perPage
          name: perPage
          in: query
          description: "Default: all runs or tasks, 100 threads, 40 messages."
          schema: {$ref: "#/components/schemas/PageSize"}
      responses:
        "200":
          description: One page of runs.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [runs, total]
                properties:
                  runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
                  total: {type: integer}
        default: *problem
  /runs/{run}:
    parameters: [*run]
    get:
      operationId: getRun
      x-end-users: true
      summary: Get a run, with all of its answer.
      x-permissions: [get agentruns]
      responses: &runReply
        "200":
          description: The run.
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        default: *problem
  /runs/{run}/stream:
    parameters: [*run]
    get:
      operationId: replayRun
      x-end-users: true
      summary: Replay a run's stream, and follow it to its end.
      x-permissions: [get agentruns]
      parameters:
        - *lastEventHeader
        - *lastEventQuery
        - {name: maxIdleMs, in: query, description: "Default: no limit.", schema: {type: integer, minimum: 1}}
      responses:
        "200": {$ref: "#/components/responses/Stream"}
        "204": {description: "The stream has ended, and has nothing after the cursor."}
        default: *problem
  /runs/{run}/timeline:
    parameters: [*run]
    get:
      operationId: getTimeline
      summary: Get a run's prompt, turns, steps and calls, and the tries of its model that failed.
      x-permissions: [get agentruns]
      responses:
        "200":
          description: The timeline.
          content: {application/json: {schema: {$ref: "#/components/schemas/Timeline"}}}
        default: *problem
  /runs/{run}/cancel:
    parameters: [*run]
    post:
      operationId: cancelRun
      x-end-users: true
      summary: Cancel a run and its tasks.
      x-permissions: [patch agentruns]
      responses: *runReply
  /runs/{run}/retry:
    parameters: [*run]
    post:
      operationId: retryRun
      x-end-users: true
      summary: Start a run that takes up where a failed one stopped. A repeated request gives the same run.
      x-permissions: [create agentruns, get agentruns]
      responses: *runReply
  /runs/{run}/requests:
    parameters: [*run]
    get:
      operationId: listRequests
      summary: List what a run sent to its models, oldest first. Its Agent must have had recordRequests.
      x-permissions: [get agentruns, get threads]
      parameters:
        - {name: step, in: query, description: Keeps the tries of one step., schema: {type: integer, minimum: 1}}
        - *page
        - {name: perPage, in: query, description: "Default: all.", schema: {$ref: "#/components/schemas/PageSize"}}
      responses:
        "200":
          description: One page of requests.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [requests, total]
                properties:
                  requests: {type: array, items: {$ref: "#/components/schemas/ModelRequest"}}
                  total: {type: integer}
        default: *problem

  /usage:
    get:
      operationId: getUsage
      summary: Sum the tokens that agents have used, and say how much is left of their budgets.
      x-permissions: [list agentruns]
      x-all-namespaces: true
      parameters:
        - *agentId
        - *resourceId
        - *issuer
        - {name: model, in: query, schema: {type: string}}
        - {name: fromDate, in: query, description: "Inclusive. Default: 29 days before toDate, or before today.", schema: {type: string}}
        - {name: toDate, in: query, description: Exclusive., schema: {type: string}}
        - name: groupBy
          in: query
          explode: false
          description: "Default: all four. Days are in UTC, and rows are always by namespace."
          schema: {type: array, items: {enum: [day, agent, model, resource]}}
        - *page
        - {name: perPage, in: query, description: "Default: all. A page holds at most 50000 rows.", schema: {$ref: "#/components/schemas/PageSize"}}
      responses:
        "200":
          description: One page of rows, and the budgets.
          content: {application/json: {schema: {$ref: "#/components/schemas/UsageReport"}}}
        default: *problem

  /background-tasks:
    get:
      operationId: listTasks
      x-end-users: true
      summary: List tasks, with a preview in place of each value over 16 KiB.
      x-permissions: [list backgroundtasks]
      x-all-namespaces: true
      parameters:
        - *agentId
        - *threadId
        - &runId {name: runId, in: query, schema: {type: string}}
        - *resourceId
        - *issuer
        - &taskId {name: taskId, in: query, schema: {type: string}}
        - {name: toolName, in: query, schema: {type: string}}
        - {name: toolCallId, in: query, schema: {type: string}}
        - {name: status, in: query, explode: false, schema: {type: array, items: {$ref: "#/components/schemas/TaskStatus"}}}
        - {name: fromDate, in: query, description: Inclusive., schema: &time {type: string, format: date-time}}
        - {name: toDate, in: query, description: Exclusive., schema: *time}
        - {name: dateFilterBy, in: query, schema: &taskTime {enum: [createdAt, startedAt, suspendedAt, completedAt], default: createdAt}}
        - {name: orderBy, in: query, schema: *taskTime}
        - *orderDirection
        - *page
        - *perPage
      responses:
        "200":
          description: One page of tasks.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [tasks, total]
                properties:
                  tasks: {type: array, items: {$ref: "#/components/schemas/Task"}}
                  total: {type: integer}
        default: *problem
  /background-tasks/stream:
    get:
      operationId: streamTasks
      x-end-users: true
      summary: Stream the running tasks, and then every change. It never ends.
      x-permissions: [watch backgroundtasks]
      x-all-namespaces: true
      parameters: [*agentId, *threadId, *runId, *resourceId, *issuer, *taskId, *lastEventHeader, *lastEventQuery]
      responses: *stream
  /background-tasks/{task}:
    parameters:
      - &task {name: task, in: path, required: true, description: The name of the BackgroundTask., schema: {type: string}}
    get:
      operationId: getTask
      x-end-users: true
      summary: Get a task, with all of its values.
      x-permissions: [get backgroundtasks]
      responses: &taskReply
        "200":
          description: The task.
          content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}
        default: *problem
  /background-tasks/{task}/record:
    parameters: [*task]
    get:
      operationId: getTaskRecord
      summary: Get a task, even one that is named stream.
      x-permissions: [get backgroundtasks]
      responses: *taskReply
  /background-tasks/{task}/output:
    parameters: [*task]
    get:
      operationId: listOutput
      summary: Read the output of all of a task's attempts, about 1 MiB at a time. It lasts as long as the task.
      x-permissions: [get backgroundtasks]
      parameters:
        - {name: after, in: query, description: The id of the last piece that the caller has., schema: {type: integer}}
      responses:
        "200":
          description: One page of output.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [output, hasMore]
                properties:
                  output: {type: array, items: {$ref: "#/components/schemas/Output"}}
                  hasMore: {type: boolean}
        default: *problem
  /background-tasks/{task}/result:
    parameters: [*task]
    get:
      operationId: getResult
      x-end-users: true
      summary: Get the whole result of a completed task. Any other task is a 409.
      x-permissions: [get backgroundtasks]
      responses:
        "200":
          description: The result, which is any JSON.
          content: {application/json: {schema: {}}}
        default: *problem
  /background-tasks/{task}/resume:
    parameters: [*task]
    post:
      operationId: resumeTask
      x-end-users: true
      summary: Answer a suspension.
      x-permissions: [patch backgroundtasks]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
      responses: *taskReply
  /background-tasks/{task}/stream:
    parameters: [*task]
    get:
      operationId: replayTask
      x-end-users: true
      summary: Replay what the log has of a task's chunks, and follow the task to its end.
      x-permissions: [get backgroundtasks]
      parameters:
        - *lastEventHeader
        - *lastEventQuery
        - {name: follow, in: query, description: "If false, the stream ends where the log does.", schema: {type: boolean, default: true}}
      responses:
        "200": {$ref: "#/components/responses/Stream"}
        default: *problem
  /background-tasks/{task}/retry:
    parameters: [*task]
    post:
      operationId: retryTask
      summary: Start a task that makes a failed one's call again. A repeated request gives the same task.
      x-permissions: [create backgroundtasks, get backgroundtasks]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                force: {type: boolean, description: Retry although the failed task's effect is unknown.}
      responses: *taskReply
  /background-tasks/{task}/cancel:
    parameters: [*task]
    post:
      operationId: cancelTask
      x-end-users: true
      summary: Cancel a task.
      x-permissions: [patch backgroundtasks]
      parameters:
        - {name: recordId, in: query, description: It is a 409 if the task of this name has another., schema: {type: string}}
      responses: *taskReply

  /triggers:
    get:
      operationId: listTriggers
      summary: List triggers by namespace and name, with what each last did.
      x-permissions: [list agenttriggers]
      x-all-namespaces: true
      responses:
        "200":
          description: The triggers.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [triggers]
                properties:
                  triggers: {type: array, items: {$ref: "#/components/schemas/Trigger"}}
        default: *problem
  /triggers/{trigger}:
    parameters:
      - &trigger {name: trigger, in: path, required: true, schema: {type: string}}
    post:
      operationId: deliverWebhook
      summary: Deliver to a trigger's webhook, with its own token or signature.
      security: [{webhookToken: []}, {gitHubSignature: []}, {standardSignature: []}]
      x-permissions: []
      requestBody: &delivery
        description: Any JSON, of up to 1 MiB.
        content: {application/json: {schema: {}}}
      responses: &firingReply
        "200":
          description: The delivery is a repeat, or the trigger's condition is false.
          content: &firing {application/json: {schema: {$ref: "#/components/schemas/Firing"}}}
        "202": {description: The run is stored., content: *firing}
        default: *problem
  /triggers/{trigger}/run:
    parameters: [*trigger]
    post:
      operationId: runTrigger
      summary: Start a trigger's run now. A body stands for that of a delivery to its webhook.
      x-permissions: [patch agenttriggers]
      requestBody: *delivery
      responses: *firingReply

  /memory/threads:
    get:
      operationId: listThreads
      x-end-users: true
      summary: List threads, newest first.
      x-permissions: [list threads]
      x-all-namespaces: true
      parameters:
        - *resourceId
        - *issuer
        - {name: search, in: query, description: "Part of the title or id, in any case.", schema: {type: string}}
        - {name: onlyAgentId, in: query, description: The agent that the thread began with., schema: {type: string}}
        - {name: firstResourceId, in: query, description: The threads of this resource come first., schema: {type: string}}
        - name: previews
          in: query
          description: Gives each thread with no title a preview. That needs get threads.
          schema: {type: boolean, default: false}
        - name: metadata
          in: query
          description: Keeps the threads that have each of these values.
          content: {application/json: {schema: {type: object}}}
        - name: orderBy
          in: query
          style: deepObject
          schema: {type: object, properties: {field: {enum: [createdAt, updatedAt]}, direction: &direction {enum: [ASC, DESC]}}}
        - *page
        - *perPage
      responses:
        "200":
          description: One page of threads.
          content: {application/json: {schema: {$ref: "#/components/schemas/ThreadList"}}}
        default: *problem
    post:
      operationId: createThread
      x-end-users: true
      summary: Create a thread. One that exists is returned as it is, which needs get threads.
      x-permissions: [create threads]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/NewThread"}}}
      responses: &threadReply
        "200":
          description: The thread.
          content: {application/json: {schema: {$ref: "#/components/schemas/Thread"}}}
        default: *problem
  /memory/threads/{thread}:
    parameters: &thread
      - {name: thread, in: path, required: true, schema: {type: string}}
      - {name: resourceId, in: query, description: A thread of another resource is then a 404., schema: {type: string}}
      - *issuer
    get:
      operationId: getThread
      x-end-users: true
      summary: Get a thread.
      x-permissions: [get threads]
      responses: *threadReply
    patch:
      operationId: updateThread
      x-end-users: true
      summary: Replace a thread's title or metadata, or give it a resource if it has none.
      x-permissions: [patch threads]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/ThreadChange"}}}
      responses: *threadReply
    delete:
      operationId: deleteThread
      x-end-users: true
      summary: Erase a thread with its runs and tasks, and cancel those that are open.
      x-permissions: [delete threads]
      responses: &erasureReply
        "200":
          description: What was erased.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [result, threads, runs, tasks]
                properties:
                  result: {type: string}
                  threads: {type: integer}
                  runs: {type: integer}
                  tasks: {type: integer}
                  applied:
                    description: Objects that users applied. Their specs still hold text, and they never run again.
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [kind, name]
                      properties: {kind: {type: string}, name: {type: string}}
        default: *problem
  /memory/resources/{resource}:
    parameters:
      - {name: resource, in: path, required: true, schema: {type: string}}
      - *issuer
    delete:
      operationId: deleteResource
      summary: Erase all threads, runs and tasks of a resource.
      x-permissions: [deletecollection threads]
      responses: *erasureReply
  /memory/adopt:
    post:
      operationId: adoptThreads
      summary: Give the namespace the threads that were set aside from an earlier one with its name.
      x-permissions: [adopt threads]
      x-cluster-wide: true
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                uid: {type: string, description: "That of the earlier namespace. Default: the latest."}
      responses:
        "200":
          description: What was adopted.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [uid, threads]
                properties:
                  uid: {type: string}
                  threads: {type: integer}
                  skipped: {type: array, items: {type: string}, description: Threads that stay aside because their ids are in use.}
                  otherUids: {type: array, items: {type: string}, description: Further namespaces with the name that left threads.}
        default: *problem
  /memory/threads/{thread}/messages:
    parameters: *thread
    get:
      operationId: listMessages
      x-end-users: true
      summary: List messages. With no orderBy, page 0 has the newest, in the order of the conversation.
      x-permissions: [get threads]
      parameters:
        - name: orderBy
          in: query
          content: {application/json: {schema: {type: object, properties: {field: {const: createdAt}, direction: *direction}}}}
        - name: markdown
          in: query
          description: Adds markdown to the assistant's texts, and runId to each message whose run is still kept.
          schema: {type: boolean, default: false}
        - name: filter
          in: query
          content:
            application/json:
              schema:
                type: object
                properties:
                  dateRange:
                    type: object
                    properties: {start: *time, end: *time, startExclusive: &boolean {type: boolean}, endExclusive: *boolean}
        - *page
        - *perPage
      responses:
        "200":
          description: One page of messages.
          content: {application/json: {schema: {$ref: "#/components/schemas/MessageList"}}}
        default: *problem
  /memory/threads/{thread}/runs:
    parameters: *thread
    get:
      operationId: listThreadRuns
      summary: List the timelines of a thread's runs. Page 0 has the newest, in the order of the conversation.
      x-permissions: [get threads, get agentruns]
      parameters:
        - *page
        - {name: perPage, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 20}}
      responses:
        "200":
          description: One page of timelines. A thread that does not exist has none.
          content: {application/json: {schema: {$ref: "#/components/schemas/TimelineList"}}}
        default: *problem

  /watch:
    get:
      operationId: watch
      summary: Stream changes of objects and records, and the text and output of one thread, run or task. It never ends.
      description: >-
        Each of kinds needs the verb watch, and so do changes, on agentruns or backgroundtasks. A threadId, runId or
        taskId needs watch on agentruns or backgroundtasks, and get on what it names. A threadId also needs get agentruns.
      x-permissions: []
      x-all-namespaces: true
      parameters:
        - name: kinds
          in: query
          explode: false
          schema: {type: array, items: {enum: [agents, tools, agenttriggers, agentruns, backgroundtasks]}}
        - {name: snapshot, in: query, description: Whether the objects that exist come first., schema: {type: boolean, default: true}}
        - name: changes
          in: query
          description: >-
            Records from the database, with no snapshot. questions are the tasks that have ever suspended.
            A threadId, runId or taskId narrows runs and tasks to its conversation.
          explode: false
          schema: {type: array, items: {enum: [runs, tasks, questions]}}
        - *threadId
        - *runId
        - *taskId
        - {name: in, in: query, description: "The namespace of the thread, run or task, if the path has -.", schema: {type: string}}
        - *lastEventHeader
        - *lastEventQuery
      responses:
        "200":
          description: Server-sent events. Each data line is a frame, and an id is the cursor for output.
          content: {text/event-stream: {schema: {$ref: "#/components/schemas/Frame"}}}
        default: *problem
  /me:
    get:
      operationId: getCaller
      summary: Say who the caller is, which namespaces they can use, and what they may do in this one.
      x-permissions: []
      x-all-namespaces: true
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [user, namespaces, allNamespaces, defaultNamespace, rights]
                properties:
                  user: {type: string}
                  namespaces:
                    description: Those with an Agent or Tool, and the default, in which the caller may list agents, runs or tasks.
                    type: array
                    items: {type: string}
                  allNamespaces: {type: boolean}
                  defaultNamespace: {type: string}
                  rights:
                    description: The caller's verbs, by resource. To answer a task is to patch backgroundtasks.
                    type: object
                    additionalProperties: {type: array, items: {enum: [get, list, watch, create, patch, delete]}}
        default: *problem
  /tools:
    get:
      operationId: listTools
      summary: List tools, with whether each is ready and why not.
      x-permissions: [list tools]
      x-all-namespaces: true
      responses:
        "200":
          description: The tools.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [tools]
                properties: {tools: {type: array, items: {$ref: "#/components/schemas/Tool"}}}
        default: *problem

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: Any token that the cluster's API server accepts.}
    webhookToken: {type: http, scheme: bearer, description: The token in a trigger's tokenSecretRef.}
    gitHubSignature: {type: apiKey, in: header, name: X-Hub-Signature-256, description: Made with a trigger's signingSecretRef.}
    standardSignature: {type: apiKey, in: header, name: webhook-signature, description: Made with a trigger's signingSecretRef.}
  responses:
    Problem:
      description: Why the request failed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Stream:
      description: Server-sent events. Each data frame is a chunk, or [DONE] at the end. A chunk's id follows it in a frame of its own.
      content: {text/event-stream: {schema: {$ref: "#/components/schemas/Chunk"}}}
  schemas:
    Problem:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error: &string {type: string}
        issues:
          description: The field at fault, in a 400.
          type: array
          items: {type: object, additionalProperties: false, required: [field, message], properties: {field: *string, message: *string}}
        runId: {type: string, description: The run that failed.}
        reason:
          type: string
          description: >-
            Why it failed, why a trigger started none, or BudgetExhausted in a 429, which has the header Retry-After.
            An answer is refused as AlreadyAnswered, NotSuspended or Replaced.
        suspension: {type: integer, description: The suspension that already has an answer.}
        answer: {$ref: "#/components/schemas/GivenAnswer"}
    OpenAIError:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error:
          type: object
          additionalProperties: false
          required: [message, type, param, code]
          properties: {message: *string, type: *string, param: {type: [string, "null"]}, code: {type: [string, "null"]}}

    RunRequest:
      description: Any other field is a 400, unless its value is empty or it cannot change the answer.
      type: object
      properties:
        messages:
          description: Required for a new run. The last one must be the user's, or hold tool results.
          oneOf:
            - $ref: "#/components/schemas/InputMessage"
            - {type: array, maxItems: 4096, items: {$ref: "#/components/schemas/InputMessage"}}
        runId: &id {type: string, maxLength: 512}
        memory:
          type: object
          required: [thread]
          properties:
            thread:
              oneOf:
                - *id
                - {type: object, required: [id], properties: {id: *id, resourceId: *id, title: *string, metadata: &object {type: object}}}
            resource: *id
        untilIdle:
          oneOf:
            - *boolean
            - {type: object, properties: {maxIdleMs: &maxIdle {type: number, minimum: 1, default: 300000}}}
        maxIdleMs: *maxIdle
        requestContext: {type: object, description: Reaches every tool and never the model.}
        instructions: {$ref: "#/components/schemas/Instructions", description: Replace the agent's.}
        system: {$ref: "#/components/schemas/Instructions", description: Added to the instructions.}
        maxSteps: &positive {type: integer, minimum: 1}
        maxTurns: *positive
        timeout: {type: string, examples: [90s, 1h30m]}
        ifBusy: {enum: [Wait, Interrupt], default: Wait}
        failOnTaskFailure: *boolean
        outputProcessors: &strings {type: array, maxItems: 16, items: *string}
        modelSettings:
          type: object
          properties:
            temperature: {type: number, minimum: 0, maximum: 2}
            maxOutputTokens: *positive
            topP: {type: number, minimum: 0, maximum: 1}
            topK: &count {type: integer, minimum: 0}
            presencePenalty: &penalty {type: number, minimum: -2, maximum: 2}
            frequencyPenalty: *penalty
            stopSequences: *strings
            seed: {type: integer}
            reasoning:
              type: object
              properties: {effort: {enum: [none, minimal, low, medium, high, xhigh, max]}, budgetTokens: *positive}
        toolChoice:
          oneOf:
            - {type: string, description: "auto, none, required, or a tool's name."}
            - {type: object, required: [type], properties: {type: {enum: [tool, auto, none, required]}, toolName: *string}}
        structuredOutput: {type: object, required: [schema], properties: {schema: {type: object, description: A JSON Schema.}}}
    Instructions:
      oneOf:
        - *string
        - &system {type: object, required: [content], properties: {role: {const: system}, content: *string}}
        - {type: array, items: {oneOf: [*string, *system]}}
    InputMessage:
      description: A user's text, or a model message, UI message or stored message of the AI SDK or Mastra.
      oneOf:
        - *string
        - type: object
          properties:
            role: {enum: [user, assistant, system, tool, signal], default: user}
            content: {oneOf: [*string, &parts {type: array, maxItems: 1024, items: *object}, *object]}
            parts: *parts
            experimental_attachments: *parts
            toolInvocations: *parts
    Answer:
      type: object
      properties: &answer
        resumeData: {description: Any JSON.}
        suspension: {type: integer, minimum: 1, description: "The suspension to answer. Default: the open one."}
        suspendedAt: {type: string, format: date-time, description: Names the suspension by its time.}
        recordId: {type: string, description: It is a 409 if the task of this name has another.}
        reason: {type: string, description: "Kept with the answer, up to 4096 bytes. The model is told that of a denial."}
    ResumeRequest:
      description: Other options of a run may be repeated, but not changed.
      type: object
      required: [runId]
      properties:
        <<: *answer
        runId: *id
        toolCallId: {type: string, description: Chooses among several suspended tasks.}
        taskId: {type: string, description: Chooses among several suspended tasks.}
        untilIdle: {$ref: "#/components/schemas/RunRequest/properties/untilIdle"}
        maxIdleMs: *maxIdle
    ObserveRequest:
      type: object
      required: [runId]
      properties:
        runId: *id
        offset: {type: integer, minimum: 0, description: How many chunks to skip.}
    ThreadChange:
      type: object
      properties: &threadChange {resourceId: *id, title: *string, metadata: *object}
    NewThread:
      type: object
      properties: {<<: *threadChange, threadId: *id}

    Agent:
      type: object
      additionalProperties: false
      required: [id, name, namespace, description, instructions, provider, modelId, ready, tools, agents, workflows, defaultOptions]
      properties:
        id: *string
        name: *string
        namespace: *string
        description: *string
        instructions: *string
        provider: *string
        modelId: *string
        ready: *boolean
        message: {type: string, description: Why it is not ready.}
        tools:
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            required: [id, description, background]
            properties: {id: *string, description: *string, inputSchema: {type: string, description: A JSON Schema as text.}, background: *boolean}
        agents:
          type: object
          additionalProperties: {type: object, additionalProperties: false, required: [id, name], properties: {id: *string, name: *string}}
        workflows: *object
        defaultOptions: *object
    Usage:
      type: object
      additionalProperties: false
      required: [inputTokens, outputTokens, totalTokens]
      properties: {inputTokens: *count, outputTokens: *count, totalTokens: *count, reasoningTokens: *count, cachedInputTokens: *count}
    Preview:
      description: The start of a value over 16 KiB, and its size.
      type: object
      additionalProperties: false
      required: [start, bytes]
      properties: {start: *string, bytes: *count}
    RunStatus: {enum: [pending, running, suspended, completed, failed, cancelled]}
    Run:
      type: object
      additionalProperties: false
      required: [runId, name, namespace, agentId, status, reason, text, turns, usage, tasks, createdAt]
      properties:
        runId: *string
        name: {type: string, description: The name of the AgentRun.}
        namespace: *string
        agentId: *string
        threadId: *string
        resourceId: *string
        status: {$ref: "#/components/schemas/RunStatus"}
        reason: *string
        message: *string
        recordId: {type: string, description: Tells the run from others that had its id.}
        version: &version {type: integer, description: Rises with each change.}
        parentRunId: {type: string, description: The run that a subagent works for.}
        parentTaskId: *string
        parentAttempt: *count
        modelFailure: {$ref: "#/components/schemas/ModelFailure", description: Set while the run still tries to make that step.}
        pendingPrompt: {type: string, description: "The run's one message, of up to 16 KiB, until its first step stores that in the thread."}
        promptDigest: {type: string, description: "The SHA-256, in hex, of the text of the last message that the run was started with."}
        text: {type: string, description: The answer of the latest turn.}
        textPreview: &preview {$ref: "#/components/schemas/Preview"}
        turns: *count
        usage: &usage {$ref: "#/components/schemas/Usage"}
        tasks:
          type: object
          additionalProperties: false
          properties: {total: *count, active: *count, suspended: *count, completed: *count, failed: *count, cancelled: *count}
        continuedBy: *string
        inheritedTasks: {type: array, items: *string}
        retryOf: *string
        retriedAs: *string
        shortenedResults:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [id, bytes, shownBytes]
            properties:
              id: *string
              toolCallId: *string
              toolName: *string
              bytes: {type: integer}
              shownBytes: {type: integer}
        createdAt: *time
        startedAt: *time
        completedAt: *time
    Trigger:
      type: object
      additionalProperties: false
      required: [id, namespace, agentId, type, concurrencyPolicy, suspended, ready]
      properties:
        id: *string
        namespace: *string
        agentId: *string
        type: {enum: [schedule, webhook]}
        cron: *string
        timeZone: *string
        concurrencyPolicy: {enum: [Allow, Forbid, Replace]}
        suspended: *boolean
        ready: *boolean
        reason: {type: string, description: Why it is not ready.}
        message: *string
        nextTime: *time
        lastTime: *time
        lastRunId: *string
        lastSkipped:
          type: object
          additionalProperties: false
          required: [time, reason, message]
          properties: {time: *time, reason: *string, message: *string}
    Firing:
      type: object
      additionalProperties: false
      required: [outcome]
      properties:
        outcome: {enum: [started, repeat, ignored]}
        runId: {type: string, description: "The run that this delivery started or, for a repeat, the first one did."}
    UsageReport:
      type: object
      additionalProperties: false
      required: [usage, total, totalUsage, budgets]
      properties:
        usage:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [namespace, inputTokens, outputTokens, totalTokens]
            properties:
              day: {type: string, format: date}
              namespace: *string
              agentId: *string
              model: *string
              resourceId: {type: string, description: "Absent for runs that had none, and for one that was erased."}
              inputTokens: *count
              outputTokens: *count
              totalTokens: *count
              reasoningTokens: *count
              cachedInputTokens: *count
              estimatedTokens: {type: integer, description: The part of totalTokens that no provider reported.}
              subagentTokens: {type: integer, description: "Used on the agent's behalf, and not part of totalTokens."}
        total: {type: integer, description: Counts the rows of all pages.}
        totalUsage: *usage
        budgets:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [namespace, agentId, usedTokens]
            properties:
              namespace: *string
              agentId: *string
              tokensPerRun: *positive
              tokensPerDay: *positive
              tokensPerResourcePerDay: *positive
              usedTokens: {type: integer, description: "In the last 24 hours, with those of subagents."}
              resourceUsedTokens: {type: integer, description: The same for the resourceId of the query.}
              spentUntil: {type: string, format: date-time, description: When a daily budget that is spent has room again.}
    ModelRequest:
      description: One try of a step as the provider got it, less credentials. It has a reply or an error.
      type: object
      additionalProperties: false
      required: [turn, step, purpose, model, url, headers, body, startedAt, durationMs, usage]
      properties:
        turn: *positive
        step: {type: integer, minimum: 1, description: Counts through all turns. The tries of one step share it.}
        purpose: {enum: [step, summary]}
        model: *string
        url: *string
        headers: {type: object, additionalProperties: *string}
        body: {type: object, description: In the provider's own format.}
        startedAt: *time
        durationMs: *count
        reply:
          type: object
          additionalProperties: false
          required: [text, finishReason]
          properties:
            text: *string
            reasoningText: *string
            toolCalls:
              type: array
              items:
                type: object
                additionalProperties: false
                required: [toolCallId, toolName, args]
                properties: {toolCallId: *string, toolName: *string, args: *object}
            finishReason: *string
            withheld: {type: boolean, description: "Text and reasoning are left out, as the run has output processors."}
        error:
          type: object
          additionalProperties: false
          required: [message]
          properties: {message: *string, statusCode: *count}
        usage: *usage
        estimated: {type: boolean, description: The provider did not report all of the usage.}
    TaskStatus: {enum: [pending, running, suspended, completed, failed, cancelled, timed_out]}
    Task:
      type: object
      additionalProperties: false
      required: [id, namespace, status, reason, toolName, toolCallId, agentId, runId, attempt, retryCount, maxRetries, timeoutMs, createdAt]
      properties:
        id: *string
        namespace: *string
        status: {$ref: "#/components/schemas/TaskStatus"}
        reason: *string
        message: *string
        toolName: *string
        toolCallId: *string
        agentId: *string
        runId: *string
        threadId: *string
        resourceId: *string
        args: *object
        argsPreview: *preview
        result: {}
        resultPreview: *preview
        suspendPayload: {}
        suspendPayloadPreview: *preview
        error: {type: object, additionalProperties: false, required: [message], properties: {message: *string, name: *string}}
        suspension: *count
        answeredBy: *string
        latestOutput: {description: "The tool's latest piece of output. One over 2 KiB is cut, and becomes a string."}
        retryOf: *string
        retriedAs: *string
        history:
          type: array
          description: The latest 16 changes of status, oldest first.
          items: {type: object, additionalProperties: false, required: [status, reason, at], properties: {status: *string, reason: *string, at: *time}}
        recordId: {type: string, description: Tells the task from others that had its name.}
        version: *version
        attempts: {type: array, description: "The latest 100, oldest first.", items: {$ref: "#/components/schemas/Attempt"}}
        suspensions: {type: array, description: "The latest 100, oldest first.", items: {$ref: "#/components/schemas/Suspension"}}
        subagentRunId: {type: string, description: The run of a subagent's latest attempt.}
        attempt: *count
        retryCount: *count
        maxRetries: *count
        timeoutMs: *count
        createdAt: *time
        startedAt: *time
        suspendedAt: *time
        completedAt: *time
    Step:
      type: object
      additionalProperties: false
      required: [text, finishReason, usage, toolCalls, toolResults]
      properties: &step
        text: *string
        reasoningText: *string
        finishReason: *string
        usage: *usage
        toolCalls: &chunks {type: array, items: {$ref: "#/components/schemas/Chunk"}}
        toolResults: *chunks
    Generation:
      type: object
      additionalProperties: false
      required: [runId, status, text, finishReason, usage, totalUsage, toolCalls, toolResults, steps, messages]
      properties:
        <<: *step
        runId: *string
        status: {$ref: "#/components/schemas/RunStatus"}
        totalUsage: *usage
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}}
        object: {description: The answer that fits structuredOutput.}
        suspendPayload: {type: object, description: The call and question of a suspended task.}
        messages: &messages {type: array, items: {$ref: "#/components/schemas/Message"}}
    PageSize:
      description: false means all.
      oneOf: [*positive, {const: false}]
    Thread:
      type: object
      additionalProperties: false
      required: [id, namespace, resourceId, title, metadata, createdAt, updatedAt]
      properties:
        {<<: *threadChange, id: *string, namespace: *string, agentId: *string, preview: *string, createdAt: *time, updatedAt: *time}
    ThreadList:
      type: object
      additionalProperties: false
      required: [threads, total, page, perPage, hasMore]
      properties:
        <<: &paging {total: *count, page: *count, perPage: {$ref: "#/components/schemas/PageSize"}, hasMore: *boolean}
        threads: {type: array, items: {$ref: "#/components/schemas/Thread"}}
    MessageList:
      type: object
      additionalProperties: false
      required: [messages, total, page, perPage, hasMore]
      properties: {<<: *paging, messages: *messages, uiMessages: {type: "null"}}
    Message:
      type: object
      additionalProperties: false
      required: [id, role, createdAt, content]
      properties:
        id: *string
        runId: *string
        role: {enum: [user, assistant, signal], description: A signal brought the model the outcome of a task.}
        threadId: *string
        resourceId: *string
        createdAt: *time
        content:
          type: object
          additionalProperties: false
          required: [format, parts]
          properties:
            format: {const: 2}
            parts: {type: array, items: {$ref: "#/components/schemas/MessagePart"}}
            content: *string
            metadata: {type: object, properties: {taskId: *string}}
    MessagePart:
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {enum: [text, reasoning, file, tool-invocation, step-start]}
        text: *string
        markdown: &markdown {type: array, items: {$ref: "#/components/schemas/MarkdownNode"}}
        reasoning: *string
        details: {type: array, items: *object}
        mimeType: *string
        filename: *string
        data: {type: string, description: "A URL, which may be a data URL."}
        toolInvocation:
          type: object
          additionalProperties: false
          required: [state, toolCallId, toolName, args]
          properties: {state: {enum: [call, result, output-error]}, toolCallId: *string, toolName: *string, args: *object, result: {}, errorText: *string}
        providerMetadata: *object
    MarkdownNode:
      description: Text, or an element. Raw HTML stays text, and an image becomes a link.
      type: object
      additionalProperties: false
      properties:
        text: *string
        tag: {enum: [p, h1, h2, h3, h4, h5, h6, blockquote, ul, ol, li, pre, hr, table, thead, tbody, tr, th, td, em, strong, del, code, a, br]}
        children: *markdown
        href: {type: string, pattern: "^(https?|mailto):"}
        title: *string
        language: *string
        start: *count
        align: {enum: [left, center, right]}
    Tool:
      type: object
      additionalProperties: false
      required: [name, namespace, description, type, ready]
      properties:
        name: *string
        namespace: *string
        description: *string
        type: {enum: [http, pod, mcp, function]}
        ready: *boolean
        reason: *string
        message: *string
    Attempt:
      type: object
      additionalProperties: false
      required: [number, startedAt, outcome]
      properties:
        number: *positive
        startedAt: *time
        endedAt: *time
        outcome: {enum: [running, completed, failed, suspended, cancelled]}
        error: &cause
          type: object
          additionalProperties: false
          required: [message]
          properties: {message: *string, name: *string, statusCode: *count}
        subagentRunId: *string
    Suspension:
      type: object
      additionalProperties: false
      required: [number, suspendedAt]
      properties:
        number: *positive
        approval: *boolean
        suspendedAt: *time
        payload: {}
        payloadPreview: *preview
        answer: {$ref: "#/components/schemas/GivenAnswer"}
    GivenAnswer:
      type: object
      additionalProperties: false
      properties:
        data: {}
        dataPreview: *preview
        approved: *boolean
        by: {type: string, description: Absent for an answer that came in an annotation.}
        at: *time
        reason: *string
    Output:
      type: object
      additionalProperties: false
      required: [id, text]
      properties: &output
        id: {type: integer}
        attempt: *positive
        text: {type: string, description: It has its own line breaks.}
    ModelFailure:
      type: object
      additionalProperties: false
      required: [turn, model, startedAt, failedAt, error]
      properties: {turn: *positive, model: *string, startedAt: *time, failedAt: *time, error: *cause, retryAt: *time}
    Timeline:
      type: object
      additionalProperties: false
      required: [run, turns, modelFailures]
      properties:
        run: {$ref: "#/components/schemas/Run"}
        prompt: {type: string, description: "The user's last message, even if it never reached the thread. A retry repeats it."}
        files: {type: array, items: *string, description: The names or media types of its attachments.}
        turns:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [number, messageId, steps]
            properties:
              number: *positive
              messageId: *string
              startedAt: *time
              finishedAt: *time
              finishReason: *string
              steps: {type: array, items: {$ref: "#/components/schemas/TimelineStep"}}
        modelFailures: {type: array, description: The latest 100., items: {$ref: "#/components/schemas/ModelFailure"}}
        error: *cause
    TimelineStep:
      type: object
      additionalProperties: false
      required: [id, state, model, startedAt, text, markdown, calls]
      properties:
        id: {type: integer}
        state:
          enum: [streaming, stored, retracted, stopped]
          description: A retracted step was made again. A stopped one was under way when its run ended.
        model: *string
        startedAt: *time
        finishedAt: *time
        finishReason: *string
        usage: *usage
        text: *string
        markdown: *markdown
        reasoning: *string
        calls:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [toolCallId, toolName]
            properties:
              toolCallId: *string
              toolName: *string
              args: {}
              argsPreview: *preview
              result: {}
              resultPreview: *preview
              error: *cause
              taskId: *string
              output: {type: string, description: The last 16 KiB that the call printed while its step waited.}
              subagentRunIds: {type: array, items: *string}
    TimelineList:
      type: object
      additionalProperties: false
      required: [runs, total, page, perPage, hasMore]
      properties: {<<: *paging, runs: {type: array, items: {$ref: "#/components/schemas/Timeline"}}}
    Frame:
      type: object
      required: [type]
      oneOf:
        - additionalProperties: false
          properties: {type: {enum: [ready, resync, error]}, heartbeatMs: *count, status: *count, message: *string}
        - additionalProperties: false
          required: [change, kind, object]
          properties: {type: {const: object}, change: {enum: [added, modified, deleted]}, kind: *string, object: *object}
        - additionalProperties: false
          required: [run]
          properties: {type: {const: run}, run: {$ref: "#/components/schemas/Run"}, deleted: *boolean}
        - additionalProperties: false
          required: [task]
          properties: {type: {const: task}, task: {$ref: "#/components/schemas/Task"}, deleted: *boolean}
        - description: The blocks replace those of the step from the index from on.
          additionalProperties: false
          required: [runId, stepId, startedAt, from, blocks]
          properties: {type: {const: text}, runId: *string, stepId: *count, startedAt: *time, from: *count, blocks: *markdown}
        - additionalProperties: false
          required: [id, runId, toolCallId, text]
          properties: {<<: *output, type: {const: output}, runId: *string, toolCallId: *string, taskId: *string}
    Chunk:
      type: object
      additionalProperties: false
      required: [type, payload]
      properties:
        type:
          enum:
            - start
            - step-start
            - text-start
            - text-delta
            - text-end
            - reasoning-start
            - reasoning-delta
            - reasoning-end
            - tool-call-input-streaming-start
            - tool-call-delta
            - tool-call-input-streaming-end
            - tool-call
            - tool-output
            - tool-result
            - tool-error
            - tool-call-suspended
            - step-finish
            - finish
            - object-result
            - error
            - abort
            - step-retracted
            - waiting-for-model
            - tool-result-shortened
            - idle-timeout
            - resync
            - background-task-started
            - background-task-progress
            - background-task-running
            - background-task-resumed
            - background-task-output
            - background-task-suspended
            - background-task-completed
            - background-task-failed
            - background-task-cancelled
        runId: *string
        from: {enum: [AGENT, USER]}
        payload: {description: Its shape depends on the type.}
        object: {description: The answer of an object-result chunk.}
