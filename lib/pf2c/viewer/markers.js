// The table of markers, and what a marker says.

import { element, fill, part, swatch } from "./dom.js";
import { baseName, duration, moment, place } from "./format.js";
import { Memo } from "./memo.js";
import { labelsOf } from "./profile.js";
import { matcher } from "./scene.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { VirtualList } from "./virtual_list.js";

/** @typedef {import("./profile.js").Profile} Profile */

const ROW_HEIGHT = 24;
const MOST_FRAMES = 10;
const MILLISECOND = 1000;

/** "key=value, key=value", the outermost first. @param {Profile} profile @param {number} set */
export function pairsText(profile, set) {
  return [...labelsOf(profile, set)]
    .reverse()
    .map(([key, value]) => `${key}=${value}`)
    .join(", ");
}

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

/** The selection's markers that have the chosen name and match the search, in the chosen order. @param {import("./scene.js").Scene} scene */
export function listedMarkers({ profile, markers, state }) {
  const { name, data, start, duration: length } = profile.markers;
  const { strings } = profile.header;
  const finds = matcher(state.search);
  /** @param {number} row */
  const wanted = (row) =>
    (state.marker === "" || strings[name[row]] === state.marker) &&
    (state.search === "" || finds(strings[name[row]]) || finds(pairsText(profile, data[row])));
  return markers.filter(wanted).sort((a, b) => (state.byStart ? 0 : length[b] - length[a]) || start[a] - start[b]);
}

export class Markers {
  #memo = new Memo();
  #list = new VirtualList(part("markers-body"), ROW_HEIGHT);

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
  }

  render() {
    const { view, state } = this.scene;
    part("markers").hidden = view !== "markers";
    if (view !== "markers") return;

    this.start.ariaSort = state.byStart ? "ascending" : null;
    this.length.ariaSort = state.byStart ? null : "descending";
    this.#memo.get("list", [this.scene.markers, state.marker, state.search, state.byStart], () => {
      const rows = listedMarkers(this.scene);
      part("markers").ariaRowCount = String(rows.length + 1);
      this.#list.show(rows.length, (position) => this.#row(rows[position]));
    });
  }

  /** @param {number} row */
  #row(row) {
    const { profile } = this.scene;
    const { markers, header } = profile;
    const [from, length, thread] = [markers.start[row], markers.duration[row], markers.thread[row]];
    const [name, details] = [header.strings[markers.name[row]], pairsText(profile, markers.data[row])];
    /** @param {string} className @param {import("./dom.js").Child[]} children */
    const cell = (className, ...children) => element("div", { role: "gridcell", className }, ...children);
    const onclick = () => {
      hideTooltip();
      const range = length > 0 ? { from, to: from + length } : this.scene.state.range;
      this.update({ range, threads: [keyOfMarker(profile, row)], marker: "" });
    };
    /** @param {PointerEvent} event */
    const onpointermove = (event) =>
      showTooltip(
        event,
        element("strong", "", name),
        element("div", "", details),
        element("div", "muted", pairsText(profile, markers.labels[row])),
        element("div", "stack", stackOf(profile, row).join("\n")),
      );
    return element(
      "div",
      { className: "table-row", role: "row", onclick, onpointermove },
      cell("number", moment(from, MILLISECOND)),
      cell("number", length > 0 && duration(length)),
      cell("name", swatch(markers.category[row]), name),
      cell("name", details || pairsText(profile, markers.labels[row])),
      cell("where", header.threads[thread].name),
    );
  }
}
