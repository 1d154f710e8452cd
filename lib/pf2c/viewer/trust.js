// How far the figures of a metric can be trusted.

/**
 * @typedef {object} Trust The text report's own words and figures. They are about the whole profile.
 * @property {string[]} warnings Such as that there are too few samples. The recording's own notices are left out.
 * @property {string} basis For a counted metric, how many samples there are and how good the total is; else empty.
 * @property {(path: string, line: number) => number | undefined} errorOfLine
 *   In percent of its weight, with the C methods that it calls, 19 times in 20. None if it is exact or far down.
 * @property {(name: string) => number | undefined} errorOfClass
 * @typedef {{ file?: string, line?: number, class?: string, error_percent?: number }} Row
 * @typedef {{ tables: { name: string, rows: Row[] }[], notes: string[] }} Report
 */

const WARNING = "Note: ";
/** The page's state says this, and knows whether the program still runs. */
const NOT_ENDED = /^the recording of process .* was not ended/;
const ENOUGH_SAMPLES = 100;

/** @param {import("./profile.js").Profile} profile @param {number} metric @param {Report} report @returns {Trust} */
export function readTrust({ header }, metric, { tables, notes }) {
  const rowsOf = (/** @type {string} */ name) => tables.find((table) => table.name === name)?.rows ?? [];
  const byLine = new Map(rowsOf("lines").map((row) => [`${row.file}:${row.line ?? 0}`, row.error_percent]));
  const byClass = new Map(rowsOf("groups").map((row) => [row.class, row.error_percent]));
  const warnings = notes
    .filter((note) => note.startsWith(WARNING))
    .map((note) => note.slice(WARNING.length))
    .filter((note) => !header.notices.includes(note) && !NOT_ENDED.test(note))
    .map((note) => note[0].toUpperCase() + note.slice(1));
  return {
    warnings,
    basis: header.metrics[metric].counted && !notes[0]?.startsWith(WARNING) ? (notes[0] ?? "") : "",
    errorOfLine: (path, line) => byLine.get(`${path}:${line}`),
    errorOfClass: (name) => byClass.get(name),
  };
}

/**
 * By how many points a share can be off in a part of the time that the page has selected; 0 if it has enough samples.
 * It follows the rule of ext/pf2c/reader/report/notes.c, by which a long wait counts for many.
 * @param {import("./profile.js").Profile} profile @param {import("./payload.js").Metric} metric
 * @param {number} total The part's weight. @param {number} samples Those in it that weigh something.
 */
export function pointsOfError({ header }, metric, total, samples) {
  const interval = header.processes.toSorted((a, b) => a.start - b.start)[0]?.interval ?? 0;
  const worth = Math.max(samples, metric.unit === "microseconds" && interval > 0 ? Math.floor(total / interval) : 0);
  return metric.counted || worth === 0 || worth >= ENOUGH_SAMPLES ? 0 : Math.ceil(100 / Math.sqrt(worth));
}
