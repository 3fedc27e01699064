// Says when the page has to be drawn again.

/** Fires "soon" or "now" after a change of state. */
export const drawing = new EventTarget();

/** Draws with the next frame, however often it is called before then. */
export function redraw() {
  drawing.dispatchEvent(new Event("soon"));
}

export function redrawNow() {
  drawing.dispatchEvent(new Event("now"));
}
