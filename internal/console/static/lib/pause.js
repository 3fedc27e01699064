// Waits between requests.

/** Ends early if the signal is aborted. @param {number} ms @param {AbortSignal} signal @returns {Promise<void>} */
export function pause(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      signal.removeEventListener("abort", end);
      resolve();
    };
    signal.addEventListener("abort", end);
    setTimeout(end, signal.aborted ? 0 : ms);
  });
}

/**
 * The time to wait after some failures in a row. It varies, so that tabs do not return all at once.
 * @param {number} failures
 */
export const backoff = (failures) => Math.min(250 * 2 ** failures, 5000) * (0.5 + Math.random() / 2);
