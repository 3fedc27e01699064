// The viewer's bearer token. Behind a proxy that adds credentials there is none.

import { redraw } from "./draw.js";

const KEY = "offstage.token";

export const session = {
  /** The gateway has asked for a token, and has not been given one since. */
  refused: false,
  token: () => sessionStorage.getItem(KEY),
};

let user = new AbortController();

/**
 * Returns a signal that is aborted when the present user goes. Work that outlives a page must then send, store and
 * show nothing more, since the token, the drafts and the screen may be somebody else's.
 */
export const userSignal = () => user.signal;

export function forgetUser() {
  user.abort();
  user = new AbortController();
}

/** Notes that the gateway has refused a token, unless another has been given since. @param {string | null} token */
export function tokenRefused(token) {
  if (token !== session.token()) return;
  session.refused = true;
  redraw();
}

/** @param {string} pasted A token, perhaps wrapped over lines or with its scheme. */
export function signIn(pasted) {
  const token = pasted.replace(/^\s*Bearer\s/i, "").replace(/\s/g, "");
  if (!/^[!-~]+$/.test(token)) throw new Error("That is not a token: it must be ASCII text.");
  sessionStorage.setItem(KEY, token);
  session.refused = false;
}

export function signOut() {
  sessionStorage.clear();
  location.reload();
}
