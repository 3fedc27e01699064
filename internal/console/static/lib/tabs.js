// Over HTTP/1.1 a browser has six connections to a host for all its tabs. If each tab held one, a seventh could not
// even load. So a hidden tab gives its own up once a few others have connected after it.

const HIDDEN_TABS = 3;

const channel = new BroadcastChannel("offstage.connections");
const self = Math.random();
const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
const isLimited = !/^h[23]/.test(navigation?.nextHopProtocol ?? "");

/** The tabs that have connected since this one last did. @type {Set<number>} */
const later = new Set();

/** Fires "change" when mustYield may have changed. */
export const tabs = new EventTarget();

channel.addEventListener("message", ({ data }) => {
  later.add(data);
  tabs.dispatchEvent(new Event("change"));
});

document.addEventListener("visibilitychange", () => {
  if (!document.hidden) announce();
  tabs.dispatchEvent(new Event("change"));
});

/** Tells the other tabs that this one holds a connection. */
export function announce() {
  later.clear();
  channel.postMessage(self);
}

export const mustYield = () => isLimited && document.hidden && later.size >= HIDDEN_TABS;
