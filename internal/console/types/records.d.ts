// The parts of package wire that describe runs, tasks and threads.

/** Users' JSON, as its source text. See lib/json.js. */
type RawJson = string;

interface Failure {
  name?: string;
  message: string;
}

/** What runs and tasks have in common. */
interface Work {
  namespace: string;
  /** Differs between two that had the same name. */
  recordId: string;
  version: number;
  agentId: string;
  status: string;
  reason: string;
  message?: string;
  retryOf?: string;
  retriedAs?: string;
  createdAt: string;
  completedAt?: string;
}

interface Task extends Work {
  id: string;
  toolName: string;
  runId: string;
  threadId?: string;
  subagentRunId?: string;
  args?: RawJson;
  argsPreview?: Preview;
  result?: RawJson;
  resultPreview?: Preview;
  suspendPayload?: RawJson;
  suspendPayloadPreview?: Preview;
  latestOutput?: RawJson;
  error?: Failure;
  suspension?: number;
  answeredBy?: string;
  retryCount: number;
  attempts?: Attempt[];
  suspensions?: Suspension[];
  history?: Transition[];
  suspendedAt?: string;
}

interface Preview {
  start: string;
}

interface Transition {
  status: string;
  reason: string;
  at: string;
}

interface Attempt {
  number: number;
  startedAt: string;
  endedAt?: string;
  outcome: "running" | "completed" | "failed" | "suspended" | "cancelled";
  error?: Failure;
  subagentRunId?: string;
}

interface Suspension {
  number: number;
  approval?: true;
  suspendedAt: string;
  payload?: RawJson;
  payloadPreview?: Preview;
  answer?: Answer;
}

interface Answer {
  data?: RawJson;
  dataPreview?: Preview;
  approved?: boolean;
  by?: string;
  at?: string;
  reason?: string;
}

interface OutputPiece {
  id: number;
  attempt?: number;
  text: string;
}

interface Run extends Work {
  runId: string;
  name: string;
  threadId?: string;
  parentRunId?: string;
  parentTaskId?: string;
  parentAttempt?: number;
  modelFailure?: ModelFailure;
  text: string;
  textPreview?: Preview;
  turns: number;
  usage: { totalTokens: number };
  tasks: {
    total: number;
    active?: number;
    suspended?: number;
    completed?: number;
    failed?: number;
    cancelled?: number;
  };
  inheritedTasks?: string[];
}

interface ModelFailure {
  turn: number;
  model: string;
  startedAt: string;
  failedAt: string;
  error: Failure & { statusCode?: number };
  retryAt?: string;
}

interface Timeline {
  run: Run;
  prompt?: string;
  files?: string[];
  turns: Turn[];
  modelFailures: ModelFailure[];
}

interface Turn {
  number: number;
  startedAt?: string;
  finishedAt?: string;
  finishReason?: string;
  steps: Step[];
}

interface Step {
  id: number;
  startedAt: string;
  finishedAt?: string;
  markdown: MarkdownNode[];
  reasoning?: string;
  state: "streaming" | "stored" | "retracted" | "stopped";
  calls: Call[];
}

interface Call {
  toolCallId: string;
  toolName: string;
  args?: RawJson;
  argsPreview?: Preview;
  result?: RawJson;
  resultPreview?: Preview;
  error?: Failure;
  taskId?: string;
  output?: string;
  subagentRunIds?: string[];
}

interface MarkdownNode {
  text?: string;
  tag?: string;
  children?: MarkdownNode[];
  href?: string;
  title?: string;
  language?: string;
  start?: number;
  align?: string;
}

interface Thread {
  id: string;
  namespace: string;
  resourceId: string;
  agentId?: string;
  title: string;
  preview?: string;
  updatedAt: string;
}

interface Message {
  id: string;
  role: "user" | "assistant" | "signal";
  runId?: string;
  createdAt: string;
  content: { parts: MessagePart[] };
}

interface MessagePart {
  type: string;
  text?: string;
  markdown?: MarkdownNode[];
  filename?: string;
  toolInvocation?: { toolCallId: string; toolName: string; args: RawJson; result?: RawJson; errorText?: string };
}

interface ModelRequest {
  turn: number;
  step: number;
  purpose: string;
  model: string;
  url: string;
  body: RawJson;
  startedAt: string;
  durationMs: number;
  error?: Failure;
}
