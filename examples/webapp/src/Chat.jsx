import { useChat } from "@ai-sdk/react";
import { DefaultChatTransport, isToolUIPart } from "ai";
import { useEffect, useState } from "react";
import { Task } from "./Task.jsx";

const suggestions = ["Export my orders.", "Refund order A7."];
const resumeMs = 1000;

const isOpenTask = (part) => ["pending", "running", "suspended"].includes(part.toolMetadata?.status);

function Part({ part }) {
  if (isToolUIPart(part)) {
    return <Task call={part} />;
  }
  return part.type === "text" ? <p>{part.text}</p> : null;
}

export function Chat({ id, api, headers, stored }) {
  const [draft, setDraft] = useState("");
  const { messages, status, error, sendMessage, regenerate, resumeStream, stop } = useChat({
    id,
    messages: stored,
    transport: new DefaultChatTransport({ api, headers }),
    resume: true,
  });

  // fetch fails with a TypeError when the connection does. The run continues meanwhile.
  const disconnected = error instanceof TypeError;
  // A response ends when the agent is idle, but a resumed one also waits for staff.
  const shouldResume = disconnected || (status === "ready" && messages.some(({ parts }) => parts.some(isOpenTask)));
  useEffect(() => {
    if (shouldResume) {
      const timer = setInterval(resumeStream, resumeMs);
      return () => clearInterval(timer);
    }
  }, [shouldResume, resumeStream]);

  async function stopAndRegenerate() {
    await stop();
    await regenerate();
  }

  function send(event) {
    event.preventDefault();
    sendMessage({ text: draft });
    setDraft("");
  }

  return (
    <>
      <main>
        <ol aria-live="polite">
          {messages.map((message) => (
            <li key={message.id} className={message.role}>
              {message.parts.map((part, index) => <Part key={index} part={part} />)}
            </li>
          ))}
        </ol>
      </main>
      {error && <p role="alert">{disconnected ? "The connection broke. Reconnecting…" : error.message}</p>}
      <nav>
        {suggestions.map((text) => (
          <button key={text} onClick={() => sendMessage({ text })}>{text}</button>
        ))}
        {messages.length > 0 && status !== "submitted" && <button onClick={stopAndRegenerate}>Regenerate</button>}
      </nav>
      <form onSubmit={send}>
        <input
          aria-label="Message"
          placeholder="Ask about your orders"
          required
          value={draft}
          onChange={(event) => setDraft(event.target.value)}
        />
        <button className="primary">Send</button>
      </form>
    </>
  );
}
