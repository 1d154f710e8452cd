// One profile, decoded from its payload. Nothing here changes once it is built.

import { Payload } from "./payload.js";
import { NO_FRAMES, Stacks } from "./stacks.js";
import { Units } from "./units.js";

/**
 * @typedef {{ id: number, name: string, file: number, path: string, hiddenFolders: number, line: number, library: string, category: Category, opaque: boolean, method: number }} Frame
 *   An opaque frame has no lines to show: a C method, say. `method` is the frame that tables show for it: a block's
 *   method, or else its own id.
 * @typedef {{ key: string, value: string }} Label
 * @typedef {typeof CATEGORIES[number]} Category
 */

/** By pf2c_category. */
const CATEGORIES = /** @type {const} */ ([
  "other",
  "application",
  "gem",
  "stdlib",
  "c-method",
  "gc",
  "gvl-wait",
  "native",
  "mark",
  "io",
  "queue",
]);

/** By pf2c_state, then garbage collection. */
export const ACTIVITIES = ["running", "without-gvl", "blocked", "gvl-wait", "gc"];
export const BLOCKED = ACTIVITIES.indexOf("blocked");
export const GVL_WAIT = ACTIVITIES.indexOf("gvl-wait");

const NO_METRIC = {
  id: 0,
  name: "cpu",
  unit: "microseconds",
  relative: false,
  live: false,
  byTimer: true,
  clustered: false,
  samples: 0,
  order: 0,
  counted: false,
  group: "Time",
  meaning: "CPU time",
};

