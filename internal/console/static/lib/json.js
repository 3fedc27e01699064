// Users' JSON stays as its source text. JSON.parse would round numbers, reorder keys and drop repeated ones,
// and an approver must see what the tool will get.

/** The fields of the API that hold users' JSON. */
const RAW_FIELDS = new Set(
  ["args", "result", "suspendPayload", "payload", "data", "latestOutput", "body"].map((name) => `"${name}"`),
);

/**
 * Parses a reply of the API. Each field that holds users' JSON becomes a string with its source.
 * @param {string} text
 */
export function parse(text) {
  let [quoted, copied] = ["", 0];
  for (let start = text.indexOf('"'); start >= 0; ) {
    let end = endOfString(text, start);
    if (text[end] === ":" && RAW_FIELDS.has(text.slice(start, end))) {
      const from = end + 1;
      end = endOfValue(text, from);
      quoted += text.slice(copied, from) + JSON.stringify(text.slice(from, end).trim());
      copied = end;
    }
    start = text.indexOf('"', end);
  }
  return JSON.parse(quoted + text.slice(copied));
}

/** Finds the place after the string that opens at start. @param {string} text @param {number} start */
function endOfString(text, start) {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
  return at + 1;
}

/** Finds the comma or bracket that follows the value at start. @param {string} text @param {number} start */
function endOfValue(text, start) {
  let [at, depth] = [start, 0];
  while (at < text.length) {
    const mark = text.charAt(at);
    if (depth === 0 && ",]}".includes(mark)) break;
    if ("[{".includes(mark)) depth++;
    if ("]}".includes(mark)) depth--;
    at = mark === '"' ? endOfString(text, at) : at + 1;
  }
  return at;
}

/**
 * Lists an object's fields in their order, repeated ones too. Any other value has none.
 * @param {RawJson | undefined} json
 * @returns {[string, RawJson][]}
 */
export function fields(json) {
  if (!json?.startsWith("{")) return [];
  /** @type {[string, RawJson][]} */
  const found = [];
  for (let start = json.indexOf('"'); start >= 0; ) {
    const nameEnd = endOfString(json, start);
    const from = json.indexOf(":", nameEnd) + 1;
    const end = endOfValue(json, from);
    found.push([JSON.parse(json.slice(start, nameEnd)), json.slice(from, end).trim()]);
    start = json.indexOf('"', end);
  }
  return found;
}

/** @param {RawJson | undefined} json @param {string} name */
export const field = (json, name) => fields(json).findLast(([key]) => key === name)?.[1];

/** @param {RawJson} json */
export const isString = (json) => json.startsWith('"');

/** Gives a string's text, and the source of anything else. @param {RawJson | undefined} json @returns {string} */
export const textOf = (json = "") => (isString(json) ? JSON.parse(json) : json);

/** @param {string} text */
export function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Deeper levels are indented no further, so that the text cannot grow by the square of its size. */
const MAX_INDENT = 16;

/**
 * Lays JSON out, on one line or on many. Only white space and the escapes in strings change.
 * @param {RawJson} json
 * @param {boolean} indented
 */
export function layOut(json, indented) {
  let [text, depth] = ["", 0];
  const newLine = () => (indented ? `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}` : "");
  const token = /"|\[\s*\]|\{\s*\}|[[\]{},:]|[^\s"[\]{},:]+/g;
  for (let match = token.exec(json); match; match = token.exec(json)) {
    const [mark] = match;
    if (mark === '"') {
      token.lastIndex = endOfString(json, match.index);
      text += JSON.stringify(JSON.parse(json.slice(match.index, token.lastIndex)));
    } else if (mark === "[" || mark === "{") {
      depth++;
      text += mark + newLine();
    } else if (mark === "]" || mark === "}") {
      depth--;
      text += newLine() + mark;
    } else if (mark === "," || mark === ":") {
      text += mark + ((mark === "," && newLine()) || " ");
    } else {
      text += mark;
    }
  }
  return text;
}

/** An object or a list whose JSON was mistyped, or text in quotes that JSON does not have. */
const BROKEN_JSON = /^\{|^\[\s*[[{"'“‘]|^\[.*,.*\]$|^['“‘].*['”’]$/s;

/**
 * Reads a typed answer. JSON is sent as it was typed, words become a string, and broken JSON is an error.
 * @param {string} typed
 * @returns {RawJson}
 */
export function readAnswer(typed) {
  const text = typed.trim();
  if (!text) throw new Error("The answer is empty. To answer with no data, write null.");
  if (/^(true|false|null)$/i.test(text)) return text.toLowerCase();
  if (isJson(text)) return text;
  if (BROKEN_JSON.test(text)) throw new Error("That looks like JSON but is not. JSON needs straight double quotes.");
  return JSON.stringify(text);
}
