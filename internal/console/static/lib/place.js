// Takes the viewer back to where they were on a page. The browser would try before the page has its data.

/** @typedef {{top: number, href?: string | null}} Place */

history.scrollRestoration = "manual";

/** By the id that each entry of the history is given. @type {Map<number, Place>} */
const places = new Map();
let entry = stamp();
/** @type {Place | undefined} */
let wanted;

/** @returns {number} */
function stamp() {
  if (typeof history.state !== "number") history.replaceState(Math.random(), "");
  return history.state;
}

/** Notes where the viewer was, after the URL has changed and before the page has. */
export function leavePlace() {
  places.set(entry, { top: scrollY, href: document.activeElement?.getAttribute("href") });
  entry = stamp();
  wanted = undefined;
}

/** Begins a new page at its top, or where the viewer left it. */
export function enterPlace() {
  wanted = places.get(entry);
  scrollTo(0, 0);
}

/** Goes to the wanted place, once the page has loaded. */
export function restorePlace() {
  if (!wanted || document.querySelector(".loading")) return;
  const { top, href } = wanted;
  wanted = undefined;
  scrollTo(0, top);
  [...document.querySelectorAll("main a")]
    .filter((link) => link instanceof HTMLElement)
    .find((link) => link.getAttribute("href") === href)
    ?.focus({ preventScroll: true });
}
