// Ties the state, the URL and the views together. Any change redraws at the next frame, and each view skips what has
// not changed.

import { bindHandles, bindKeys, focusView, makeCommands } from "./commands.js";
import { Controls } from "./controls.js";
import { Details } from "./details.js";
import { part } from "./dom.js";
import { Flame } from "./flame.js";
import { Memo } from "./memo.js";
import { Overview } from "./overview.js";
import { Palette } from "./palette.js";
import { Scene } from "./scene.js";
import { readState, writeState } from "./state.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";

/** @typedef {import("./state.js").State} State */

/** Browsers refuse a page that writes its URL at every step of a drag. */
const URL_DELAY_MS = 120;
/** The changes that the browser's Back button undoes. @type {(keyof State)[]} */
const NAVIGATION = ["view", "zoom", "method", "window"];

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {string} chosen */
export function applyTheme(chosen) {
  return (document.documentElement.dataset.theme = chosen || (prefersDark.matches ? "dark" : "light"));
}

export class App {
  #memo = new Memo();
  #redrawing = false;
  #urlTimer = 0;
  #navigated = false;

  /** @param {import("./profile.js").Profile} profile @param {import("./comparison.js").Comparison | null} comparison @param {import("./feed.js").Feed} feed */
  constructor(profile, comparison, feed) {
    const scene = (this.scene = new Scene(profile, comparison, readState(location.hash)));
    const update = this.#update.bind(this);
    const commands = makeCommands(scene, update);
    const timeline = new Timeline(scene, update);
    /** In this order, since the earlier ones decide how much room is left. @type {{ render(palette: Palette): void }[]} */
    this.views = [
      new Controls(scene, update, commands),
      timeline,
      new Overview(scene, update),
      new Details(scene, update, feed),
      new Table(scene, update),
      new Flame(scene, update),
    ];

    bindKeys(scene, update, commands, () => timeline.focus());
    bindHandles();
    addEventListener("hashchange", () => {
      clearTimeout(this.#urlTimer);
      scene.state = readState(location.hash);
      this.#redraw();
    });
    prefersDark.addEventListener("change", () => this.#redraw());
    const sizes = new ResizeObserver(() => this.#redraw());
    for (const id of ["stage", "lanes"]) sizes.observe(part(id));

    part("message").hidden = true;
    part("app").hidden = false;
    this.#render();
    focusView(scene);
  }

  /** The profile has grown. @param {import("./profile.js").Profile} profile @param {import("./comparison.js").Comparison | null} comparison */
  show(profile, comparison) {
    Object.assign(this.scene, { profile, comparison });
    this.#redraw();
  }

  /** @param {Partial<State>} changes */
  #update(changes) {
    this.scene.state = { ...this.scene.state, ...changes };
    this.#navigated ||= NAVIGATION.some((name) => name in changes);
    this.#redraw();
    clearTimeout(this.#urlTimer);
    this.#urlTimer = window.setTimeout(() => this.#writeUrl(), URL_DELAY_MS);
  }

  #writeUrl() {
    const fragment = writeState(this.scene.state);
    if (fragment !== (location.hash || "#"))
      history[this.#navigated ? "pushState" : "replaceState"](null, "", fragment);
    this.#navigated = false;
  }

  #redraw() {
    if (this.#redrawing) return;
    this.#redrawing = true;
    requestAnimationFrame(() => {
      this.#redrawing = false;
      this.#render();
    });
  }

  #render() {
    const theme = applyTheme(this.scene.state.theme);
    const palette = this.#memo.get("palette", [theme], () => new Palette());
    for (const view of this.views) view.render(palette);
  }
}
