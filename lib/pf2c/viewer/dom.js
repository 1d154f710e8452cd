// Building blocks of the page. Text only ever enters it as text nodes, so no name in a profile can become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties Or just the class.
 * @param {Child[]} children
 */
export function element(tag, properties, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, typeof properties === "string" ? { className: properties } : properties);
  fill(node, ...children);
  return node;
}

/** @param {Element} node @param {Child[]} children */
export function fill(node, ...children) {
  node.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/** @template {HTMLElement} Type @param {string} id @param {new () => Type} type */
export function find(id, type) {
  const node = document.getElementById(id);
  if (!(node instanceof type)) throw new Error(`the page lacks #${id}`);
  return node;
}

/** @param {string} id */
export function part(id) {
  return find(id, HTMLElement);
}

/** A dot in the colour of a category or an activity. @param {string} kind */
export function swatch(kind) {
  const dot = element("i", "swatch");
  dot.style.setProperty("--tint", `var(--${kind})`);
  return dot;
}

/** Gives the node a bar behind its text. @template {HTMLElement} Type @param {Type} node @param {number} weight @param {number} whole */
export function withBar(node, weight, whole) {
  node.style.setProperty("--share", String(whole > 0 ? Math.min(1, weight / whole) : 0));
  return node;
}

/** Sizes and clears a canvas, and returns a context that counts in CSS pixels. @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function prepareCanvas(canvas, width, height) {
  const [columns, rows] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.textBaseline = "middle";
  context.letterSpacing = "0.01px"; // any spacing turns off ligatures, which would redraw `<=>`
  return context;
}

/** The first wording that fits, else the last one cut short. @param {CanvasRenderingContext2D} context @param {string[]} wordings @param {number} width */
export function fitText(context, wordings, width) {
  const fitting = wordings.find((text) => context.measureText(text).width <= width);
  if (fitting !== undefined) return fitting;
  const text = wordings[wordings.length - 1];
  for (let kept = text.length - 1; kept > 0;) {
    const shown = `${text.slice(0, kept)}…`;
    const needed = context.measureText(shown).width;
    if (needed <= width) return shown;
    kept = Math.min(kept - 1, Math.ceil((kept * width) / needed));
  }
  return "";
}

/** Follows the pointer from a press until it is let go. @param {PointerEvent} press @param {(event: PointerEvent) => void} move @param {() => void} [release] */
export function drag(press, move, release) {
  const target = /** @type {HTMLElement} */ (press.currentTarget);
  const done = new AbortController();
  target.setPointerCapture(press.pointerId);
  target.addEventListener("pointermove", move, { signal: done.signal });
  const end = () => {
    done.abort();
    release?.();
  };
  target.addEventListener("lostpointercapture", end, { signal: done.signal });
}

/** Runs the key's action, if it has one. @param {KeyboardEvent} event @param {Record<string, () => void>} actions */
export function handleKey(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  event.stopPropagation();
  actions[event.key]();
}

/** Scrolls as little as it takes to show a row. @param {HTMLElement} scroller @param {number} top @param {number} height */
export function reveal(scroller, top, height) {
  scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + height - scroller.clientHeight));
}
