// What the metrics mean, in words.

/** @typedef {import("./payload.js").Metric} Metric */

/** In the order in which they are offered: a group, and what follows a total. @type {Record<string, [string, string]>} */
const KNOWN = {
  cpu: ["Time", "cpu time"],
  wall: ["Time", "wall time"],
  "live-bytes": ["Still alive", "still alive, in objects and malloc"],
  "retained-objects": ["Still alive", "objects still alive"],
  "retained-bytes": ["Still alive", "still alive, in object slots"],
  "malloc-live-bytes": ["Still alive", "from malloc, not yet freed"],
  objects: ["Allocated", "objects allocated"],
  "object-bytes": ["Allocated", "allocated, in object slots"],
  "malloc-calls": ["Allocated", "calls to malloc"],
  "malloc-bytes": ["Allocated", "allocated by malloc"],
  "io-time": ["I/O", "in I/O calls"],
  "io-calls": ["I/O", "I/O calls"],
  "io-bytes": ["I/O", "read and written"],
};
const ORDER = Object.keys(KNOWN);

/** @param {Metric} metric */
function known({ name }) {
  return ORDER.includes(name) ? KNOWN[name] : ["Other", name];
}

/** @param {Metric} metric */
export function groupOf(metric) {
  return known(metric)[0];
}

/** @param {Metric} metric */
export function meaningOf(metric) {
  return known(metric)[1];
}

/** Whether it counts events, such as allocations, where the timeline's tracks show time. @param {Metric} metric */
export function isCounted(metric) {
  return groupOf(metric) !== "Time" && groupOf(metric) !== "Other";
}

/** @param {Metric[]} metrics */
export function inOrder(metrics) {
  const rank = (/** @type {Metric} */ { name }) => (ORDER.includes(name) ? ORDER.indexOf(name) : ORDER.length);
  return metrics.toSorted((a, b) => rank(a) - rank(b));
}
