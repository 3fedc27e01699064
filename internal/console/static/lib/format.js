// Words for times and states.

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** @param {number} ms */
export function duration(ms) {
  if (ms < SECOND) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < MINUTE) return `${Math.floor(ms / 100) / 10} s`;
  if (ms < HOUR) return twoUnits(ms, MINUTE, "min", SECOND, "s");
  return ms < DAY ? twoUnits(ms, HOUR, "h", MINUTE, "min") : twoUnits(ms, DAY, "d", HOUR, "h");
}

/**
 * @param {number} ms
 * @param {number} large
 * @param {string} largeName
 * @param {number} small
 * @param {string} smallName
 */
function twoUnits(ms, large, largeName, small, smallName) {
  const rest = Math.floor((ms % large) / small);
  return `${Math.floor(ms / large)} ${largeName}${rest ? ` ${rest} ${smallName}` : ""}`;
}

/** How long a run or task took, or has taken so far. @param {Work} record */
export const elapsed = (record) => duration(endOf(record) - Date.parse(record.createdAt));

/** @param {Work} record */
export const endOf = (record) => (record.completedAt ? Date.parse(record.completedAt) : Date.now());

/** Gives only the largest unit. @param {number} ms */
const roughly = (ms) =>
  duration(Math.ceil(ms / SECOND) * SECOND)
    .split(" ", 2)
    .join(" ");

/** Says how long ago a time was, or how soon it comes. @param {string} time */
export function relative(time) {
  const ms = Date.now() - Date.parse(time);
  // The gateway's clock may be a little ahead of the viewer's.
  if (ms < -5 * SECOND) return `in ${roughly(-ms)}`;
  return ms < MINUTE ? "just now" : `${roughly(ms)} ago`;
}

/** Says what a model's failed try came to, and what follows. @param {ModelFailure} failure */
export function modelTrouble({ error, retryAt }) {
  const left = retryAt ? Date.parse(retryAt) - Date.now() : 0;
  return `The model failed: ${error.message}. Trying again${left > 0 ? ` in ${roughly(left)}` : ""}…`;
}

/** Turns timed_out or WaitingForSlot into "Timed out" or "Waiting for slot". @param {string} name */
export function words(name) {
  const text = name.replace(/_|(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {number} count @param {string} one @param {string} [many] */
export const plural = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** Writes 1,250,000 as 1.3M. @param {number} count */
export const compact = (count) => count.toLocaleString("en", { notation: "compact" });

/** Round marks for an axis of some length, at most six. @param {number} length In milliseconds. */
export function ticks(length) {
  const rounds = [
    [1, 2, 5, 10, 20, 50, 100, 200, 500],
    ...[SECOND, MINUTE].map((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)),
  ];
  const steps = [...rounds.flat(), ...[1, 2, 6, 12].map((n) => n * HOUR)];
  const step = steps.find((step) => length / step < 6) ?? Math.ceil(length / 5 / DAY) * DAY;
  return Array.from({ length: Math.ceil(length / step) }, (_, i) => i * step);
}
