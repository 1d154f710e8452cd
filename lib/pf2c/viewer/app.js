// Ties the state, the URL and the views together. Any change redraws at the next frame, and each view skips what has
// not changed.

import { bindKeys, makeCommands } from "./commands.js";
import { Controls } from "./controls.js";
import { Details } from "./details.js";
import { part } from "./dom.js";
import { Filters } from "./filters.js";
import { Flame } from "./flame.js";
import { FocusKeeper, focusView } from "./focus.js";
import { bindHandles } from "./handles.js";
import { History } from "./history.js";
import { Histogram } from "./latency.js";
import { Legend } from "./legend.js";
import { Markers } from "./markers.js";
import { Memo } from "./memo.js";
import { Overview } from "./overview.js";
import { Palette } from "./palette.js";
import { Scene, firstViewOf } from "./scene.js";
import { readState } from "./state.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";
import { UnitsView } from "./units_view.js";

/**
 * @typedef {import("./state.js").State} State
 * @typedef {{ render(palette: Palette): void }} View
 */

/** With more nodes than this the panels wait for a dragged range to rest, which leaves its frames to the flame graph. */
const MANY_NODES = 100_000;
const REST_MS = 120;

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {string} chosen */
export function applyTheme(chosen) {
  return (document.documentElement.dataset.theme = chosen || (prefersDark.matches ? "dark" : "light"));
}

export class App {
  #memo = new Memo();
  #redrawing = false;
  #restTimer = 0;
  #history;
  #focus;
  #panelsWait = false;
  #isUntouched = true;

  /** @param {import("./following.js").Loaded} loaded @param {import("./feed.js").Feed} feed */
  constructor({ profile, comparison }, feed) {
    const scene = (this.scene = new Scene(profile, comparison, readState("")));
    this.#history = new History(scene);
    this.#history.read();
    this.#focus = new FocusKeeper(scene);
    const update = this.#update.bind(this);
    const [flame, table, markers] = [new Flame(scene, update), new Table(scene, update), new Markers(scene, update)];
    const commands = makeCommands(scene, update, (direction) => {
      // The last letters of a search may not be drawn yet.
      this.#focus.during(() => this.#render());
      if (scene.view !== "units") (scene.hasFlame ? flame : scene.view === "table" ? table : markers).step(direction);
    });
    const timeline = new Timeline(scene, update);
    /** @type {View[]} */
    this.panels = [new Legend(scene), new Overview(scene, update), new Details(scene, update, feed)];
    /** In this order, since the earlier ones decide how much room is left. @type {View[]} */
    this.views = [
      new Controls(scene, update, commands),
      new Filters(scene, update),
      timeline,
      ...this.panels,
      new UnitsView(scene, update),
      new Histogram(scene, update),
      table,
      markers,
      flame,
    ];

    bindKeys(scene, update, commands, () => timeline.focus());
    bindHandles();
    addEventListener("hashchange", () => {
      clearTimeout(this.#restTimer);
      this.#panelsWait = false;
      this.#history.read();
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

  /** The answers have come, or the profile has grown. @param {import("./following.js").Loaded} loaded */
  async show(loaded) {
    // A button that is replaced between its press and its release gets no click.
    do await new Promise(requestAnimationFrame);
    while (document.querySelector(":is(button, .table-row):active"));
    Object.assign(this.scene, loaded);
    // A server that has just started has no units yet. Once the page is in use, it keeps its view.
    if (this.#isUntouched) this.scene.firstView = firstViewOf(loaded.profile);
    this.#focus.during(() => this.#render());
    part("app").ariaBusy = String(!loaded.answers && !loaded.answersError);
  }

  /** @param {Partial<State>} changes @param {unknown} [gesture] */
  #update(changes, gesture) {
    // The view of units has no metric to show. Any step names its view, since the first one depends on the profile.
    const view = "metric" in changes && this.scene.view === "units" ? "flame" : this.scene.view;
    this.scene.state = { ...this.scene.state, view, ...changes };
    this.scene.hasForeignLink = this.#isUntouched = false;
    this.#panelsWait = "range" in changes && this.scene.profile.stacks.count > MANY_NODES;
    this.#redraw();
    clearTimeout(this.#restTimer);
    this.#restTimer = window.setTimeout(() => this.#rest(), REST_MS);
    this.#history.write(gesture);
  }

  #rest() {
    if (this.#panelsWait) this.#redraw();
    this.#panelsWait = false;
  }

  #redraw() {
    if (this.#redrawing) return;
    this.#redrawing = true;
    requestAnimationFrame(() => {
      this.#redrawing = false;
      this.#focus.during(() => this.#render());
    });
  }

  #render() {
    const theme = applyTheme(this.scene.state.theme);
    const palette = this.#memo.get("palette", [theme], () => new Palette());
    const views = this.views.filter((view) => !this.#panelsWait || !this.panels.includes(view));
    // Each stage has the room to itself before any measures it.
    for (const id of ["units", "table", "markers"]) part(id).hidden = this.scene.view !== id;
    part("flame").hidden = !this.scene.hasFlame;
    for (const view of views) view.render(palette);
  }
}
