// The rows of the timeline, and what each one holds at each pixel.

import { ACTIVITIES, BLOCKED } from "./profile.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./weights.js").Span} Span
 * @typedef {object} Lane
 * @property {"process" | "threads" | "counter"} kind
 * @property {string} key What a click on it selects: p (process), t (thread) or s (a process's short-lived threads), and an id.
 * @property {string} name
 * @property {number} process
 * @property {number[]} threads
 * @property {import("./profile.js").Counter[]} [counters] Of one unit, the highest first.
 * @property {boolean} [isInner] One of the threads of the lane of short-lived threads above it.
 * @typedef {{ hideIdle: boolean, allCounters: boolean, unfolded: boolean }} Choices
 */

const MAIN_SERIAL = 1;
/** Shares of a process's life, and of a thread's. */
const SHORT_LIFE = 0.1;
const SHORT_LIFE_IN_A_CROWD = 0.5;
const FEWEST_FOLDED = 3;
const CROWD = 50;

/** The rows of a column, grouped by its values. @param {ArrayLike<number>} column @param {number} groups */
function groupRows(column, groups) {
  const starts = new Uint32Array(groups + 1);
  for (let row = 0; row < column.length; row++) starts[column[row] + 1]++;
  for (let group = 0; group < groups; group++) starts[group + 1] += starts[group];
  const rows = new Uint32Array(column.length);
  const next = starts.slice();
  for (let row = 0; row < column.length; row++) rows[next[column[row]]++] = row;
  return Array.from({ length: groups }, (_, group) => rows.subarray(starts[group], starts[group + 1]));
}

/**
 * A tick's span is reckoned back from its end, so it may lie over a GC or a wait, and leave a gap before that. This
 * moves running time that does not fit back into the gap.
 * @param {Float64Array[]} levels @param {number} capacity @param {number} mostCarried
 */
function settleTicks(levels, capacity, mostCarried) {
  const [running, ...others] = levels;
  let carried = 0;
  for (let x = running.length - 1; x >= 0; x--) {
    const wanted = running[x] + carried;
    running[x] = Math.min(
      wanted,
      Math.max(
        0,
        others.reduce((room, each) => room - each[x], capacity),
      ),
    );
    carried = Math.min(mostCarried, wanted - running[x]);
  }
}

/**
 * Any number of a thread's fibers can wait at once, also while another runs. They show in the room that is left.
 * @param {Float64Array[]} levels @param {Float64Array} waits @param {number} capacity
 */
function fillWithWaits(levels, waits, capacity) {
  for (let x = 0; x < levels[BLOCKED].length; x++) {
    const room = levels.reduce((left, each) => left - each[x], capacity);
    levels[BLOCKED][x] += Math.max(0, Math.min(room, waits[x]));
  }
}

/** @param {Profile} profile @param {number} process @param {number[]} ids Its threads. */
function findShortLived({ header: { threads, processes } }, process, ids) {
  const life = processes[process].end - processes[process].start;
  const below = (/** @type {number} */ share) =>
    ids.filter((id) => threads[id].serial !== MAIN_SERIAL && threads[id].end - threads[id].start < life * share);
  const found = below(SHORT_LIFE);
  return ids.length - found.length > CROWD ? below(SHORT_LIFE_IN_A_CROWD) : found;
}

export class Threads {
  /** @param {Profile} profile */
  constructor(profile) {
    const { threads, processes } = profile.header;
    this.profile = profile;
    this.slicesOf = groupRows(profile.slices.thread, threads.length);
    this.markersOf = groupRows(profile.markers.thread, threads.length);
    this.shown = threads.flatMap((thread, id) => (thread.selected || this.slicesOf[id].length > 0 ? [id] : []));
    this.activities = new Set(profile.slices.activity);
    this.idle = new Set(this.shown.filter((id) => threads[id].idle));
    this.ofProcess = processes.map(() => /** @type {number[]} */ ([]));
    for (const id of this.shown) this.ofProcess[threads[id].process].push(id);
    this.shortLived = new Set(this.ofProcess.flatMap((ids, process) => findShortLived(profile, process, ids)));
  }

  /** @param {Choices} choices */
  lanes(choices) {
    const { processes } = this.profile.header;
    const inOrder = [...processes.keys()].sort((a, b) => processes[a].start - processes[b].start);
    return inOrder.flatMap((process) => this.#lanesOf(process, choices));
  }

  /** By thread, 1 for those that the keys select (all, if there are none). @param {string[]} keys @param {boolean} hideIdle */
  select(keys, hideIdle) {
    const chosen = new Uint8Array(this.profile.header.threads.length).fill(keys.length === 0 ? 1 : 0);
    for (const key of keys) {
      const id = Number.parseInt(key.slice(1), 10);
      const ofProcess = this.ofProcess[id] ?? [];
      const shortLived = ofProcess.filter((thread) => this.shortLived.has(thread));
      const threads = { t: [id], f: [id], p: ofProcess, s: shortLived }[key[0]];
      for (const thread of threads ?? []) chosen[thread] = 1;
    }
    if (hideIdle) for (const thread of this.idle) chosen[thread] = 0;
    return chosen;
  }

  /**
   * For each activity, how many of the threads were at it in each of `width` equal parts of the window.
   * @param {number[]} threads @param {Span} window @param {number} width @param {Uint8Array | null} labelSets
   */
  occupancy(threads, window, width, labelSets) {
    const { start, duration, busy, activity, labels, fiber } = this.profile.slices;
    const scale = width / (window.to - window.from);
    // Steps in the level, so that a long wait costs no more than a short one.
    const steps = ACTIVITIES.map(() => new Float64Array(width + 2));
    const fiberWaits = new Float64Array(width + 2);
    /** @param {Float64Array} into @param {number} x @param {number} rise */
    const step = (into, x, rise) => {
      const pixel = Math.floor(x);
      into[pixel] += rise * (pixel + 1 - x);
      into[pixel + 1] += rise * (x - pixel);
    };
    for (const thread of threads) {
      for (const slice of this.slicesOf[thread]) {
        const left = (start[slice] - window.from) * scale;
        const right = left + duration[slice] * scale;
        if (right <= Math.max(left, 0) || left >= width || labelSets?.[labels[slice]] === 0) continue;
        const level = busy[slice] / duration[slice];
        const into = activity[slice] === BLOCKED && fiber[slice] > 0 ? fiberWaits : steps[activity[slice]];
        step(into, Math.max(left, 0), level);
        step(into, Math.min(right, width), -level);
      }
    }
    for (const levels of [...steps, fiberWaits]) for (let x = 1; x < width; x++) levels[x] += levels[x - 1];
    const levels = steps.map((each) => each.subarray(0, width));
    const interval = this.profile.header.processes.reduce((most, process) => Math.max(most, process.interval), 0);
    settleTicks(levels, threads.length, 2 * interval * scale);
    fillWithWaits(levels, fiberWaits, threads.length);
    return levels;
  }

  /** The markers of these threads that touch the span. @param {number[]} threads @param {Span} span @param {Uint8Array | null} labelSets */
  markersIn(threads, span, labelSets) {
    const { start, duration, labels } = this.profile.markers;
    /** @param {number} row */
    const touches = (row) =>
      start[row] < span.to && start[row] + Math.max(1, duration[row]) > span.from && labelSets?.[labels[row]] !== 0;
    return threads.flatMap((thread) => [...this.markersOf[thread].filter(touches)]);
  }

  /** @param {number} process @param {Choices} choices @returns {Lane[]} */
  #lanesOf(process, { hideIdle, allCounters, unfolded }) {
    const { threads, processes } = this.profile.header;
    const shown = this.ofProcess[process].filter((id) => !(hideIdle && this.idle.has(id)));
    if (shown.length === 0) return [];
    shown.sort((a, b) => threads[a].serial - threads[b].serial);
    const shortLived = shown.filter((id) => this.shortLived.has(id));
    const folded = new Set(shortLived.length >= FEWEST_FOLDED ? shortLived : []);

    /** @type {Lane[]} */
    const lanes = [];
    if (processes.length > 1) {
      lanes.push({
        kind: "process",
        key: `p${process}`,
        name: `pid ${processes[process].pid}`,
        process,
        threads: shown,
      });
    }
    /** @param {number} id @returns {Lane} */
    const laneOf = (id) => ({ kind: "threads", key: `t${id}`, name: threads[id].name, process, threads: [id] });
    for (const id of shown) if (!folded.has(id)) lanes.push(laneOf(id));
    if (folded.size > 0) {
      const name = `${folded.size.toLocaleString("en")} short-lived threads`;
      lanes.push({ kind: "threads", key: `s${process}`, name, process, threads: shortLived });
      if (unfolded) for (const id of shortLived) lanes.push({ ...laneOf(id), isInner: true });
    }
    const own = this.profile.counters.filter((each) => each.process === process).sort((a, b) => b.peak - a.peak);
    const byUnit = [...new Set(own.map((each) => each.unit))].map((unit) => own.filter((each) => each.unit === unit));
    for (const counters of allCounters ? byUnit.flat().map((each) => [each]) : byUnit) {
      lanes.push({ kind: "counter", key: "", name: counters[0].name, process, threads: shown, counters });
    }
    return lanes;
  }
}
