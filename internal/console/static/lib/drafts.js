// What the viewer has typed and not sent. It outlives a reload and a visit to another page, but not a change of user.

const PREFIX = "offstage.draft ";
const OWNER = "offstage.owner";

/** Holds what the browser's storage has no room for. @type {Map<string, string>} */
const drafts = new Map();

/** @param {string} name */
export const draft = (name) => drafts.get(name) ?? sessionStorage.getItem(PREFIX + name) ?? "";

/** @param {string} name @param {string} text */
export function saveDraft(name, text) {
  drafts.set(name, text);
  sessionStorage.removeItem(PREFIX + name);
  try {
    if (text) sessionStorage.setItem(PREFIX + name, text);
  } catch {
    // The draft lasts until a reload.
  }
}

/** Discards the drafts unless they are this user's. @param {string} user */
export function claimDrafts(user) {
  if (sessionStorage.getItem(OWNER) === user) return;
  drafts.clear();
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
  sessionStorage.setItem(OWNER, user);
}
