// One turn of a run: the model's failed tries and its steps, in the order in which they came.

import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { markdown } from "./markdown.js";
import { cutShort } from "./run.js";
import { toolCall } from "./value.js";

/** @param {Turn} turn @param {ModelFailure[]} failures */
export function turnPanel(turn, failures) {
  const entries = [
    ...failures.map((failure) => ({ at: failure.failedAt, view: failedTry(failure) })),
    ...turn.steps.map((step) => ({ at: step.startedAt, view: stepView(step) })),
  ];
  return [
    h("header.title", {}, h("h2", {}, `Turn ${turn.number}`)),
    entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at)).map(({ view }) => view),
    cutShort(turn),
  ];
}

/** @param {ModelFailure} failure */
function failedTry({ model, error, failedAt, retryAt }) {
  const wait = retryAt && ` The next try was due after ${duration(Date.parse(retryAt) - Date.parse(failedAt))}.`;
  return h("p.problem", {}, `The model ${model} failed: ${error.message}.`, wait);
}

/** @param {Step} step */
function stepView({ id, state, reasoning, markdown: blocks, calls }) {
  const text = markdown(blocks, String(id));
  if (state === "retracted")
    return text && h("details.call", { key: id }, h("summary", {}, "Text that was taken back"), text);
  const thought =
    reasoning && h("details.call", { key: id }, h("summary", {}, "Reasoning"), h("div.text", {}, reasoning));
  return [thought, text, calls.map(toolCall)];
}
