// The frames of /watch.

interface TextFrame {
  type: "text";
  runId: string;
  stepId: number;
  startedAt: string;
  from: number;
  blocks: MarkdownNode[];
}

type Frame =
  | { type: "ready"; heartbeatMs: number }
  | { type: "resync" }
  | { type: "error"; status: number; message: string }
  | { type: "object"; kind: string }
  | { type: "run"; run: Run; deleted?: true }
  | { type: "task"; task: Task; deleted?: true }
  | ({ type: "output"; taskId?: string } & OutputPiece)
  | TextFrame;
