// A profile beside an earlier one. What counts as a change is decided in C, by the same code as for `pf2c diff`; this
// adds where in the flame graph it happened.

import { Box } from "./boxes.js";
import { weigh } from "./weights.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {{ before: number, after: number, change: number, verdict: "same" | "grew" | "shrank" | "appeared" | "vanished" }} Change
 * @typedef {{ name: string, path: string, frame: number, line: number, sharesName: boolean, self: Change, total: Change, headline: "self" | "total", inherited: boolean }} Row
 * @typedef {{ metric: string, before: number, after: number, speed: number, rows: Row[], rowsBefore: number[], rowsAfter: number[] }} Table
 *   The last two are by frame, of each profile: the number of its row, or -1.
 */

/** The colour of a change that a callee explains, and the share of a box that must change for the strongest. */
const FAINTEST = 0.4;
const FULL_CHANGE = 0.5;

export class Comparison {
  /** @param {Profile} base @param {Profile} profile @param {Uint8Array} json */
  constructor(base, profile, json) {
    this.base = base;
    this.profile = profile;
    /** @type {Table[]} */
    this.tables = JSON.parse(new TextDecoder().decode(json));
  }

  /** @param {string} metric */
  by(metric) {
    const table = this.tables.find((each) => each.metric === metric);
    return table ? new Diff(this.base, this.profile, table) : null;
  }
}

export class Diff {
  #baseWeights;
  #baseFrameOfNode;
  /** @type {WeakMap<Box, Box | null>} */
  #counterparts = new WeakMap();

  /** @param {Profile} base @param {Profile} profile @param {Table} table */
  constructor(base, profile, table) {
    this.profile = profile;
    this.table = table;

    // One frame of the later profile stands for each row, in both.
    const standIns = table.rows.map((row) => this.frameOf(row)?.id ?? profile.frames.length);
    const { rowsBefore, rowsAfter } = table;
    this.frameOfNode = profile.stacks.ownFrame.map((frame) => standIns[rowsAfter[frame]] ?? frame);
    this.#baseFrameOfNode = base.stacks.ownFrame.map((frame) => standIns[rowsBefore[frame]] ?? profile.frames.length);
    this.#baseWeights = weigh(base, { metric: base.metric(table.metric).id, hideNative: true });
  }

  /** @param {import("./profile.js").Frame} method @returns {Row | undefined} */
  rowOf(method) {
    return this.table.rows[this.table.rowsAfter[method.id]];
  }

  /** The frame of the later profile, unless the method has vanished. @param {Row} row */
  frameOf(row) {
    return row.total.after > 0 ? this.profile.frames[row.frame] : undefined;
  }

  /** What the same path of methods weighed in the base. @param {Box} box */
  before(box) {
    return this.#counterpart(box)?.total ?? 0;
  }

  /** From -1 to 1, and 0 unless the method really changed, and this box changed the same way. @param {Box} box */
  shift(box) {
    const row = box.parent && this.rowOf(this.profile.frames[box.frame]);
    if (!row || row[row.headline].verdict === "same") return 0;
    const before = this.before(box);
    const share = (box.total - before) / Math.max(box.total, before);
    if (share * row[row.headline].change <= 0) return 0;
    if (row.inherited) return Math.sign(share) * FAINTEST;
    return Math.sign(share) * Math.min(1, FAINTEST + ((1 - FAINTEST) * Math.abs(share)) / FULL_CHANGE);
  }

  /** @param {Box} box */
  #counterpart(box) {
    const unknown = [];
    for (let at = /** @type {Box | null} */ (box); at && !this.#counterparts.has(at); at = at.parent) unknown.push(at);
    for (const each of unknown.reverse()) {
      const counterpart = each.parent
        ? this.#counterparts.get(each.parent)?.child(each.frame)
        : Box.root(this.#baseWeights, each.graph.inverted, this.#baseFrameOfNode);
      this.#counterparts.set(each, counterpart ?? null);
    }
    return this.#counterparts.get(box);
  }
}
