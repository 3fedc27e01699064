// Runs what the viewer asks for. A refusal stays on the screen, on every page, until it is dismissed.

import { redraw } from "./draw.js";
import { asError } from "./request.js";
import { userSignal } from "./session.js";

/** @type {Set<string>} */
const underWay = new Set();

/** By the name of the action. @type {Map<string, string>} */
export const refusals = new Map();

/** @param {string} name */
export const isUnderWay = (name) => underWay.has(name);

/**
 * Runs an action, unless it is under way already.
 * @param {string} name Completes "Could not …", and tells the action from others.
 * @param {() => Promise<unknown>} work
 */
export async function act(name, work) {
  if (underWay.has(name)) return;
  underWay.add(name);
  dismiss(name);
  const user = userSignal();
  try {
    await work();
  } catch (error) {
    if (!user.aborted) refuse(name, asError(error));
  }
  underWay.delete(name);
  redraw();
}

/** @param {string} name @param {Error} error */
export function refuse(name, error) {
  refusals.set(name, `Could not ${name}: ${error.message}`);
  redraw();
}

/** @param {string} name */
export function dismiss(name) {
  refusals.delete(name);
  redraw();
}
