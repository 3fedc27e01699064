// Describes elements, and brings the page in line with a description. This is the only code that changes the page.
// Elements that stay keep their focus, selection and scroll position. Strings only ever become text nodes.

/** @typedef {string | number | boolean | undefined | ((event: never) => unknown) | Record<string, string>} Prop */
/** @typedef {Record<string, Prop>} Props */
/** @typedef {{tag: string, props: Props, children: Child[]}} View */
/** @typedef {View | string | false | undefined | Children} Child */
/** @typedef {Child[]} Children */

/** What each element was last made to look like. @type {WeakMap<Node, View>} */
const applied = new WeakMap();

/**
 * Describes an element. Props are attributes, but for on… handlers, value, style (by property)
 * and key, which tells an element from its siblings.
 * @param {string} selector A tag with classes, such as "p.note".
 * @param {Props} [props]
 * @param {...Child} children
 * @returns {View}
 */
export function h(selector, props = {}, ...children) {
  const [tag = "", ...classes] = selector.split(".");
  return { tag, props: { ...props, class: classes.join(" ") || undefined }, children };
}

/**
 * Makes an element's children match a description. A child is kept if its tag, classes and key are the same,
 * so an element with a key never comes to stand for something else.
 * @param {Element} parent
 * @param {Child} content
 */
export function render(parent, content) {
  const spare = Map.groupBy([...parent.childNodes], (node) => identity(applied.get(node)));
  const nodes = flatten(content).map((child) => {
    if (typeof child === "string") return updateText(spare.get(identity())?.shift(), child);
    return updateElement(spare.get(identity(child))?.shift(), child);
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    // Unlike insertBefore, moveBefore keeps the focus. Not every browser has it.
    else if (node.isConnected && parent.moveBefore) parent.moveBefore(node, next);
    else parent.insertBefore(node, next);
  }
}

/** @param {View} [view] */
const identity = (view) => (view ? `${view.tag} ${view.props.class} ${view.props.key}` : "#text");

/** @param {Child} child @returns {(View | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/** @param {Node | undefined} node @param {string} text */
function updateText(node, text) {
  if (!(node instanceof Text)) return new Text(text);
  // To replace the data would clear a selection in text that is only growing.
  if (!text.startsWith(node.data)) node.data = text;
  else if (text.length > node.length) node.appendData(text.slice(node.length));
  return node;
}

/** @param {Node | undefined} node @param {View} view */
function updateElement(node, view) {
  const element = node instanceof HTMLElement ? node : document.createElement(view.tag);
  const before = applied.get(element);
  if (before === view) return element;
  applied.set(element, view);
  render(element, view.children);
  for (const name of Object.keys({ ...before?.props, ...view.props })) {
    // Typing changes a value, so that is compared with the element's own.
    const current = name === "value" ? Reflect.get(element, name) : before?.props[name];
    if (view.props[name] !== current && name !== "key") setProp(element, name, view.props[name]);
  }
  return element;
}

/** @param {HTMLElement} element @param {string} name @param {Prop} value */
function setProp(element, name, value) {
  if (name.startsWith("on") || name === "value") Reflect.set(element, name, value ?? null);
  else if (typeof value === "object") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
  else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, String(value));
}

/** Makes a submit handler that keeps the browser on the page. @param {() => unknown} handle */
export function submitted(handle) {
  return (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    handle();
  };
}

/** Makes a handler that takes a control's value. @param {(value: string) => unknown} handle */
export function changed(handle) {
  return (/** @type {{target: HTMLInputElement}} */ event) => void handle(event.target.value);
}
