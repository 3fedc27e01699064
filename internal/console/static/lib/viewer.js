// Who the viewer is, and what they may do. The page offers only that; the gateway checks each request anyway.

import { ALL_NAMESPACES, getCaller } from "./api.js";
import { Live } from "./live.js";
import { refusedWith } from "./request.js";

export class Viewer {
  /** The rights in single namespaces, when the scope is all of them. @type {Map<string, Live<Caller>>} */
  #within = new Map();

  /** @param {AbortSignal} signal @param {string} scope */
  constructor(signal, scope) {
    this.signal = signal;
    this.scope = scope;
    this.caller = new Live(signal, () => this.#load());
    this.reload();
  }

  /** @returns {Promise<Caller & {badScope?: Error}>} */
  #load() {
    return getCaller(this.scope).catch(async (error) => {
      // The viewer needs the choice of namespaces most when this one is wrong.
      if (refusedWith(error, 400, 403, 404)) return { ...(await getCaller(ALL_NAMESPACES)), badScope: error };
      throw error;
    });
  }

  reload() {
    for (const live of [this.caller, ...this.#within.values()]) live.reload();
  }

  get user() {
    return this.caller.value?.user ?? "";
  }

  /**
   * Tells whether the viewer may do something. The rights in another namespace than the scope are loaded when they
   * are first needed, and until then the result is undefined.
   * @param {string} verb
   * @param {Resource} resource
   * @param {string} [namespace]
   */
  may(verb, resource, namespace = this.scope) {
    const allows = (/** @type {Caller | undefined} */ caller) => caller && !!caller.rights[resource]?.includes(verb);
    if (allows(this.caller.value) || namespace === this.scope) return allows(this.caller.value);
    let rights = this.#within.get(namespace);
    if (!rights) {
      rights = new Live(this.signal, () => getCaller(namespace));
      this.#within.set(namespace, rights);
      rights.reload();
    }
    return allows(rights.value);
  }
}
