// Keeps a click from landing on a button that has only just got there. A button that decides something has the
// attribute data-decides, whose value names it, and asks isDeliberate before it acts.

import { redraw } from "./draw.js";

/** A person takes about this long to notice that something has moved, and to hold back a click. */
const SETTLE_MS = 500;

/** @type {{x: number, y: number} | undefined} */
let pointer;
/** The buttons that have moved lately, each with the timer that ends that. @type {Map<string, number>} */
const moving = new Map();
/** The buttons that came to lie under a pointer which was aimed at something else. @type {Set<string>} */
const unaimed = new Set();

function boxes() {
  const buttons = [...document.querySelectorAll("[data-decides]")];
  return new Map(buttons.map((button) => [button.getAttribute("data-decides") ?? "", button.getBoundingClientRect()]));
}

/** @param {DOMRect | undefined} box */
function isUnderPointer(box) {
  if (!box || !pointer) return false;
  return box.left <= pointer.x && pointer.x <= box.right && box.top <= pointer.y && pointer.y <= box.bottom;
}

/** @param {PointerEvent} event */
function notePointer(event) {
  pointer = event.pointerType === "touch" ? undefined : { x: event.clientX, y: event.clientY };
  if (unaimed.size === 0) return;
  const now = boxes();
  for (const name of unaimed) if (!isUnderPointer(now.get(name))) unaimed.delete(name);
}

addEventListener("pointermove", notePointer);
// This tells of a pointer that has not moved since the page loaded.
addEventListener("pointerover", notePointer);

/** Changes the page, and scrolls so that an open question under the pointer stays there. @param {() => void} change */
export function holdingQuestion(change) {
  const question = pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest(".question[data-open]");
  const top = question?.getBoundingClientRect().top ?? 0;
  change();
  if (!question?.isConnected) return;
  const shift = question.getBoundingClientRect().top - top;
  if (shift !== 0) (question.closest(".scroll, .details") ?? window).scrollBy(0, shift);
}

/** Changes or scrolls the page, and notes the buttons that this brings or moves. @param {() => void} change */
export function notingMoves(change) {
  const before = boxes();
  change();
  for (const [name, box] of boxes()) {
    const old = before.get(name);
    if (old && Math.hypot(box.x - old.x, box.y - old.y) < 2) continue;
    if (isUnderPointer(box) && !isUnderPointer(old)) unaimed.add(name);
    if (!moving.has(name)) redraw();
    clearTimeout(moving.get(name));
    moving.set(
      name,
      setTimeout(() => moving.delete(name) && redraw(), SETTLE_MS),
    );
  }
}

/** @param {string} name */
export const isMoving = (name) => moving.has(name);

/**
 * Tells whether a click was meant for the button that got it. After a refusal the viewer may click again.
 * @param {string} name
 * @param {MouseEvent} click
 */
export function isDeliberate(name, click) {
  // The keyboard's focus stays with its button, wherever that goes.
  if (click.detail === 0) return true;
  return !unaimed.delete(name) && !moving.has(name);
}
