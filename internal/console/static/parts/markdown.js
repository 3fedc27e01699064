// Shows Markdown that the gateway has parsed.

import { act } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/draw.js";
import { remembered } from "./basics.js";
import { literal } from "./value.js";

/** @import {Child} from "../lib/dom.js" */

/** The tags that become elements of the same name. No other can, whatever the gateway sends. */
const PLAIN = new Set("p blockquote ul ol li hr thead tbody tr th td em strong del code br".split(" "));

const COPIED_MS = 2000;
/** @type {string | undefined} */
let copied;

/** @param {MarkdownNode[] | undefined} blocks @param {string} [key] */
export const markdown = (blocks, key) =>
  blocks &&
  blocks.length > 0 &&
  h(
    "div.markdown",
    { key },
    blocks.map((block) => (hasCode(block) ? node(block) : fixed(block))),
  );

/**
 * A block of code has a button that changes, so it cannot be remembered.
 * @param {MarkdownNode} block
 * @returns {boolean}
 */
const hasCode = (block) => block.tag === "pre" || Boolean(block.children?.some(hasCode));

const fixed = remembered(node);

/** @param {MarkdownNode} markup @returns {Child} */
function node({ text, tag = "", children = [], href, title, language, start, align }) {
  if (!tag) return text;
  if (tag === "pre") return code(children[0]?.text ?? "", language);
  const content = children.map(node);
  // An answer's headings are no part of the page's outline.
  if (/^h[1-6]$/.test(tag)) return h("p.heading", { "data-level": tag[1] }, content);
  if (tag === "table") return h("div.wide", { tabindex: 0 }, h("table", {}, content));
  if (tag === "a" && /^(https?|mailto):/i.test(href ?? "")) {
    return h("a", { href, title: title ?? href, target: "_blank", rel: "noopener noreferrer" }, content);
  }
  return PLAIN.has(tag) ? h(tag, { start, "data-align": align }, content) : content;
}

/** @param {string} text @param {string | undefined} language */
function code(text, language) {
  const onclick = (/** @type {{target: HTMLElement}} */ { target }) =>
    void act("copy the code", () => copy(text.replace(/\n$/, ""), target.closest(".code")?.querySelector("pre")));
  const isCopied = copied === text.replace(/\n$/, "");
  return h(
    "div.code",
    {},
    h(
      "div.bar-above",
      {},
      h("small", {}, language),
      h("button.quiet", { type: "button", onclick }, isCopied ? "Copied" : "Copy"),
    ),
    h("pre", { tabindex: 0 }, literal(text)),
  );
}

/** @param {string} text @param {Element | null | undefined} element */
async function copy(text, element) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else {
    // Without HTTPS there is only the older way.
    if (element) getSelection()?.selectAllChildren(element);
    if (!document.execCommand("copy")) throw new Error("the browser does not allow it.");
  }
  copied = text;
  setTimeout(() => {
    copied = undefined;
    redraw();
  }, COPIED_MS);
}
