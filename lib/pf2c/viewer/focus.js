// Where the keyboard's focus goes. A redraw replaces and hides buttons, and must not leave the focus nowhere.

import { handleKey, part } from "./dom.js";

/** @typedef {import("./scene.js").Scene} Scene */

/** @param {Element} node */
function isShown(node) {
  return node.getClientRects().length > 0;
}

/** @param {Element} holder */
function buttonsIn(holder) {
  return [...holder.querySelectorAll("button")].filter((button) => !button.disabled && isShown(button));
}

/** What tells a button from the others in its part of the page, whatever its figures are. @param {HTMLElement} node */
function keyOf(node) {
  return node.dataset.key ?? node.textContent;
}

/** @param {Scene} scene */
export function focusView(scene) {
  part(scene.hasFlame ? "flame" : scene.view).focus();
}

/** The selected method's source, or else the first row of the overview. @param {Scene} scene */
export function focusPanel(scene) {
  if (scene.selectedMethod) return part("source").focus();
  const buttons = buttonsIn(part("overview"));
  (buttons.find((button) => button.matches(".entry, .cause")) ?? buttons[0])?.focus();
}

/** Up and down move among the buttons of a list. @param {HTMLElement} holder */
export function bindArrows(holder) {
  /** @param {number} direction */
  const move = (direction) => {
    const buttons = buttonsIn(holder);
    buttons[buttons.findIndex((button) => button === document.activeElement) + direction]?.focus();
  };
  holder.addEventListener("keydown", (event) =>
    handleKey(event, { ArrowUp: () => move(-1), ArrowDown: () => move(1) }),
  );
}

export class FocusKeeper {
  /** The overview's row that led to the method, and gets the focus back. @type {string | null} */
  #opener = null;

  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
  }

  /** @param {() => void} redraw */
  during(redraw) {
    const focused = document.activeElement;
    const holder = focused?.parentElement?.closest("[id]");
    redraw();
    if (!(focused instanceof HTMLElement) || !holder || isShown(focused)) return;

    const twin = buttonsIn(holder).find((button) => keyOf(button) === keyOf(focused));
    if (twin) return twin.focus({ preventScroll: true });
    if (!part("panel").contains(holder)) return focusView(this.scene);
    if (holder.id === "overview") this.#opener = keyOf(focused);
    const opener = buttonsIn(part("overview")).find((button) => keyOf(button) === this.#opener);
    if (opener) return opener.focus();
    if (this.scene.selectedMethod) return part("source").focus();
    // The row is gone, as when a growing profile has heavier ones. The list stays where it was scrolled to.
    if (holder.id === "overview") part("overview").focus({ preventScroll: true });
    else focusView(this.scene);
  }
}
