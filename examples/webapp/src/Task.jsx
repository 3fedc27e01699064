import { getToolName } from "ai";

// Task shows a call of the tool export or refund, from its start to its outcome.
export function Task({ call }) {
  const title = getToolName(call) === "export" ? "Export of your orders" : `Refund of order ${call.input?.order ?? ""}`;
  return (
    <div className="task">
      <strong>{title}</strong>
      <State call={call} />
    </div>
  );
}

function State({ call }) {
  switch (call.state) {
    case "output-available":
      return call.preliminary ? <progress max="100" value={call.output.percent} /> : <span>{call.output.summary}</span>;
    case "output-denied":
      return <span>Declined</span>;
    case "output-error":
      return <span role="alert">{call.errorText}</span>;
    default:
      return <span>{call.toolMetadata?.status === "suspended" ? "Waiting for our staff" : "Working…"}</span>;
  }
}
