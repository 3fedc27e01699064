// Shows users' JSON and text literally.

import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { fields, isJson, isString, layOut, textOf } from "../lib/json.js";

/** @import {Child} from "../lib/dom.js" */

const FOLD_AT = 20_000;
const LINE_LENGTH = 60;
/** More than one line of a list can show. */
export const SUMMARY_LENGTH = 200;

/** Runs of characters that take no room, pass for a space or reorder the text. */
const UNSEEN = /((?:(?![ \n\t])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;

/** A letter or digit that is written from right to left, with the rest of its JSON string. */
const RIGHT_TO_LEFT = /([\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}][^"]*)/u;

/** @param {string} text */
const spellOut = (text) => text.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Spells out and marks each character that could not be seen. @param {string} text @returns {Child} */
export const literal = (text) =>
  text.split(UNSEEN).map((piece, i) => (i % 2 ? h("mark", { title: "Invisible characters" }, spellOut(piece)) : piece));

/**
 * Shows JSON in its order. Left to itself, a browser would show 1, 2 as 2 ,1 after a Hebrew or Arabic word.
 * @param {string} text
 * @returns {Child}
 */
const literalJson = (text) =>
  text.split(RIGHT_TO_LEFT).map((piece, i) => (i % 2 ? h("bdi", {}, literal(piece)) : literal(piece)));

/** A string stands without quotes unless it could then pass for another value. @param {string} text */
const needsQuotes = (text) => text === "" || text !== text.trim() || isJson(text);

/**
 * Shows a value. An object becomes a table of its fields.
 * @param {RawJson | undefined} json
 * @param {{whole?: boolean}} [options] With whole, nothing is folded away, however long it is.
 */
export function value(json, { whole = false } = {}) {
  if (json === undefined) return undefined;
  const entries = fields(json);
  if (entries.length === 0) return h("div.value", {}, leaf(json, whole));
  const uses = Map.groupBy(entries, ([name]) => name);
  const rows = entries.map(([name, field]) => [
    h(
      "dt",
      {},
      literal(needsQuotes(name) ? JSON.stringify(name) : name),
      uses.get(name)?.length !== 1 && [" ", h("mark", {}, "repeated")],
    ),
    h("dd", {}, leaf(field, whole)),
  ]);
  return h("dl.value", {}, rows);
}

/** @param {RawJson} json @param {boolean} whole */
function leaf(json, whole) {
  const isText = isString(json) && !needsQuotes(textOf(json));
  const text = isText ? textOf(json) : layOut(json, json.length > LINE_LENGTH);
  const [tag, show] = isText ? ["div.text", literal] : ["pre", literalJson];
  return whole ? h(tag, {}, show(text)) : folded(tag, text, show);
}

/**
 * Shows the start of a long text, and the rest on request.
 * @param {string} tag
 * @param {string} text
 * @param {(text: string) => Child} [show]
 */
export function folded(tag, text, show = literal) {
  if (text.length <= FOLD_AT) return h(tag, {}, show(text));
  const summary = h("summary", {}, plural(text.length - FOLD_AT, "more character"));
  const [start, rest] = [text.slice(0, FOLD_AT), text.slice(FOLD_AT)];
  return [h(tag, {}, show(start)), h("details", {}, summary, h(tag, {}, show(rest)))];
}

/** Writes an object's fields on one line, for a list. @param {RawJson | undefined} json */
export const inOneLine = (json) =>
  fields(json)
    .map(([name, field]) => `${name}: ${textOf(field)}`)
    .join(", ");

/**
 * Shows a value, or the start of one that a list has left out.
 * @param {RawJson | undefined} json
 * @param {Preview} [preview]
 */
export const valueOrStart = (json, preview) =>
  value(json) ?? (preview && h("div.value", {}, h("pre", {}, literal(preview.start), "…")));

/** A call of a tool, folded to its name. @param {Call} call */
export const toolCall = (call) =>
  h(
    "details.call",
    { key: call.toolCallId },
    h("summary", {}, "Called ", h("code", {}, call.toolName), call.error && ", which failed"),
    valueOrStart(call.args, call.argsPreview),
    call.output && h("div.value", {}, folded("pre", call.output)),
    call.error ? h("p.problem", {}, call.error.message) : !call.taskId && valueOrStart(call.result, call.resultPreview),
  );
