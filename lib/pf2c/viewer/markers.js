// The table of markers, and what a marker says.

import { element, fill, handleKey, part, swatch } from "./dom.js";
import { baseName, duration, moment, place } from "./format.js";
import { Memo } from "./memo.js";
import { cutBefore, distinctName } from "./names.js";
import { NO_SELECTION, choosingUnit, windowFor } from "./opening.js";
import { pairsText } from "./profile.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { VirtualList } from "./virtual_list.js";

/** @typedef {import("./profile.js").Profile} Profile */

const ROW_HEIGHT = 24;
const MOST_FRAMES = 10;
const MILLISECOND = 1000;
/** A row's text is cut so as to tell it from this many rows on each side. */
const NEARBY = 8;

/** The innermost frames of a marker's stack, as text. @param {Profile} profile @param {number} row */
export function stackOf({ markers, stacks, frames }, row) {
  const lines = [];
  let node = markers.node[row] > 0 ? stacks.nodeOf[markers.node[row]] : 0;
  for (; node > 0 && lines.length < MOST_FRAMES; node = stacks.parent[node]) {
    const { name, path } = frames[stacks.ownFrame[node]];
    lines.push([name, place(baseName(path), stacks.line[node])].filter(Boolean).join("  "));
  }
  return lines;
}

/** What selects the samples that ran with a marker: its fiber, or else its thread. @param {Profile} profile @param {number} row */
export function keyOfMarker({ markers: { thread, fiber } }, row) {
  return fiber[row] > 0 ? `f${thread[row]}-${fiber[row]}` : `t${thread[row]}`;
}

export class Markers {
  #memo = new Memo();
  #list = new VirtualList(part("markers-body"), ROW_HEIGHT);
  /** The position of the row that the keys are on. */
  #current = -1;

  /** @param {import("./scene.js").Scene} scene @param {import("./scene.js").Update} update */
  constructor(scene, update) {
    this.scene = scene;
    this.update = update;
    /** @param {string} title @param {boolean} byStart */
    const sorter = (title, byStart) =>
      element(
        "div",
        { role: "columnheader", className: "number" },
        element("button", { onclick: () => update({ byStart }) }, title),
      );
    const titles = ["Marker", "Details", "Thread"].map((title) => element("div", { role: "columnheader" }, title));
    this.start = sorter("Start", true);
    this.length = sorter("Duration", false);
    fill(part("markers-head"), this.start, this.length, ...titles);
    part("markers-body").addEventListener("pointerleave", hideTooltip);
    part("markers").addEventListener("keydown", (event) => {
      if (event.target instanceof HTMLButtonElement) return;
      handleKey(event, {
        ...this.#list.keys((rows) => this.step(rows)),
        Enter: () => this.#open(scene.listedMarkers[Math.max(0, this.#current)]),
      });
    });
  }

  /** @param {number} rows */
  step(rows) {
    const { length } = this.scene.listedMarkers;
    this.#current = Math.min(length - 1, Math.max(0, this.#current + rows));
    this.#list.select(this.#current);
    this.#list.reveal(this.#current);
  }

  render() {
    const { view, state } = this.scene;
    if (view !== "markers") return this.#memo.forget("place");

    this.start.ariaSort = state.byStart ? "ascending" : null;
    this.length.ariaSort = state.byStart ? null : "descending";
    const rows = this.scene.listedMarkers;
    part("markers").ariaRowCount = String(rows.length + 1);
    this.#memo.get("list", [rows], () => this.#list.show(rows.length, (position) => this.#row(rows, position)));

    // Another list starts at its top, or at the marker that was opened. One that has only grown stays where it is.
    const { threads, label, marker, search, byStart, unitName, latency, unit } = state;
    const range = this.scene.span;
    this.#memo.get("place", [threads, label, state.range, unitName, latency, unit, marker, search, byStart], () => {
      const { start, duration: length } = this.scene.profile.markers;
      this.#current = range
        ? rows.findIndex((row) => start[row] === range.from && start[row] + length[row] === range.to)
        : -1;
      this.#list.select(this.#current);
      this.#list.centre(Math.max(0, this.#current));
    });
  }

  /** Selects its unit, or else its thread and its time, and drops what would hide its insides. @param {number | undefined} row */
  #open(row) {
    if (row === undefined) return;
    const { scene } = this;
    const { markers, units } = scene.profile;
    const range = { from: markers.start[row], to: markers.start[row] + markers.duration[row] };
    const unit = units.find(markers.thread[row], range.from);
    hideTooltip();
    if (unit?.duration === markers.duration[row]) return this.update({ ...NO_SELECTION, ...choosingUnit(scene, unit) });
    const time = range.from < range.to && { range, window: windowFor(scene, range) };
    this.update({ ...time, ...NO_SELECTION, threads: [keyOfMarker(scene.profile, row)] });
  }

  /** @param {number[]} rows @param {number} position */
  #row(rows, position) {
    const row = rows[position];
    const { profile } = this.scene;
    const { markers, header } = profile;
    const [from, length] = [markers.start[row], markers.duration[row]];
    const [name, details] = [header.strings[markers.name[row]], pairsText(profile, markers.data[row])];
    /** @param {string} className @param {import("./dom.js").Child[]} children */
    const cell = (className, ...children) => element("div", { role: "gridcell", className }, ...children);
    const nearby = rows.slice(Math.max(0, position - NEARBY), position + NEARBY + 1);
    /** @param {(row: number) => string} textOf */
    const distinct = (textOf) => distinctName(textOf(row), nearby.map(textOf));
    const thread = header.threads[markers.thread[row]].name;
    const onclick = () => this.#open(row);
    /** @param {PointerEvent} event */
    const onpointermove = (event) =>
      showTooltip(
        event,
        element("strong", "", name),
        element("div", "", details),
        element("div", "muted", pairsText(profile, markers.labels[row])),
        element("div", "muted", thread),
        element("div", "stack", stackOf(profile, row).join("\n")),
      );
    return element(
      "div",
      { className: "table-row", role: "row", onclick, onpointermove },
      cell("number", moment(from, MILLISECOND)),
      cell("number", length > 0 && duration(length)),
      cell(
        "method",
        swatch(markers.category[row]),
        distinct((each) => header.strings[markers.name[each]]),
      ),
      cell(
        "",
        distinct((each) => pairsText(profile, markers.data[each] || markers.labels[each])),
      ),
      cell("where", cutBefore(thread, thread.lastIndexOf(" ") + 1)),
    );
  }
}