export class Profile {
  #payload;
  /** @type {import("./payload.js").Column[]} */
  #weights = [];
  /** @type {number[][]} */
  #classes = [];
  /** @type {Uint32Array | undefined} */
  #sites;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    const payload = (this.#payload = new Payload(bytes));
    this.header = payload.header;
    this.metrics = this.header.metrics.length > 0 ? this.header.metrics : [NO_METRIC];
    this.metricsInOrder = this.metrics.toSorted((a, b) => a.order - b.order);
    this.frames = readFrames(payload);
    this.stacks = new Stacks(payload, this.frames);
    this.hasNative = this.frames.some((frame) => frame.category === "native");
    this.hasGems = this.frames.some((frame) => frame.category === "gem");
    /** By node, the innermost node of its stack that is not native: the one whose self it counts as. */
    this.hostOf = findHosts(this.stacks, this.frames);
    /** By node. */
    this.isOpaque = findOpaque(this.stacks, this.frames);
    const idleNodes = payload.column("idle.node");
    this.hasIdleStacks = idleNodes.length > 0;
    /** By the payload's node, 1 where a library had nothing to do. */
    this.isIdle = new Uint8Array(this.stacks.nodeOf.length);
    for (const id of idleNodes) this.isIdle[id] = 1;
    this.labelSets = readLabelSets(payload);
    this.slices = readSlices(payload);
    this.entryNodes = readEntryNodes(payload, this.slices.firstEntry);
    this.markers = {
      start: payload.steppedColumn("marker.start"),
      duration: payload.column("marker.duration"),
      thread: payload.column("marker.thread"),
      name: payload.column("marker.name"),
      data: payload.column("marker.data"),
      labels: payload.column("marker.labels"),
      node: payload.column("marker.node"),
      /** That of its slices, or 0 if all of its thread's are. */
      fiber: payload.column("marker.fiber"),
      cohort: payload.column("marker.cohort"),
      category: Array.from(payload.column("marker.category"), categoryOf),
    };
    this.counters = readCounters(payload);
    this.units = new Units(payload);
  }

  /** By node, the innermost node of its stack that is the application's, as the text reports have it; else 0. */
  get sites() {
    if (this.#sites) return this.#sites;
    const { count, parent, nodeOf } = this.stacks;
    const sites = new Uint32Array(count);
    this.#payload.column("node.isOwn").forEach((isOwn, id) => {
      if (isOwn) sites[nodeOf[id]] = nodeOf[id];
    });
    for (let node = 1; node < count; node++) sites[node] ||= sites[parent[node]];
    return (this.#sites = sites);
  }

  /** The metric of that name, else the default one. @param {string} name */
  metric(name) {
    return this.metrics.find((metric) => metric.name === name) ?? this.metrics[this.header.metric] ?? this.metrics[0];
  }

  /** @param {number} metric @returns {import("./payload.js").Column} */
  entryWeights(metric) {
    const name = `entry.weight.${metric}`;
    return (this.#weights[metric] ??= this.metrics[metric].relative
      ? this.#payload.relativeColumn(name, this.entryWeights(0))
      : this.#payload.column(name, this.entryNodes.length));
  }

  /** The classes that have weight in a metric, as strings of the header. @param {number} metric */
  classesOf(metric) {
    if (this.#classes[metric]) return this.#classes[metric];
    const { count, className, firstEntry } = this.slices;
    const weights = this.entryWeights(metric);
    /** @type {Set<number>} */
    const found = new Set();
    for (let slice = 0; slice < count; slice++) {
      if (className[slice] === 0 || found.has(className[slice])) continue;
      if (weights.subarray(firstEntry[slice], firstEntry[slice + 1]).some(Boolean)) found.add(className[slice]);
    }
    return (this.#classes[metric] = [...found]);
  }

  /** @param {number} file */
  embeddedSource(file) {
    return this.#payload.bytes(`source.${file}`);
  }
}

/** @param {number} number */
function categoryOf(number) {
  return CATEGORIES[number] ?? "other";
}

/** @param {Payload} payload @returns {Frame[]} */
function readFrames(payload) {
  const { strings } = payload.header;
  const columns = ["file", "line", "category", "library", "hiddenFolders", "method", "hasSource"];
  const [files, lines, categories, libraries, hidden, methods, hasSource] = columns.map((name) =>
    payload.column(`frame.${name}`),
  );
  return Array.from(payload.column("frame.name"), (name, id) => ({
    id,
    name: id === NO_FRAMES ? "[no Ruby frames]" : strings[name],
    file: files[id],
    path: strings[files[id]],
    hiddenFolders: hidden[id],
    line: lines[id],
    category: categoryOf(categories[id]),
    library: strings[libraries[id]],
    opaque: hasSource[id] === 0,
    method: methods[id] || id,
  }));
}

/** @param {Stacks} stacks @param {Frame[]} frames */
function findHosts({ count, parent, frame, nodeOf }, frames) {
  const native = Uint8Array.from(frames, (each) => Number(each.category === "native"));
  const hosts = new Uint32Array(count);
  hosts[0] = nodeOf[0];
  for (let node = 1; node < count; node++) hosts[node] = native[frame[node]] ? hosts[parent[node]] : node;
  return hosts;
}

/** @param {Stacks} stacks @param {Frame[]} frames */
function findOpaque({ count, frame }, frames) {
  const byFrame = Uint8Array.from(frames, (each) => Number(each.opaque));
  const byNode = new Uint8Array(count);
  for (let node = 1; node < count; node++) byNode[node] = byFrame[frame[node]];
  return byNode;
}

/** Each set is the set `parent` and one more pair; set 0 is empty. @param {Payload} payload */
function readLabelSets(payload) {
  const { strings } = payload.header;
  const [keys, values] = [payload.column("label.key"), payload.column("label.value")];
  return Array.from(payload.column("label.parent"), (parent, id) => ({
    parent,
    key: strings[keys[id]],
    value: strings[values[id]],
  }));
}

/** The pairs of a label set; the innermost value of a key wins. @param {Profile} profile @param {number} set */
export function labelsOf(profile, set) {
  /** @type {Map<string, string>} */
  const labels = new Map();
  for (let id = set; id > 0; id = profile.labelSets[id].parent) {
    const { key, value } = profile.labelSets[id];
    if (!labels.has(key)) labels.set(key, value);
  }
  return labels;
}

/** "key=value, key=value", the outermost first. @param {Profile} profile @param {number} set */
export function pairsText(profile, set) {
  return [...labelsOf(profile, set)]
    .reverse()
    .map(([key, value]) => `${key}=${value}`)
    .join(", ");
}

/** @param {Payload} payload */
function readSlices(payload) {
  const entries = payload.column("slice.entries");
  const count = entries.length;
  const firstEntry = new Uint32Array(count + 1);
  for (let slice = 0; slice < count; slice++) firstEntry[slice + 1] = firstEntry[slice] + entries[slice];

  const duration = payload.column("slice.duration", count);
  return {
    count,
    firstEntry,
    duration,
    start: payload.steppedColumn("slice.start"),
    busy: payload.signedColumn("slice.gaps").map((gaps, slice) => duration[slice] - gaps),
    thread: payload.column("slice.thread", count),
    /** 0 for the one that the thread began in. */
    fiber: payload.column("slice.fiber", count),
    labels: payload.column("slice.labels", count),
    className: payload.column("slice.class", count),
    activity: payload.column("slice.activity", count),
    /** 0 for what was never freed, else one more than the time from its start to its free. */
    life: payload.column("slice.life", count),
  };
}

/** The payload's node ids, which ascend in a slice. @param {Payload} payload @param {Uint32Array} firstEntry */
function readEntryNodes(payload, firstEntry) {
  const nodes = payload.column("entry.node", firstEntry[firstEntry.length - 1]);
  for (let slice = 1; slice < firstEntry.length; slice++) {
    for (let entry = firstEntry[slice - 1] + 1; entry < firstEntry[slice]; entry++) nodes[entry] += nodes[entry - 1];
  }
  return nodes;
}

/** @typedef {{ process: number, name: string, unit: string, peak: number, readings: { time: number, value: number }[] }} Counter */

/** @param {Payload} payload */
function readCounters(payload) {
  const { strings } = payload.header;
  const [processes, names, units] = ["process", "name", "unit"].map((name) => payload.column(`counter.${name}`));
  const values = payload.signedColumn("counter.value");
  /** @type {Map<string, Counter>} */
  const counters = new Map();
  payload.steppedColumn("counter.time").forEach((time, row) => {
    const key = `${processes[row]} ${names[row]}`;
    let counter = counters.get(key);
    if (!counter) {
      counter = {
        process: processes[row],
        name: strings[names[row]],
        unit: strings[units[row]],
        peak: 0,
        readings: [],
      };
      counters.set(key, counter);
    }
    counter.readings.push({ time, value: values[row] });
    counter.peak = Math.max(counter.peak, values[row]);
  });
  for (const { readings } of counters.values()) readings.sort((a, b) => a.time - b.time);
  return [...counters.values()];
}
