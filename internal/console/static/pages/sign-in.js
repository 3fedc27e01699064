// The form that takes the page's place when the gateway wants a token.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/draw.js";
import { asError } from "../lib/request.js";
import { session, signIn } from "../lib/session.js";
import { problem } from "../parts/basics.js";
import { logo } from "../parts/shell.js";

/** @type {Error | undefined} */
let mistake;

/** @param {SubmitEvent & {target: HTMLFormElement}} event */
function onsubmit(event) {
  event.preventDefault();
  try {
    signIn(String(new FormData(event.target).get("token")));
    mistake = undefined;
  } catch (error) {
    mistake = asError(error);
  }
  redraw();
}

export function signInPage() {
  const wasRefused = session.token() !== null;
  const refusal = wasRefused ? new Error("The cluster does not accept that token. It may have expired.") : undefined;
  return h(
    "main.sign-in",
    {},
    h(
      "form.card",
      { onsubmit },
      h("h1.brand", {}, logo(), "Sign in to Offstage"),
      h("p.note", {}, "Paste a Kubernetes bearer token. It stays in this tab, and you can do what its roles allow."),
      h("input", {
        name: "token",
        type: "password",
        placeholder: "Token",
        "aria-label": "Token",
        autocomplete: "off",
        required: true,
        autofocus: true,
      }),
      problem(mistake ?? refusal),
      h("button.primary", {}, "Sign in"),
      h("p.note", {}, "To use your kubeconfig instead, run ", h("code", {}, "kubectl offstage console"), "."),
    ),
  );
}
