// Ties the state, the URL and the views together. Any change redraws at the next frame, and each view skips what has
// not changed.

import { bindHandles, bindKeys, focusView, makeCommands } from "./commands.js";
import { Controls } from "./controls.js";
import { Details } from "./details.js";
import { part } from "./dom.js";
import { Flame } from "./flame.js";
import { Legend } from "./legend.js";
import { Markers } from "./markers.js";
import { Memo } from "./memo.js";
import { Overview } from "./overview.js";
import { Palette } from "./palette.js";
import { Scene } from "./scene.js";
import { readState, writeState } from "./state.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";

/**
 * @typedef {import("./state.js").State} State
 * @typedef {{ render(palette: Palette): void }} View
 */

/** The URL waits for the changes to rest, since browsers refuse a page that writes it at every step of a drag. */
const REST_MS = 120;
/** With more nodes than this the panels wait too, which leaves a dragged range's frames to the flame graph. */
const MANY_NODES = 100_000;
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
  #restTimer = 0;
  #navigated = false;
  #panelsWait = false;

  /** @param {import("./profile.js").Profile} profile @param {import("./comparison.js").Comparison | null} comparison @param {import("./feed.js").Feed} feed */
  constructor(profile, comparison, feed) {
    const scene = (this.scene = new Scene(profile, comparison, readState(location.hash)));
    const update = this.#update.bind(this);
    const commands = makeCommands(scene, update);
    const timeline = new Timeline(scene, update);
    /** @type {View[]} */
    this.panels = [new Legend(scene), new Overview(scene, update), new Details(scene, update, feed)];
    /** In this order, since the earlier ones decide how much room is left. @type {View[]} */
    this.views = [
      new Controls(scene, update, commands),
      timeline,
      ...this.panels,
      new Table(scene, update),
      new Markers(scene, update),
      new Flame(scene, update),
    ];

    bindKeys(scene, update, commands, () => timeline.focus());
    bindHandles();
    addEventListener("hashchange", () => {
      clearTimeout(this.#restTimer);
      this.#panelsWait = false;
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
    this.#panelsWait = "range" in changes && this.scene.profile.stacks.count > MANY_NODES;
    this.#navigated ||= NAVIGATION.some((name) => name in changes);
    this.#redraw();
    clearTimeout(this.#restTimer);
    this.#restTimer = window.setTimeout(() => this.#rest(), REST_MS);
  }

  #rest() {
    if (this.#panelsWait) this.#redraw();
    this.#panelsWait = false;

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
    for (const view of this.views) if (!this.#panelsWait || !this.panels.includes(view)) view.render(palette);
  }
}
