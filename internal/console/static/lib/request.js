// Sends requests to the gateway. Each has a time limit, and fails with a message that is fit to show.

import { parse } from "./json.js";
import { session, tokenRefused } from "./session.js";

/** How long the gateway may be silent before a request fails. */
const LIMIT_MS = 10_000;

/** @typedef {Record<string, string | number | boolean | undefined>} Query */
/**
 * @typedef {object} Options
 * @property {string} [method]
 * @property {Query} [query]
 * @property {string} [body] JSON.
 * @property {AbortSignal} [signal]
 * @property {() => number | undefined} [silenceMs] Replaces the limit between two pieces of the reply.
 */

/** A refusal from the gateway, or from a proxy before it. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message @param {{reason?: string, answer?: Answer}} [details] */
  constructor(status, message, details = {}) {
    super(message);
    this.status = status;
    this.details = details;
  }
}

/** A request that got no whole reply. It may have had its effect all the same. */
export class NoReply extends Error {}

/** @param {unknown} error @param {...number} statuses @returns {error is Refusal} */
export const refusedWith = (error, ...statuses) => error instanceof Refusal && statuses.includes(error.status);

/** Tells whether the same request may succeed later. @param {unknown} error */
export const mayPass = (error) => !(error instanceof Refusal) || error.status >= 500 || error.status === 429;

/** Gives undefined for what does not exist. @template T @param {Promise<T>} request */
export const ifExists = (request) =>
  request.catch((error) => (refusedWith(error, 404, 410) ? undefined : Promise.reject(error)));

/** @param {unknown} thrown */
export const asError = (thrown) => (thrown instanceof Error ? thrown : new Error(String(thrown)));

/** Writes the parameters that have a value. @param {Query} query */
export function queryString(query) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

/**
 * Yields the text of a reply as it comes. The first piece is empty, and says that the request was accepted.
 * @param {string} namespace
 * @param {string[]} path
 * @param {Options} options
 */
export async function* stream(namespace, path, { method, query = {}, body, signal, silenceMs }) {
  const token = session.token();
  const url = `../namespaces/${[namespace, "api", ...path].map(encodeURIComponent).join("/")}${queryString(query)}`;
  const headers = new Headers();
  if (token) headers.set("Authorization", `Bearer ${token}`);
  if (body) headers.set("Content-Type", "application/json");

  const limit = new AbortController();
  let timer = setTimeout(() => limit.abort(), LIMIT_MS);
  try {
    const signals = AbortSignal.any(signal ? [signal, limit.signal] : [limit.signal]);
    const response = await fetch(url, { method, headers, body, cache: "no-store", signal: signals });
    if (response.status === 401) tokenRefused(token);
    if (!response.ok) throw await refusalOf(response);
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let text = /** @type {string | undefined} */ (""); text !== undefined; text = (await reader?.read())?.value) {
      yield text;
      clearTimeout(timer);
      timer = setTimeout(() => limit.abort(), silenceMs?.() ?? LIMIT_MS);
    }
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new NoReply(limit.signal.aborted ? "The gateway did not answer in time." : "The gateway cannot be reached.");
  } finally {
    clearTimeout(timer);
    limit.abort();
  }
}

/** The gateway explains in JSON, and a proxy may in plain text. @param {Response} response */
async function refusalOf(response) {
  const [type, text] = [response.headers.get("Content-Type") ?? "", await response.text()];
  const details = type.startsWith("application/json") ? parse(text) : {};
  const message = type.startsWith("text/plain") ? text.trim() : details.error;
  return new Refusal(response.status, message || `The gateway answered with status ${response.status}.`, details);
}

/** Returns the whole text of a reply. @param {string} namespace @param {string[]} path @param {Options} options */
export async function send(namespace, path, options) {
  let whole = "";
  for await (const text of stream(namespace, path, options)) whole += text;
  return whole;
}
