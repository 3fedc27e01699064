// The AI SDK's chat, as useChat holds it, for test/aisdk to drive.
//
// Usage: node chat.mjs. Each line of input is {chat, method, args}. Each line of output is a chat's state after a change.
import { createInterface } from "node:readline";
import {
  AbstractChat,
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  validateUIMessages,
} from "ai";

// State copies messages when and as React's does.
class State {
  status = "ready";
  messages = [];
  snapshot = (value) => structuredClone(value);

  pushMessage(message) {
    this.messages = this.messages.concat(message);
  }
  popMessage() {
    this.messages = this.messages.slice(0, -1);
  }
  replaceMessage(index, message) {
    this.messages = this.messages.with(index, structuredClone(message));
  }
}

class Chat extends AbstractChat {
  // asked counts the methods that were called, and open those that have yet to return.
  asked = 0;
  open = 0;

  constructor(name, { id, api, token, body }) {
    const headers = { Authorization: `Bearer ${token}` };
    super({
      id,
      transport: new DefaultChatTransport({ api, headers, body }),
      sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
      onFinish: ({ finishReason }) => Object.assign(this, { finishReason }),
      onToolCall: ({ toolCall }) => this.faults.push(`the client was asked to run ${toolCall.toolName}`),
      state: new Proxy(new State(), {
        set: (...change) => {
          queueMicrotask(() => this.report());
          return Reflect.set(...change);
        },
      }),
    });
    Object.assign(this, { name, headers, faults: [], url: `${api}/${encodeURIComponent(id)}` });
  }

  async load() {
    const { messages } = await (await fetch(`${this.url}/messages`, { headers: this.headers })).json();
    this.messages = messages.length ? await validateUIMessages({ messages }) : [];
  }

  setMessages(messages) {
    this.messages = messages;
  }

  async validate() {
    await validateUIMessages({ messages: this.messages });
  }

  report() {
    const { name, asked, open, status, messages, finishReason, faults } = this;
    console.log(JSON.stringify({ name, asked, open, status, messages, finishReason, faults, error: this.error?.message }));
  }

  async call(method, args) {
    this.asked++;
    this.open++;
    try {
      await this[method](...args);
    } catch (error) {
      this.faults.push(`${method}: ${error.message}`);
    }
    this.open--;
    this.report();
  }
}

const chats = new Map();
for await (const line of createInterface({ input: process.stdin })) {
  const { chat, method, args } = JSON.parse(line);
  if (method === "new") {
    chats.set(chat, new Chat(chat, ...args));
  } else {
    chats.get(chat).call(method, args ?? []);
  }
}
process.exit();
