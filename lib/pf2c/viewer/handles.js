// The rules between the panes, which the pointer drags and the arrow keys move.

import { drag, handleKey, part } from "./dom.js";

const KEY_STEP = 20;
const LEAST_PANEL = 260;
const LEAST_STAGE = { width: 420, height: 160 };

export function bindHandles() {
  const [panel, lanes] = [part("panel"), part("lanes")];
  bind(part("panel-handle"), {
    pane: panel,
    keys: ["ArrowRight", "ArrowLeft"],
    size: () => panel.offsetWidth,
    sizeAt: (event) => innerWidth - event.clientX,
    limits: () => [LEAST_PANEL, innerWidth - LEAST_STAGE.width],
  });
  bind(part("timeline-handle"), {
    pane: lanes,
    keys: ["ArrowUp", "ArrowDown"],
    size: () => lanes.offsetHeight,
    sizeAt: (event) => event.clientY - lanes.getBoundingClientRect().top,
    limits: () => [0, innerHeight - LEAST_STAGE.height - lanes.getBoundingClientRect().top],
  });
}

/**
 * @param {HTMLElement} handle
 * @param {{ pane: HTMLElement, keys: [shrink: string, grow: string], size(): number, sizeAt(event: PointerEvent): number, limits(): number[] }} rule
 */
function bind(handle, { pane, keys: [shrink, grow], size, sizeAt, limits }) {
  const describe = () => {
    [handle.ariaValueMin, handle.ariaValueMax] = limits().map(String);
    handle.ariaValueNow = String(size());
  };
  /** @param {number} wanted */
  const resize = (wanted) => {
    const [least, most] = limits();
    pane.style.setProperty("--size", `${Math.max(least, Math.min(most, wanted))}px`);
    describe();
  };
  handle.addEventListener("focus", describe);
  handle.addEventListener("pointerdown", (press) => {
    press.preventDefault();
    drag(press, (event) => resize(sizeAt(event)));
  });
  handle.addEventListener("keydown", (event) =>
    handleKey(event, { [shrink]: () => resize(size() - KEY_STEP), [grow]: () => resize(size() + KEY_STEP) }),
  );
}
